// A wait's history, in words.
"use strict";

const { html, text } = require("../html.js");
const { date, time } = require("../locale.js");

/** @import { HistoryEntry, HistoryEvent, RecordedError } from "../../waits/index.js" */

/** @type {Record<HistoryEvent, [words: string, tone?: string]>} */
const EVENTS = {
  parked: ["Parked"],
  heard: ["Heard", "good"],
  timed_out: ["Timed out", "warn"],
  started: ["Started"],
  failed: ["Failed", "bad"],
  lease_lost: ["Lost its worker", "bad"],
  handed_back: ["Handed back"],
  deferred: ["Began to listen again"],
  rescheduled: ["Deadline moved"],
  interrupted: ["Interrupted", "warn"],
  dead: ["Died", "bad"],
  retried: ["Retried"],
  cancelled: ["Cancelled", "warn"],
  done: ["Done", "good"],
  erased: ["Erased", "warn"],
  approved: ["Approved", "good"],
  rejected: ["Rejected", "bad"],
  reassigned: ["Reassigned"],
  notice_failed: ["A notice was not delivered", "bad"],
};

/** @param {RecordedError} error @returns {string} */
function traceOf({ name, message, code, stack, cause }) {
  const lines = [
    stack ?? `${name}: ${message}`,
    code !== undefined && `Code: ${code}`,
    cause && `Caused by ${traceOf(cause)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** Such as "Cancelled by ana". @param {HistoryEntry} entry */
function headlineOf({ event, signal, by, from, to }) {
  const isHeard = event === "heard";
  return html`<b>${EVENTS[event]?.[0] ?? event}</b> ${isHeard && signal && text(signal, 100)}
    ${from && html`from ${text(from, 100)}`} ${to && html`to ${text(to, 100)}`}
    ${by && html`${isHeard ? "from" : "by"} ${text(by, 100)}`}`;
}

/** @param {HistoryEntry} entry */
function item(entry) {
  const { at, event, attempt, deadline, comment, reason = comment, error } = entry;
  return html`<li class="${EVENTS[event]?.[1]}">
    ${headlineOf(entry)}
    <small
      >${time(at)}${Boolean(attempt) && html` · attempt ${attempt}`}${deadline && html` · deadline ${date(deadline)}`}</small
    >
    ${reason && html`<p>“${text(reason)}”</p>`}
    ${
      error &&
      html`<details>
        <summary>${text(error.message || error.name, 200)}</summary>
        <pre>${traceOf(error)}</pre>
      </details>`
    }
  </li>`;
}

/** @param {HistoryEntry[]} history */
const timeline = (history) =>
  html`<ol class="timeline">
    ${history.map(item)}
  </ol>`;

module.exports = { headlineOf, timeline };
