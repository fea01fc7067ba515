// A page of one queue's waits, by status.
"use strict";

const { hidden, html, query, text } = require("../html.js");
const { time } = require("../locale.js");
const { ACTIONS } = require("./actions.js");
const { outcomeNotice } = require("./outcome.js");
const { PAUSED, STATUSES, progressOf, sessionOf, statusBadge, timeoutBadge, waitLink } = require("./summary.js");
const { number } = require("./words.js");

/**
 * @import { BriefWait, WaitStatus } from "../../waits/index.js"
 * @import { Visit } from "./handler.js"
 */

/** These keep the page under 50 KB, whatever the waits hold. */
const [ROWS, CELL_LENGTH] = [25, 36];

/** @type {Record<WaitStatus, string>} */
const WHEN_EMPTY = {
  waiting: "No wait is listening for a signal. One appears here when your application parks it.",
  ready: "No wait is ready for a worker.",
  running: "No handler is running now.",
  dead: "No wait is dead, so there is nothing to retry.",
  done: "No wait has finished lately.",
  cancelled: "No wait has been cancelled lately.",
};

/** @param {BriefWait} wait */
const isSelectable = (wait) => ACTIONS.cancel.appliesTo(wait);

/** @param {string} queue @param {BriefWait & { matched?: string[] }} wait @param {boolean} hasBoxes */
function row(queue, wait, hasBoxes) {
  const box = html`<input type="checkbox" name="id" value="${wait.id}" aria-label="Select ${wait.id.slice(0, 8)}" />`;
  return html`<tr>
    ${hasBoxes && html`<td class="pick">${isSelectable(wait) && box}</td>`}
    <td>${waitLink(queue, wait, CELL_LENGTH)}</td>
    ${wait.matched && html`<td data-label="Matched">${wait.matched.join(", ")}</td>`}
    <td data-label="Session">${text(sessionOf(wait) ?? "–", CELL_LENGTH)}</td>
    <td data-label="Awaits">${progressOf(wait, CELL_LENGTH)}</td>
    <td data-label="Status">${statusBadge(wait)} ${timeoutBadge(wait)}</td>
    <td data-label="Parked">${time(wait.parkedAt)}</td>
    <td data-label="Deadline">${wait.status === "waiting" ? time(wait.deadline) : "–"}</td>
  </tr>`;
}

/** @param {Visit} visit @param {BriefWait[]} waits @param {WaitStatus} [status] Without it, they are the results of a search. */
function table({ queue, user }, waits, status) {
  const hasBoxes = user.canSteer && waits.some(isSelectable);
  const buttons = html`<div class="row">
    ${waits.some(ACTIONS.retry.appliesTo) && html`<button name="action" value="retry">Retry selected</button>`}
    <button name="action" value="cancel" class="bad">Cancel selected</button>
    ${status === "dead" && html`<a class="button" href="${query({ queue: queue.name, action: "retry-all" })}">Retry all that are dead</a>`}
  </div>`;
  return html`<form class="card">
    ${hidden("queue", queue.name)}${hidden("status", status)}
    <table>
      <thead>
        <tr>
          ${hasBoxes && html`<th class="pick"><span class="unseen">Select</span></th>`}
          ${["Kind", ...(status ? [] : ["Matched"]), "Session", "Awaits", "Status", "Parked", "Deadline"].map((name) => html`<th>${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${waits.map((wait) => row(queue.name, wait, hasBoxes))}
      </tbody>
    </table>
    ${hasBoxes && buttons}
  </form>`;
}

/** @param {string} [find] */
const searchForm = (find) =>
  html`<form class="row search" role="search">
    <input
      type="search"
      name="find"
      value="${find}"
      aria-label="Order, customer or id"
      placeholder="Order, customer or id"
    />
    <button>Find</button>
  </form>`;

/** @param {Visit} visit */
async function listPage(visit) {
  const { queue, fields } = visit;
  const status = STATUSES.find((name) => name === fields.get("status")) ?? "waiting";
  const [stats, { paused }, { waits, cursor }] = await Promise.all([
    queue.stats(),
    queue.health(),
    queue.page({ status, limit: ROWS, cursor: fields.get("cursor"), brief: true }),
  ]);
  const [first, isFirst] = [{ queue: queue.name, status }, !fields.has("cursor")];
  /** @param {WaitStatus} name */
  const tab = (name) =>
    html`<a href="${query({ queue: queue.name, status: name })}" aria-current="${name === status ? "page" : "false"}"
      >${name} <b>${number(stats[name])}</b></a
    >`;
  const nothing = cursor
    ? "Nothing so far. The next page looks further."
    : isFirst
      ? WHEN_EMPTY[status]
      : "There are no more.";
  const body = html`<div class="row spread">
      <h1>${queue.name}</h1>
      ${searchForm()}
    </div>
    ${outcomeNotice(fields)}${paused && PAUSED}
    <nav class="row tabs" aria-label="Status">${STATUSES.map(tab)}</nav>
    ${waits.length > 0 ? table(visit, waits, status) : html`<p class="card soft">${nothing}</p>`}
    <div class="row">
      ${!isFirst && html`<a class="button" href="${query(first)}">First page</a>`}
      ${cursor && html`<a class="button" rel="next" href="${query({ ...first, cursor })}">Next page</a>`}
    </div>`;
  return { title: `${queue.name}: ${status}`, body };
}

module.exports = { ROWS, listPage, searchForm, table };
