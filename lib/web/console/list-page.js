// A page of one queue's waits, by status or by a search.
"use strict";

const { MOST_NAME_BYTES } = require("../fields.js");
const { hidden, html, query, text } = require("../html.js");
const { number, time } = require("../words.js");
const { ACTIONS } = require("./actions.js");
const { outcomeNotice } = require("./outcome.js");
const { STATUSES, progressOf, sessionOf, statusBadge, timeoutBadge, waitLink } = require("./summary.js");

/**
 * @import { BriefWait, PageArgs, WaitStatus } from "../../waits/index.js"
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

/** What a search may mean, likeliest first. An address is its two parts with a space between. @param {string} find */
function meaningsOf(find) {
  const words = find.trim();
  /** @type {PageArgs[]} */
  const filters = [...new Set([find, words])].map((sessionId) => ({ sessionId }));
  if (/^[\da-f]{1,32}$/i.test(words)) filters.push({ idPrefix: words });
  for (const { 0: space, index } of [...words.matchAll(/\s+/g)].slice(0, 4)) {
    filters.push({ signal: words.slice(0, index), correlationId: words.slice(index + space.length) });
  }
  /** @param {any} part */
  const canBeStored = (part) => part !== "" && Buffer.byteLength(part) <= MOST_NAME_BYTES;
  return filters.filter((filter) => Object.values(filter).every(canBeStored));
}

/** The first meaning that finds anything. A cursor belongs to one, so the next page names it.
 * @param {Visit} visit @param {PageArgs[]} meanings */
async function search({ queue, fields }, meanings) {
  const cursor = fields.get("cursor");
  for (const [meaning, filter] of meanings.entries()) {
    if (fields.has("meaning") && meaning !== Number(fields.get("meaning"))) continue;
    const page = await queue.page({ ...filter, limit: ROWS, cursor, brief: true });
    if (page.waits.length > 0 || page.cursor !== null) return { ...page, meaning };
  }
  return { waits: [], cursor: null, meaning: 0 };
}

/** @param {BriefWait} wait */
const isSelectable = (wait) => ACTIONS.cancel.appliesTo(wait);

/** @param {string} queue @param {BriefWait} wait @param {boolean} hasBoxes */
function row(queue, wait, hasBoxes) {
  const box = html`<input type="checkbox" name="id" value="${wait.id}" aria-label="Select ${wait.id.slice(0, 8)}" />`;
  return html`<tr>
    ${hasBoxes && html`<td class="pick">${isSelectable(wait) && box}</td>`}
    <td>${waitLink(queue, wait, CELL_LENGTH)}</td>
    <td data-label="Session">${text(sessionOf(wait) ?? "–", CELL_LENGTH)}</td>
    <td data-label="Awaits">${progressOf(wait, CELL_LENGTH)}</td>
    <td data-label="Status">${statusBadge(wait)} ${timeoutBadge(wait)}</td>
    <td data-label="Parked">${time(wait.parkedAt)}</td>
    <td data-label="Deadline">${wait.status === "waiting" ? time(wait.deadline) : "–"}</td>
  </tr>`;
}

/** @param {Visit} visit @param {BriefWait[]} waits @param {WaitStatus | undefined} status */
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
          ${["Kind", "Session", "Awaits", "Status", "Parked", "Deadline"].map((name) => html`<th>${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${waits.map((wait) => row(queue.name, wait, hasBoxes))}
      </tbody>
    </table>
    ${hasBoxes && buttons}
  </form>`;
}

/** @param {WaitStatus | undefined} status @param {boolean} hasMore @param {boolean} isFirst */
function whenEmpty(status, hasMore, isFirst) {
  if (hasMore) return "Nothing so far. The next page looks further.";
  if (!isFirst) return "There are no more.";
  if (status) return `${WHEN_EMPTY[status]} Pick another status, or search for a wait.`;
  return "Nothing was found. Give the start of a wait's id, a whole session id, or a signal and its correlation id with a space between.";
}

/** @param {Visit} visit */
exports.listPage = async function listPage(visit) {
  const { queue, fields } = visit;
  const find = fields.get("find") || undefined;
  const status = find ? undefined : (STATUSES.find((name) => name === fields.get("status")) ?? "waiting");
  const meanings = find ? meaningsOf(find) : [{ status }];
  const [stats, { paused }, { waits, cursor, meaning }] = await Promise.all([
    queue.stats(),
    queue.health(),
    search(visit, meanings),
  ]);
  const [first, isFirst] = [{ queue: queue.name, status, find }, !fields.has("cursor")];
  /** @param {WaitStatus} name */
  const tab = (name) =>
    html`<a href="${query({ queue: queue.name, status: name })}" aria-current="${name === status ? "page" : "false"}"
      >${name} <b>${number(stats[name])}</b></a
    >`;
  const byId = meanings.findIndex((filter) => "idPrefix" in filter);
  const otherMeaning =
    waits.length > 0 &&
    meaning < byId &&
    html`<p class="soft">
      These are a session's waits. <a href="${query({ ...first, meaning: byId })}">Find ids that start so</a>
    </p>`;
  const body = html`<div class="row spread">
      <h1>${queue.name} ${paused && html`<span class="badge warn">paused</span>`}</h1>
      <form class="row search" role="search">
        ${hidden("queue", queue.name)}
        <input
          type="search"
          name="find"
          value="${find}"
          aria-label="Id, session or address"
          placeholder="Id, session or address"
        />
        <button>Find</button>
      </form>
    </div>
    ${outcomeNotice(fields)}
    <nav class="row tabs" aria-label="Status">${STATUSES.map(tab)}</nav>
    ${otherMeaning}
    ${waits.length > 0 ? table(visit, waits, status) : html`<p class="card soft">${whenEmpty(status, cursor !== null, isFirst)}</p>`}
    <div class="row">
      ${!isFirst && html`<a class="button" href="${query({ ...first, meaning })}">First page</a>`}
      ${cursor !== null && html`<a class="button" rel="next" href="${query({ ...first, meaning, cursor })}">Next page</a>`}
    </div>`;
  return { title: `${queue.name}: ${status ?? "search"}`, body };
};
