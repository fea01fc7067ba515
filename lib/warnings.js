// Warnings about how the package is called. Each kind is given once, so that a busy service does not repeat it.
"use strict";

/** @typedef {{ warn?: (fields: Record<string, unknown>, message?: string) => unknown } | null} Logger */

/** A kind may come from a caller's data. Past this many, new ones are dropped, which bounds the memory and the noise. */
const MAX_KINDS = 1000;
const MAX_NAME_LENGTH = 100;

/** @type {Set<string>} */
const seen = new Set();

/**
 * Warns through the logger if it has `warn`, and else with a process warning. It never throws.
 * @param {string} kind
 * @param {string} message
 * @param {Logger} [log]
 */
function warnOnce(kind, message, log) {
  if (seen.has(kind) || seen.size >= MAX_KINDS) return;
  seen.add(kind);
  try {
    if (typeof log?.warn === "function") Promise.resolve(log.warn({ kind }, message)).catch(() => {});
    else process.emitWarning(message, "AdjudicateWarning");
  } catch {
    // A logger that fails changes no outcome.
  }
}

/**
 * Warns once for each name, whichever call meets it first. It never reads an option's value, which may be a secret.
 * @param {string} callName
 * @param {object} object
 * @param {ReadonlySet<string>} knownSet
 * @param {Logger} [log]
 */
function warnOfUnknownOptions(callName, object, knownSet, log) {
  for (const name in object) {
    if (knownSet.has(name) || !Object.hasOwn(object, name)) continue;
    const quoted = quote(name);
    warnOnce(`unknown option ${quoted}`, `${callName} ignores the unknown option ${quoted}`, log);
  }
}

/**
 * Gives printable ASCII alone, since the name goes to a terminal.
 * @param {string} name
 */
function quote(name) {
  const escape = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(name.slice(0, MAX_NAME_LENGTH)).replace(/[^ -~]/g, escape);
}

module.exports = { quote, warnOnce, warnOfUnknownOptions };
