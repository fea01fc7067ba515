// `erase`, which cannot be undone, and so takes only a filter that can mean one thing.
"use strict";

const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { readFilledName, readNote, readOptions, readTime } = require("./arguments.js");
const { readFilter } = require("./listing.js");

/** @import * as api from "./index.js" */

/** The fields of each filter, in alphabetical order. */
const FILTERS = new Set(["id", "sessionId", "correlationId signal", "status", "endedBefore status"]);
const FIELDS = new Set([...FILTERS].flatMap((filter) => filter.split(" ")));
const OPTIONS = new Set(["by", "reason", "onProgress"]);

/** @param {Record<string, unknown>} args */
function readErasure(args) {
  read.refuseUnknown("filter", args, FIELDS);
  const fields = Object.keys(args).sort();
  if (!FILTERS.has(fields.join(" "))) {
    const forms = "{ id }, { sessionId }, { signal, correlationId } or { status, endedBefore? }";
    throw codedError("ERR_INVALID_ARG_VALUE", `filter must be ${forms}, got ${JSON.stringify(fields)}`);
  }
  const missing = fields.find((field) => args[field] === undefined || args[field] === null);
  if (missing) throw codedError("ERR_INVALID_ARG_TYPE", `${missing} must have a value, got ${args[missing]}`);
  if ("status" in args && args.status !== "done" && args.status !== "cancelled") {
    throw codedError("ERR_INVALID_ARG_VALUE", 'status must be "done" or "cancelled"');
  }
  return {
    ...readFilter(args),
    id: "id" in args ? readFilledName("id", args.id) : undefined,
    endedBefore: read.optional(readTime, "endedBefore", args.endedBefore),
  };
}

/**
 * @param {import("./open.js").OpenQueue} queue
 * @param {api.EraseFilter} given
 * @param {api.EraseOptions} [givenOptions]
 */
async function erase({ link }, given, givenOptions) {
  const filter = readErasure({ ...read.readObject("filter", given) });
  const options = readOptions("erase", givenOptions, OPTIONS);
  const [note, onProgress] = [readNote(options), read.optional(read.readFunction, "onProgress", options.onProgress)];
  let [erased, cursor] = [0, undefined];
  do {
    /** @type {{ erased: number, cursor: any }} */
    const result = await link.call({ erase: { filter, note, cursor } });
    erased += result.erased;
    cursor = result.cursor;
    onProgress?.(erased);
  } while (cursor);
  return { erased };
}

module.exports = { erase };
