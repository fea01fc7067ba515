// The overview: each queue's counts, and what is wrong with it.
"use strict";

const { messageOf } = require("../../errors.js");
const { hidden, html, query, text } = require("../html.js");
const { Refusal, notice } = require("../response.js");
const { searchForm } = require("./list-page.js");
const { PAUSED, STATUSES } = require("./summary.js");
const { duration, number, some } = require("./words.js");

/**
 * @import { QueueHealth, WaitStatus } from "../../waits/index.js"
 * @import { Queue } from "../queue-calls.js"
 * @import { User } from "./rights.js"
 */

const LONG_RUN_MS = 300_000;

/** @param {number} count */
const waitsAre = (count) => `${some(count, "wait")} ${count === 1 ? "is" : "are"}`;

/** @param {string} queue @param {number} dead @param {QueueHealth} health */
function troubles(queue, dead, { paused, overdue, oldestDueMs, longestRunningMs, unsentNotices }) {
  /** @param {WaitStatus} status */
  const see = (status) => html`<a href="${query({ queue, status })}">See what is ${status}</a>`;
  const cure = paused ? "" : " Workers are missing or behind.";
  return [
    paused && PAUSED,
    unsentNotices > 0 &&
      notice(
        "warn",
        `${some(unsentNotices, "notice")} to people should have gone out. Workers with onNotice are missing or behind.`,
      ),
    overdue > 0 && notice("warn", `${waitsAre(overdue)} overdue, by up to ${duration(oldestDueMs)}.${cure}`),
    dead > 0 && notice("bad", html`${waitsAre(dead)} dead, until someone retries or cancels. ${see("dead")}`),
    longestRunningMs >= LONG_RUN_MS &&
      notice("warn", html`A handler has been running for ${duration(longestRunningMs)}. ${see("running")}`),
  ].filter(Boolean);
}

/** @param {Queue} queue @param {User} user @param {URLSearchParams} fields */
async function queueCard(queue, user, fields) {
  const [{ name }, stats, health] = [queue, ...(await Promise.all([queue.stats(), queue.health()]))];
  const [action, label] = health.paused ? ["unpause", "Unpause"] : ["pause", "Pause"];
  const found = troubles(name, stats.dead, health);
  /** @param {WaitStatus} status */
  const count = (status) =>
    html`<li class="${status === "dead" && stats.dead > 0 && "dead"}">
      <a href="${query({ queue: name, status })}"><b>${number(stats[status])}</b> ${status}</a>
    </li>`;
  return html`<section class="card">
    <div class="row spread">
      <h2><a href="${query({ queue: name })}">${name}</a></h2>
      ${user.canSteer && html`<form method="post">${hidden("queue", name)}<button name="action" value="${action}" aria-label="${label} ${name}">${label}</button></form>`}
    </div>
    ${fields.get("to") === name && fields.get("did") === (health.paused ? "pause" : "unpause") && notice("good", `${health.paused ? "Paused" : "Unpaused"} the queue.`)}
    <ul class="counts">
      ${STATUSES.map(count)}
    </ul>
    ${found.length > 0 ? found : html`<p class="soft">Nothing is overdue, dead or paused.</p>`}
  </section>`;
}

/** Queues may be on different servers, so one that fails leaves the others on show.
 * @param {Queue[]} queues @param {User} user @param {URLSearchParams} fields */
exports.overviewPage = async function overviewPage(queues, user, fields) {
  let failures = 0;
  const cards = await Promise.all(
    queues.map((queue) =>
      queueCard(queue, user, fields).catch((error) => {
        if (!(error instanceof Refusal)) throw error;
        failures++;
        const cause = user.canSeeContents && html`<pre>${text(messageOf(error.cause))}</pre>`;
        return html`<section class="card">
          <h2>${queue.name}</h2>
          ${notice("bad", html`${error.title}. ${error.advice}`)}${cause}
        </section>`;
      }),
    ),
  );
  const body = html`<div class="row spread">
      <h1>Queues</h1>
      ${searchForm()}
    </div>
    ${cards}`;
  return { title: "Queues", body, status: failures === queues.length ? 503 : 200 };
};
