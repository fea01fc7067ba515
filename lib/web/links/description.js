// Reads what `describe` gives. An approver must see the whole of what they approve, so nothing of it is clipped.
"use strict";

const read = require("../../arguments.js");
const { codedError, wrongType } = require("../../errors.js");
const { readFields } = require("../fields.js");
const { text } = require("../html.js");

/** @typedef {ReturnType<typeof readDescription>} Description */

/** A blank must not stand beside a button that approves. @param {string} field @param {unknown} value */
function readCell(field, value) {
  if (value === undefined || value === null) throw wrongType(field, "a string or a number", value);
  return text(value, Infinity);
}

/** A misspelt `decimals` would have 5 euros read as 5 cents. @param {string} field @param {unknown} value */
function readLabel(field, value) {
  const { label, decimals } = readFields(field, value, ["label", "decimals"]);
  const count = read.optional(read.readNumber, `${field}.decimals`, decimals);
  if (count !== undefined && !(Number.isInteger(count) && count >= 0 && count <= 20)) {
    throw codedError("ERR_OUT_OF_RANGE", `${field}.decimals must be a whole number from 0 to 20`);
  }
  return { label: read.readString(`${field}.label`, label), decimals: count };
}

/** @param {any} description */
function readDescription(description) {
  const { title, rows = [], labels } = read.readObject("describe's result", description);
  if (!Array.isArray(rows) || !rows.every(Array.isArray)) throw wrongType("describe's rows", "an array of pairs", rows);
  if (read.readString("describe's title", title).trim() === "") {
    throw codedError("ERR_INVALID_ARG_VALUE", "describe's title must not be empty");
  }
  const named = Object.entries(read.optional(read.readObject, "describe's labels", labels) ?? {});
  return {
    title: text(title, Infinity),
    rows: rows.map((row, at) => [0, 1].map((side) => readCell(`describe's rows[${at}][${side}]`, row[side]))),
    labels: new Map(named.map(([path, label]) => [path, readLabel(`describe's labels.${path}`, label)])),
  };
}

module.exports = { readDescription };
