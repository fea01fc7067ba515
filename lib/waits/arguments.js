// Reads the arguments of waits into the requests that `src/waits/request.rs` takes.
"use strict";

const { types } = require("node:util");
const { LONGEST_NAME, LONGEST_TEXT, TEN_YEARS_MS } = require("../addon.js");
const read = require("../arguments.js");
const { codedError, wrongType } = require("../errors.js");
const { refuseGarbled } = require("../json-hazards.js");

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i;

/**
 * A name that is too long is cut to just over the limit, so that the addon refuses it without copying it all.
 * @param {string} field
 * @param {unknown} value
 */
const readName = (field, value) => read.readString(field, value).slice(0, LONGEST_NAME + 1);

/** An empty name is what a missing field becomes, and unrelated waits would share it. @param {string} field @param {unknown} value */
const readFilledName = (field, value) => read.refuseEmpty(field, readName(field, value));

/** @param {string} field @param {unknown} value */
const readSessionId = (field, value) => readFilledName(field, String(read.readSessionId(field, value)));

/** JSON has no word for `NaN` or `Infinity`, so those cross as strings. @param {string} field @param {unknown} value */
function readNumber(field, value) {
  const number = read.readNumber(field, value);
  return Number.isFinite(number) ? number : String(number);
}

/**
 * The JSON of an envelope, of `meta`, of data or of a result.
 * @param {string} field
 * @param {unknown} value
 */
function readJson(field, value) {
  // Most values that are too large are refused before they are written out.
  const json = refuseGarbled(field, value, LONGEST_TEXT) && read.readJson(field, value);
  if (json && (json.length <= LONGEST_TEXT / 3 || Buffer.byteLength(json) <= LONGEST_TEXT)) return json;
  throw codedError("ERR_LIMIT_EXCEEDED", `${field} is over the limit of 4 MiB`);
}

/**
 * An order's id may be a number in one place and its digits in another, and both must find the same wait.
 * @param {string} field
 * @param {unknown} value
 */
const readIdentifier = (field, value) => readFilledName(field, Number.isSafeInteger(value) ? String(value) : value);

/** @param {{ signal?: unknown, correlationId?: unknown }} args */
const readAddress = ({ signal, correlationId }, path = "") => ({
  signal: readFilledName(`${path}signal`, signal),
  correlationId: readIdentifier(`${path}correlationId`, correlationId),
});

/** A `Date`, or an ISO string with its offset, in milliseconds. @param {string} field @param {unknown} value */
function readTime(field, value) {
  if (typeof value !== "string" && !types.isDate(value)) throw wrongType(field, "a Date or an ISO string", value);
  const day = typeof value === "string" ? ISO_TIME.exec(value.trim())?.[1] : undefined;
  // JavaScript would read February 30 as a day in March.
  const isWellFormed = typeof value !== "string" || (day && new Date(day).toJSON()?.startsWith(day));
  const time = isWellFormed ? new Date(typeof value === "string" ? value.trim() : value).getTime() : NaN;
  if (Number.isNaN(time)) {
    const expected = "a valid Date, or an ISO string with its offset, such as 2030-01-31T17:00:00Z";
    throw codedError("ERR_INVALID_ARG_VALUE", `${field} must be ${expected}`);
  }
  if (time < 0 || time > Date.now() + TEN_YEARS_MS) {
    throw codedError("ERR_OUT_OF_RANGE", `${field} must be after 1970, and at most ten years away`);
  }
  return time;
}

/** @param {unknown} value */
const isGiven = (value) => value !== undefined && value !== null;

/** Given both, `timeoutMs` wins. @param {{ timeoutMs?: unknown, deadline?: unknown }} args */
function readExpiry({ timeoutMs, deadline }) {
  if (!isGiven(timeoutMs) && isGiven(deadline)) return { deadline: readTime("deadline", deadline) };
  return { timeoutMs: readNumber("timeoutMs", timeoutMs) };
}

/** Who did it, and why. @param {{ by?: unknown, reason?: unknown }} options */
const readNote = ({ by, reason }) => ({
  by: read.optional(readFilledName, "by", by),
  reason: read.optional(readName, "reason", reason),
});

/** A last argument that may be left out. @param {string} call @param {unknown} value @param {ReadonlySet<string>} known */
function readOptions(call, value, known) {
  /** @type {Record<string, any>} */
  const options = read.optional(read.readObject, "options", value) ?? {};
  read.refuseUnknown(call, options, known);
  return options;
}

module.exports = {
  isGiven,
  readAddress,
  readExpiry,
  readFilledName,
  readIdentifier,
  readJson,
  readName,
  readNote,
  readNumber,
  readOptions,
  readSessionId,
  readTime,
};
