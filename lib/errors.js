// The one place where errors are built. They are made here, not in the addon, to belong to the caller's realm.
"use strict";

/** @type {Record<string, ErrorConstructor>} */
const CLASSES = {
  ERR_INVALID_ARG_TYPE: TypeError,
  ERR_INVALID_ARG_VALUE: TypeError,
  ERR_OUT_OF_RANGE: RangeError,
  ERR_LIMIT_EXCEEDED: RangeError,
};

/**
 * @param {string} code
 * @param {string} message
 * @param {ErrorOptions} [options]
 * @returns {Error & { code: string }}
 */
function codedError(code, message, options) {
  return Object.assign(new (CLASSES[code] ?? Error)(message, options), { code });
}

/**
 * Names the value's type and never the value, which may be a payload or a key.
 * @param {string} field
 * @param {string} expected
 * @param {unknown} value
 */
function wrongType(field, expected, value) {
  const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return codedError("ERR_INVALID_ARG_TYPE", `${field} must be ${expected}, got ${type}`);
}

/**
 * The result of a synchronous function of the addon, which gives an object with a `code` only to refuse.
 * @template T
 * @param {T | import("./addon.generated.js").Fault} result
 */
function orThrow(result) {
  const { code, message } = /** @type {any} */ (result);
  if (code !== undefined) throw codedError(code, message);
  return /** @type {T} */ (result);
}

/**
 * The message of anything thrown, or "". It never throws itself.
 * @param {any} thrown
 */
function messageOf(thrown) {
  try {
    const { message } = thrown;
    return typeof message === "string" ? message : "";
  } catch {
    return "";
  }
}

/**
 * Whether a queue's request failed in a way that no further try can cure.
 * @param {any} error
 */
const isHopeless = (error) => error?.code === "ERR_QUEUE_FORMAT" || error?.code === "ERR_ATOMIC_UNAVAILABLE";

module.exports = { isHopeless, messageOf, codedError, wrongType, orThrow };
