// Makes the caller's values of the JSON with which the addon answers. The addon gives times in milliseconds.
"use strict";

/** @param {number} ms */
const iso = (ms) => new Date(ms).toJSON() ?? "";

/** @param {any} wait */
function toWait(wait) {
  wait.parkedAt = iso(wait.parkedAt);
  wait.deadline = iso(wait.deadline);
  for (const signal of wait.signals) signal.at = iso(signal.at);
  if (wait.approval) {
    const { steps, rejectedBy = [] } = wait.approval;
    for (const answer of steps.flatMap((/** @type {any} */ step) => step.approvedBy).concat(rejectedBy))
      answer.at = iso(answer.at);
  }
  return wait;
}

/** @param {any} entry */
function toHistoryEntry(entry) {
  entry.at = iso(entry.at);
  if (entry.deadline !== undefined) entry.deadline = iso(entry.deadline);
  return entry;
}

module.exports = { toWait, toHistoryEntry };
