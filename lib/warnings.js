// Warnings about how the package is called. Each kind is given once, so that a busy service does not repeat it.
"use strict";

/** A kind may come from a caller's data. Past this many, new ones are dropped, which bounds the memory and the noise. */
const MAX_KINDS = 1000;
const MAX_NAME_LENGTH = 100;

/** @type {Set<string>} */
const seen = new Set();

/** @param {string} kind @param {string} message */
function warnOnce(kind, message) {
  if (seen.has(kind) || seen.size >= MAX_KINDS) return;
  seen.add(kind);
  process.emitWarning(message, "AdjudicateWarning");
}

/**
 * Warns once for each name, whichever call meets it first. It never reads an option's value, which may be a secret.
 * @param {string} callName
 * @param {object} object
 * @param {ReadonlySet<string>} knownSet
 */
function warnOfUnknownOptions(callName, object, knownSet) {
  for (const name in object) {
    if (knownSet.has(name) || !Object.hasOwn(object, name)) continue;
    const quoted = quote(name);
    warnOnce(`unknown option ${quoted}`, `${callName} ignores the unknown option ${quoted}`);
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
