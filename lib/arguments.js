// Reads JavaScript values into the plain types that the addon takes. What the values may be is the addon's rule.
"use strict";

const { types } = require("node:util");
const { codedError, messageOf, wrongType } = require("./errors.js");
const { quote } = require("./warnings.js");

/**
 * @template T
 * @param {string} field
 * @param {T} value
 * @returns {T & {}}
 */
function readObject(field, value) {
  if (value === null || (typeof value !== "object" && typeof value !== "function")) {
    throw wrongType(field, "an object", value);
  }
  return value;
}

/**
 * @template T
 * @param {string} field
 * @param {T} value
 */
function readFunction(field, value) {
  if (typeof value !== "function") throw wrongType(field, "a function", value);
  return value;
}

/**
 * @param {string} field
 * @param {unknown} value
 */
function readString(field, value) {
  if (typeof value !== "string") throw wrongType(field, "a string", value);
  return value;
}

/**
 * A numeric string counts, as settings come from the environment. The result may be NaN or infinite.
 * @param {string} field
 * @param {unknown} value
 */
function readNumber(field, value) {
  if (typeof value === "number") return value;
  if (typeof value !== "string" && typeof value !== "bigint") throw wrongType(field, "a number", value);
  const number = Number(value);
  if (Number.isNaN(number) || String(value).trim() === "") {
    throw codedError("ERR_INVALID_ARG_VALUE", `${field} must be a number, got a string that is not one`);
  }
  return number;
}

/**
 * @param {string} field
 * @param {unknown} value
 * @returns {string | number}
 */
function readSessionId(field, value) {
  return typeof value === "number" && Number.isFinite(value) ? value : readString(field, value);
}

/**
 * An option that is `null` or left out means its default.
 * @template T
 * @param {(field: string, value: any) => T} read
 * @param {string} field
 * @param {unknown} value
 */
function optional(read, field, value) {
  return value === undefined || value === null ? undefined : read(field, value);
}

/**
 * @param {string} field
 * @param {object} object
 * @param {readonly string[]} methods
 */
function requireMethods(field, object, methods) {
  for (const method of methods) {
    const value = /** @type {Record<string, unknown>} */ (object)[method];
    if (typeof value !== "function") throw wrongType(`${field}.${method}`, "a function", value);
  }
}

/**
 * @param {string} field
 * @param {unknown} value
 * @returns {string}
 */
function readJson(field, value) {
  let json;
  try {
    json = JSON.stringify(value);
  } catch (cause) {
    // The engine's own RangeErrors: its stack overflowed, or the text is longer than a string can be.
    if (/^(Maximum call stack|Invalid string length)/.test(messageOf(cause))) {
      throw codedError("ERR_LIMIT_EXCEEDED", `${field} is too large or too deeply nested to store`, { cause });
    }
    throw codedError("ERR_INVALID_ARG_VALUE", `${field} cannot be written as JSON`, { cause });
  }
  if (json === undefined) throw wrongType(field, "a JSON value", value);
  return json;
}

/**
 * "true" and "false" count, as settings come from the environment.
 * @param {string} field
 * @param {unknown} value
 */
function readBoolean(field, value) {
  if (value === true || value === "true") return true;
  if (value === false || value === "false") return false;
  throw wrongType(field, "a boolean", value);
}

/**
 * @param {string} field
 * @param {unknown} value
 * @returns {(string | Uint8Array)[]}
 */
function readSealKeys(field, value) {
  if (!Array.isArray(value)) throw wrongType(field, "an array of keys", value);
  return Array.from(value, (key, index) => {
    if (typeof key === "string" || types.isUint8Array(key)) return key;
    throw wrongType(`${field}[${index}]`, "a string or a Uint8Array", key);
  });
}

/**
 * By shape, since a signal may come from another realm.
 * @param {any} value
 * @returns {value is AbortSignal}
 */
const isAbortSignal = (value) => typeof value?.aborted === "boolean" && typeof value.addEventListener === "function";

/**
 * @param {string} field
 * @param {unknown} value
 */
function readAbortSignal(field, value) {
  if (!isAbortSignal(value)) throw wrongType(field, "an AbortSignal", value);
  return value;
}

/** @param {string} field @param {string} name */
function refuseEmpty(field, name) {
  if (name === "") throw codedError("ERR_INVALID_ARG_VALUE", `${field} must not be empty`);
  return name;
}

/** How many letters must be added, dropped or changed to make one word the other. @param {string} from @param {string} to */
function editDistance(from, to) {
  let row = Array.from({ length: to.length + 1 }, (_, at) => at);
  for (const letter of from) {
    const above = row;
    row = [above[0] + 1];
    for (let at = 0; at < to.length; at++) {
      row.push(Math.min(row[at] + 1, above[at + 1] + 1, above[at] + Number(letter !== to[at])));
    }
  }
  return row[to.length];
}

/**
 * @param {string} call
 * @param {object} args
 * @param {ReadonlySet<string>} known
 */
function refuseUnknown(call, args, known) {
  // A Promise that was not awaited, or a Map, would pass for an object with no fields.
  if (Symbol.toStringTag in args && Object.keys(args).length === 0)
    throw wrongType(`${call}'s argument`, "a plain object", args);
  const field = Object.keys(args).find((key) => !known.has(key));
  if (field === undefined) return;
  const distanceTo = (/** @type {string} */ name) =>
    editDistance(field.slice(0, 100).toLowerCase(), name.toLowerCase());
  const [nearest] = [...known].sort((a, b) => distanceTo(a) - distanceTo(b));
  const message = `${call} has no field ${quote(field)}: did you mean "${nearest}"? It takes ${[...known].join(", ")}`;
  throw codedError("ERR_INVALID_ARG_VALUE", message);
}

module.exports = {
  refuseEmpty,
  refuseUnknown,
  isAbortSignal,
  readAbortSignal,
  readBoolean,
  readSealKeys,
  readObject,
  readFunction,
  readString,
  readNumber,
  readSessionId,
  optional,
  requireMethods,
  readJson,
};
