// Reads the arguments of waits, and finishes the waits that the addon describes.
"use strict";

const read = require("../arguments.js");

/**
 * A charge's id may be a number in one place and its digits in another, and both must find the same wait.
 * @param {string} field
 * @param {unknown} value
 */
const readCorrelationId = (field, value) =>
  Number.isSafeInteger(value) ? String(value) : read.readString(field, value);

/** @param {import("./index.js").DeferArgs} args */
function readListen({ signal, correlationId, timeoutMs }) {
  const names = /** @type {const} */ ([
    read.readString("signal", signal),
    readCorrelationId("correlationId", correlationId),
  ]);
  return /** @type {const} */ ([...names, read.readNumber("timeoutMs", timeoutMs)]);
}

/**
 * Unlike an option, a value that is `null` is kept.
 * @param {string} field
 * @param {unknown} value
 */
const readOptionalJson = (field, value) => (value === undefined ? undefined : read.readJson(field, value));

/** @param {number} ms */
const iso = (ms) => new Date(ms).toJSON() ?? "";

/**
 * The addon gives times in milliseconds.
 * @param {any} wait
 */
const withIsoTimes = (wait) => Object.assign(wait, { parkedAt: iso(wait.parkedAt), deadline: iso(wait.deadline) });

/** @param {unknown[]} _held @param {string} json */
const parseOutcome = (_held, json) => JSON.parse(json);

exports.readCorrelationId = readCorrelationId;
exports.readListen = readListen;
exports.readOptionalJson = readOptionalJson;
exports.withIsoTimes = withIsoTimes;
exports.parseOutcome = parseOutcome;
