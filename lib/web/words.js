// Counts and times, in words.
"use strict";

const { html } = require("./html.js");

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Each unit, its length, and the length from which it is used. */
const UNITS = /** @type {const} */ ([
  ["year", 365 * DAY, 730 * DAY],
  ["day", DAY, 2 * DAY],
  ["hour", HOUR, 2 * HOUR],
  ["minute", MINUTE, 2 * MINUTE],
]);

/** @param {number} count */
const number = (count) => count.toLocaleString("en");

/** @param {number} count @param {string} noun */
const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
function duration(ms) {
  const [unit, size] = UNITS.find(([, , from]) => ms >= from) ?? ["second", 1000];
  return some(Math.round(ms / size), unit);
}

/** @param {string} iso */
const exactTime = (iso) => iso.replace("T", " ").replace(/\.\d+Z$/, " UTC");

/** "3 hours ago" or "in 2 days", with the exact time on hover. An unreadable record may have none. @param {string} [iso] */
function time(iso = "") {
  const ahead = Date.parse(iso) - Date.now();
  if (Number.isNaN(ahead)) return html`unknown`;
  const words = Math.abs(ahead) < 1000 ? "just now" : ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
  return html`<time datetime="${iso}" title="${exactTime(iso)}">${words}</time>`;
}

module.exports = { DAY, HOUR, MINUTE, duration, exactTime, number, some, time };
