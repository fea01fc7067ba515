// Counts and lengths of time, in the console's English.
"use strict";

const { inUnits } = require("../locale.js");

/** @param {number} count */
const number = (count) => count.toLocaleString("en");

/** @param {number} count @param {string} noun */
const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
const duration = (ms) => some(...inUnits(ms));

module.exports = { duration, number, some };
