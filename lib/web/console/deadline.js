// The form's date, time and zone for a new deadline.
"use strict";

const { html } = require("../html.js");
const { DAY, isTimeZone } = require("../locale.js");

/** What the clocks of a zone show, as "2030-01-31 17:00". @param {number} ms @param {string} timeZone */
const wallTime = (ms, timeZone) => new Date(ms).toLocaleString("sv", { timeZone }).slice(0, 16);

/** @param {URLSearchParams} fields What was typed last time. @param {string} deadline @param {string} timeZone */
function deadlineInputs(fields, deadline, timeZone) {
  const [date, time] = wallTime(Date.parse(deadline), timeZone).split(" ");
  const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")];
  return html`<div class="row">
    <label>Date <input type="date" name="date" value="${fields.get("date") ?? date}" required /></label>
    <label>Time <input type="time" name="time" value="${fields.get("time") ?? time}" required /></label>
    <label
      >Time zone <input type="text" name="zone" value="${fields.get("zone") ?? timeZone}" list="zones" required
    /></label>
    <datalist id="zones">${zones.map((zone) => html`<option>${zone}</option>`)}</datalist>
  </div>`;
}

/** `undefined` if the zone has no such time. Of one that it has twice, this is the first. @param {URLSearchParams} fields */
function readDeadline(fields) {
  const [typed, zone] = [`${fields.get("date")} ${fields.get("time")?.slice(0, 5)}`, fields.get("zone") ?? ""];
  const asUtc = (/** @type {string} */ wall) => Date.parse(`${wall.replace(" ", "T")}Z`);
  const guess = asUtc(typed);
  // An abbreviation is ambiguous: to `Intl`, BST is Bangladesh.
  if (Number.isNaN(guess) || !/^UTC$|\//i.test(zone) || !isTimeZone(zone)) return undefined;
  const offsets = [guess - DAY, guess + DAY].map((ms) => asUtc(wallTime(ms, zone)) - ms);
  return offsets.map((offset) => guess - offset).find((ms) => wallTime(ms, zone) === typed);
}

module.exports = { deadlineInputs, readDeadline };
