// `list` and `page`.
"use strict";

const { createHash } = require("node:crypto");
const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { personNamed } = require("./approvals.js");
const { isGiven, readAddress, readFilledName, readIdentifier, readName, readSessionId } = require("./arguments.js");
const { toWait } = require("./results.js");

/**
 * @import * as api from "./index.js"
 * @import { OpenQueue } from "./open.js"
 */

const FILTER_FIELDS = new Set(["sessionId", "status", "signal", "correlationId", "key", "approver", "brief"]);
const PAGE_FIELDS = new Set([...FILTER_FIELDS, "idPrefix", "limit", "cursor"]);
const [DEFAULT_LIMIT, MAX_LIMIT] = [50, 500];
/** How many waits `list` asks for at a time. */
const LIST_LIMIT = 100;
/** A page whose filter matches few waits comes back short after this many scripts. */
const MAX_SCRIPTS = 50;

/** @param {Record<string, unknown>} args */
function readFilter(args) {
  const hasAddress = isGiven(args.signal);
  if (hasAddress && !isGiven(args.correlationId)) {
    throw codedError("ERR_INVALID_ARG_TYPE", "signal must be given together with correlationId");
  }
  return {
    sessionId: read.optional(readSessionId, "sessionId", args.sessionId),
    status: read.optional(readName, "status", args.status),
    address: hasAddress ? readAddress(args) : undefined,
    correlationId: hasAddress ? undefined : read.optional(readIdentifier, "correlationId", args.correlationId),
    key: read.optional(readIdentifier, "key", args.key),
  };
}

/** An `approver` with no value must not pass for none: that would list what is waiting for anyone.
 * @param {OpenQueue} queue @param {{ approver?: unknown }} args */
const readApprover = (queue, args) => personNamed(queue, readFilledName("approver", args.approver));

/** @param {{ brief?: unknown }} args */
const readBrief = ({ brief }) => read.optional(read.readBoolean, "brief", brief) ?? false;

/** @param {OpenQueue} queue @param {api.WaitFilter | undefined} given */
async function* list(queue, given) {
  const args = read.optional(read.readObject, "filter", given) ?? {};
  read.refuseUnknown("list", args, FILTER_FIELDS);
  const [filter, brief] = [readFilter(args), readBrief(args)];
  const approver = "approver" in args ? await readApprover(queue, args) : undefined;
  // Under a session or an address, a wait moves forward as it changes, so a loop that cancels them would meet each again.
  const seen = filter.sessionId || filter.address || filter.correlationId ? new Set() : undefined;
  let cursor;
  do {
    /** @type {{ cursor?: object, waits: unknown[] }} */
    const found = await queue.link.call({
      list: { filter: { ...filter, approver }, limit: LIST_LIMIT, cursor, brief, takesMoved: seen !== undefined },
    });
    cursor = found.cursor;
    for (const wait of found.waits.map(toWait)) {
      if (seen?.has(wait.id)) continue;
      seen?.add(wait.id);
      yield wait;
    }
  } while (cursor);
}

/** A cursor ends with this, since under another filter it would skip waits unnoticed. @param {object} filter */
const tagOf = (filter) => createHash("sha256").update(JSON.stringify(filter)).digest("hex").slice(0, 8);

/** @param {string} text @param {string} tag */
function parseCursor(text, tag) {
  const parts = /^(\d{1,15})_(-?\d{1,16})?_([\da-z:.-]{1,140})_(\w+)$/.exec(text);
  if (parts?.[4] !== tag)
    throw codedError("ERR_INVALID_ARG_VALUE", "cursor must come from a page with the same filter");
  return { seq: Number(parts[1]), maxScore: parts[2] && Number(parts[2]), place: parts[3] };
}

/** @param {string} field @param {unknown} value */
function readIdPrefix(field, value) {
  const prefix = read.readString(field, value).trim().toLowerCase();
  if (!/^[\da-f]{1,32}$/.test(prefix)) throw codedError("ERR_INVALID_ARG_VALUE", `${field} must be 1 to 32 hex digits`);
  return prefix;
}

/** @param {unknown} value */
function readLimit(value) {
  const limit = read.optional(read.readNumber, "limit", value) ?? DEFAULT_LIMIT;
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIMIT) return limit;
  throw codedError("ERR_OUT_OF_RANGE", `limit must be a whole number from 1 to ${MAX_LIMIT}, got ${limit}`);
}

/** @param {OpenQueue} queue @param {api.PageArgs | undefined} given */
async function page(queue, given) {
  const args = read.optional(read.readObject, "args", given) ?? {};
  read.refuseUnknown("page", args, PAGE_FIELDS);
  const idPrefix = read.optional(readIdPrefix, "idPrefix", args.idPrefix);
  const filter = { ...readFilter(args), idPrefix };
  const limit = readLimit(args.limit);

  const [text, tag] = [read.optional(read.readString, "cursor", args.cursor), tagOf([filter, args.approver])];
  const approver = "approver" in args ? await readApprover(queue, args) : undefined;
  let cursor = text === undefined ? undefined : parseCursor(text, tag);
  const found = [];
  for (let scripts = 0; scripts < MAX_SCRIPTS && found.length < limit; scripts++) {
    const result = await queue.link.call({
      list: { filter: { ...filter, approver }, limit: limit - found.length, cursor, brief: readBrief(args) },
    });
    found.push(...result.waits.map(toWait));
    cursor = result.cursor;
    if (!cursor || result.isFull) break;
  }
  return { waits: found, cursor: cursor ? `${cursor.seq}_${cursor.maxScore ?? ""}_${cursor.place}_${tag}` : null };
}

module.exports = { list, page, readFilter, readLimit, tagOf };
