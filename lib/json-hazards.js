// Refuses the values that `JSON.stringify` empties or garbles without a word.
"use strict";

const { types } = require("node:util");
const { codedError } = require("./errors.js");
const { quote } = require("./warnings.js");

/** A path is cut to this length, since keys are users' text. */
const LONGEST_PATH = 200;

/** @typedef {{ path: string, what: string }} Hazard */

/**
 * By kind, since a value may come from another realm. Only its class tells that a `DOMException` is an error.
 * @param {object} value
 */
function kindOf(value) {
  if (types.isMap(value)) return "a Map";
  if (types.isSet(value)) return "a Set";
  if (types.isPromise(value)) return "a Promise";
  if (types.isRegExp(value)) return "a RegExp";
  if (types.isDate(value)) return Number.isNaN(value.getTime()) ? "an invalid Date" : undefined;
  if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) return "a typed array";
  if (types.isNativeError(value) || value instanceof Error) return "an Error";
  // Such as an iterator, `Headers` or a `Response`.
  return Symbol.toStringTag in value && Object.keys(value).length === 0 ? "an object with hidden contents" : undefined;
}

/**
 * @param {any} value
 * @param {{ left: number }} room It goes down by the length of each string and key, and the walk ends below 0.
 * @returns {Hazard | undefined}
 */
function walk(value, room) {
  if (value !== undefined) room.left -= typeof value === "string" ? value.length + 2 : 1;
  if (room.left < 0) return { path: "", what: "" };
  if (typeof value === "number") return Number.isFinite(value) ? undefined : { path: "", what: "NaN or Infinity" };
  if (typeof value !== "object" || value === null) return undefined;
  const isArray = Array.isArray(value);
  const what = isArray || Object.getPrototypeOf(value) === Object.prototype ? undefined : kindOf(value);
  // A Buffer and an invalid Date have a `toJSON` that garbles them. Any other `toJSON` is the author's own choice.
  if (typeof value.toJSON === "function" && !Buffer.isBuffer(value) && what !== "an invalid Date") return undefined;
  if (what) return { path: "", what };

  if (isArray) {
    for (let at = 0; at < value.length; at++) {
      const hazard = walk(value[at], room);
      if (hazard) return { ...hazard, path: `[${at}]${hazard.path}` };
    }
    return undefined;
  }
  for (const key of Object.keys(value)) {
    const member = value[key];
    if (member !== undefined) room.left -= key.length + 3;
    const hazard = walk(member, room);
    if (!hazard) continue;
    const step = /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${quote(key)}]`;
    return { ...hazard, path: step + hazard.path };
  }
  return undefined;
}

/**
 * Names the first such value by its path from `field`. Gives whether the JSON may be within `longest`: if not,
 * the rest has not been looked at.
 * @param {string} field
 * @param {unknown} value
 */
function refuseGarbled(field, value, longest = Infinity) {
  const room = { left: longest };
  let hazard;
  try {
    hazard = walk(value, room);
  } catch {
    // A getter has thrown, or the nesting is deeper than the stack. `JSON.stringify` meets that too.
  }
  if (!hazard || room.left < 0) return room.left >= 0;
  const path = (field + hazard.path).slice(0, LONGEST_PATH);
  throw codedError("ERR_INVALID_ARG_VALUE", `${path} is ${hazard.what}, which JSON does not keep`);
}

module.exports = { refuseGarbled };
