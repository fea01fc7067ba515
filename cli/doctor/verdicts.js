// What a check can find.
"use strict";

/**
 * @typedef {object} Verdict Only a `risk` is a finding, which fails the command and so perhaps a deploy. A `warning` may
 *   become trouble. A `note` is worth knowing, and may be as it should be.
 * @property {"ok" | "note" | "warning" | "risk" | "unknown"} status
 * @property {string} found
 * @property {string} [risk]
 * @property {string} [cure]
 */

/** @param {string} found @returns {Verdict} */
const ok = (found) => ({ status: "ok", found });

/** @param {string} found @param {string} risk @param {string} cure @returns {Verdict} */
const risky = (found, risk, cure) => ({ status: "risk", found, risk, cure });

/** @param {string} found @param {string} risk @param {string} cure @returns {Verdict} */
const warning = (found, risk, cure) => ({ status: "warning", found, risk, cure });

/** @param {string} found @param {string} [risk] @param {string} [cure] @returns {Verdict} */
const note = (found, risk, cure) => ({ status: "note", found, risk, cure });

/** @param {number} bytes */
const megabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

module.exports = { megabytes, note, ok, risky, warning };
