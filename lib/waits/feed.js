// `feed`: the waits that have ended, for a reader that keeps its cursor.
"use strict";

const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { readOptions } = require("./arguments.js");
const { readLimit, tagOf } = require("./listing.js");
const { toHistoryEntry, toWait } = require("./results.js");

const FIELDS = new Set(["cursor", "limit"]);

/** @param {string} text @param {string} tag */
function parseCursor(text, tag) {
  const [, ending, id, floor, owed, own] =
    /^(\d{1,16})_([\da-f]{0,32})_(\d{1,16})_(\d{1,16})_(\w+)$/.exec(text.trim()) ?? [];
  if (own !== tag) throw codedError("ERR_INVALID_ARG_VALUE", "cursor must come from the feed of the same queue");
  return { ending: Number(ending), id, floor: Number(floor), owed: Number(owed) };
}

/** @param {import("./open.js").OpenQueue} queue @param {unknown} given */
exports.feed = async function feed({ link, key }, given) {
  const [args, tag] = [readOptions("feed", given, FIELDS), tagOf([key])];
  const [limit, text] = [readLimit(args.limit), read.optional(read.readString, "cursor", args.cursor)];
  let cursor = text === undefined ? undefined : parseCursor(text, tag);
  // A page is empty only at the end, though the waits of one request may all have moved on.
  for (;;) {
    /** @type {{ endings: any[], cursor: NonNullable<typeof cursor> }} */
    const page = await link.call({ feed: { cursor, limit } });
    const hasMoved = page.cursor.ending !== (cursor?.ending ?? 0) || page.cursor.id !== (cursor?.id ?? "");
    cursor = page.cursor;
    if (page.endings.length === 0 && hasMoved) continue;
    const waits = page.endings.map(({ wait, history, endedAt, endingId }) => ({
      ...toWait(wait),
      history: history.map(toHistoryEntry),
      endedAt: new Date(endedAt).toISOString(),
      endingId,
    }));
    return { waits, cursor: `${cursor.ending}_${cursor.id}_${cursor.floor}_${cursor.owed}_${tag}` };
  }
};
