// The few words by which every page of the console names a wait. None of them needs `canSeeContents`.
"use strict";

const { conditionOf, hasTimedOut } = require("../condition.js");
const { html, query, text } = require("../html.js");
const { notice } = require("../response.js");
const { some } = require("./words.js");

/** @import { BriefWait, WaitAddress, WaitStatus } from "../../waits/index.js" */

/** @type {WaitStatus[]} */
const STATUSES = ["waiting", "ready", "running", "dead", "done", "cancelled"];

const PAUSED = notice(
  "warn",
  "This queue is paused: no handler runs until it is unpaused. Signals and deadlines go on.",
);

/** @param {BriefWait} wait */
const kindOf = ({ envelope, erased, encrypted }) =>
  String(
    envelope?.kind ?? (erased ? "Erased wait" : encrypted ? "Encrypted wait" : envelope ? "Wait" : "Unreadable wait"),
  );

/** @param {BriefWait} wait */
function sessionOf({ envelope }) {
  const sessionId = envelope?.actor?.sessionId;
  return sessionId === undefined ? undefined : String(sessionId);
}

/** @param {BriefWait} wait */
const statusBadge = ({ status }) => html`<span class="badge ${status}">${status}</span>`;

/** @param {WaitAddress} address @param {number} [most] */
const addressText = ({ signal, correlationId }, most) =>
  html`${text(signal, most)} <small>${text(correlationId, most)}</small>`;

/** Such as "1 of 2 signals". @param {BriefWait} wait @param {number} most */
function progressOf(wait, most) {
  const [{ on, need, heard }, steps] = [conditionOf(wait), wait.approval?.steps ?? []];
  if (wait.vetoed) return html`vetoed <small>${text(wait.signal ?? wait.approval?.rejectedBy?.by, most)}</small>`;
  if (on.length === 0) {
    const [given, needed] = [
      steps.flatMap(({ approvedBy }) => approvedBy).length,
      steps.reduce((sum, it) => sum + it.need, 0),
    ];
    return needed > 0 ? html`${given} of ${some(needed, "approval")}` : html`<span class="soft">unknown</span>`;
  }
  if (on.length === 1) return addressText(on[0], most);
  const names = [...new Set(on.map(({ signal }) => signal))].join(", ");
  return html`${heard.length} of ${need} ${need === 1 ? "signal" : "signals"} <small>${text(names, most)}</small>`;
}

/** What the status alone does not say. @param {BriefWait} wait */
const timeoutBadge = (wait) => hasTimedOut(wait) && html`<span class="badge warn">timed out</span>`;

/** @param {string} queue @param {BriefWait} wait @param {number} most */
const waitLink = (queue, wait, most) =>
  html`<a href="${query({ queue, id: wait.id })}">${text(kindOf(wait), most)}</a>
    <small><code>${wait.id.slice(0, 8)}</code></small>`;

module.exports = { PAUSED, STATUSES, addressText, kindOf, progressOf, sessionOf, statusBadge, timeoutBadge, waitLink };
