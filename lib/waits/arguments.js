// Reads the arguments of waits.
"use strict";

const { LONGEST_TEXT } = require("../addon.js");
const read = require("../arguments.js");

/** The addon needs no more of a text than this to refuse it, and would copy it all. @param {string} text */
const clip = (text) => text.slice(0, LONGEST_TEXT + 1);

/** @param {string} field @param {unknown} value */
const readText = (field, value) => clip(read.readString(field, value));

/** @param {string} field @param {unknown} value */
const readJson = (field, value) => clip(read.readJson(field, value));

/**
 * Unlike an option, a value that is `null` is kept.
 * @param {string} field
 * @param {unknown} value
 */
const readOptionalJson = (field, value) => (value === undefined ? undefined : readJson(field, value));

/**
 * A charge's id may be a number in one place and its digits in another, and both must find the same wait.
 * @param {string} field
 * @param {unknown} value
 */
const readCorrelationId = (field, value) => (Number.isSafeInteger(value) ? String(value) : readText(field, value));

/** @param {string} field @param {unknown} value */
const readSessionId = (field, value) => clip(String(read.readSessionId(field, value)));

/** @param {import("./index.js").DeferArgs} args @returns {[string, string, number]} */
const readListen = ({ signal, correlationId, timeoutMs }) => [
  readText("signal", signal),
  readCorrelationId("correlationId", correlationId),
  read.readNumber("timeoutMs", timeoutMs),
];

module.exports = { clip, readText, readJson, readOptionalJson, readCorrelationId, readSessionId, readListen };
