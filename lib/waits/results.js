// Makes the caller's values of the JSON with which the addon's waits answer.
"use strict";

/** @param {number} ms */
const iso = (ms) => new Date(ms).toJSON() ?? "";

/**
 * The addon gives times in milliseconds.
 * @param {any} wait
 */
exports.withIsoTimes = (wait) => Object.assign(wait, { parkedAt: iso(wait.parkedAt), deadline: iso(wait.deadline) });

/** @param {unknown[]} _held @param {string} json */
exports.parseOutcome = (_held, json) => JSON.parse(json);
