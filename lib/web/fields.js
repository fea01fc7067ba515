// Reads the arguments that only this entry takes.
"use strict";

const read = require("../arguments.js");
const { codedError, wrongType } = require("../errors.js");

/** A queue's limit on a name, a `by` and a reason. */
const MOST_NAME_BYTES = 1024;

/** @param {string} field @param {unknown} value */
function readName(field, value) {
  const name = read.refuseEmpty(field, read.readString(field, value));
  if (Buffer.byteLength(name) > MOST_NAME_BYTES)
    throw codedError("ERR_LIMIT_EXCEEDED", `${field} must be at most 1 KiB`);
  return name;
}

/** @param {string} field @param {unknown} value @returns {any[]} */
function readList(field, value) {
  if (!Array.isArray(value)) throw wrongType(field, "an array", value);
  if (value.length === 0) throw codedError("ERR_INVALID_ARG_VALUE", `${field} must not be empty`);
  return Array.from(value);
}

/** A misspelt `authorize` must not pass for a missing one. @param {string} field @param {any} value @param {string[]} known */
function readFields(field, value, known) {
  read.refuseUnknown(field, read.readObject(field, value), new Set(known));
  return value;
}

module.exports = { MOST_NAME_BYTES, readFields, readList, readName };
