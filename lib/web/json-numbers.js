// Finds a number that a person typed and that JSON.parse would change.
"use strict";

/** Strings are matched too, so that the digits in them are passed over. */
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*/gi;

/** The significant digits, which are the same for 1.50 and 15e-1. @param {string} number */
const digitsOf = (number) => /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0];

/** @param {string} token */
function isKept(token) {
  if (token.startsWith('"')) return true;
  return digitsOf(token) === digitsOf(String(Number(token)));
}

/** Gives the number's path, such as `data.lines[0].id`. @param {string} json Valid JSON. */
exports.findChangedNumber = function findChangedNumber(json) {
  // Node 20 gives a reviver no source text, so each such number is marked by one that parses as Infinity.
  const marked = json.replace(STRING_OR_NUMBER, (token) => (isKept(token) ? token : "1e999"));
  /** @type {[path: string, value: unknown][]} */
  const fields = [["data", JSON.parse(marked)]];
  for (const [path, value] of fields) {
    if (value === Infinity) return path;
    if (value === null || typeof value !== "object") continue;
    for (const [key, inner] of Object.entries(value)) {
      fields.push([Array.isArray(value) ? `${path}[${key}]` : `${path}.${key}`, inner]);
    }
  }
  return undefined;
};
