// The overview: each queue's counts, and what is wrong with it.
"use strict";

const { messageOf } = require("../../errors.js");
const { hidden, html, query, text } = require("../html.js");
const { Refusal, notice } = require("../response.js");
const { MINUTE, duration, number, some } = require("../words.js");
const { pauseNotice } = require("./outcome.js");
const { STATUSES } = require("./summary.js");

/**
 * @import { QueueHealth, WaitStatus } from "../../waits/index.js"
 * @import { Queue } from "../queue-calls.js"
 * @import { User } from "./rights.js"
 */

const LONG_RUN_MS = 5 * MINUTE;

/** @param {number} count */
const waitsAre = (count) => `${some(count, "wait")} ${count === 1 ? "is" : "are"}`;

/** @param {string} queue @param {number} dead @param {QueueHealth} health */
function troubles(queue, dead, { paused, overdue, oldestDueMs, longestRunningMs }) {
  /** @param {WaitStatus} status */
  const see = (status) => html`<a href="${query({ queue, status })}">See what is ${status}</a>`;
  const cure = paused ? "" : " Workers are missing or behind.";
  return [
    paused && notice("warn", "This queue is paused: no worker takes a wait. Signals and deadlines go on."),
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
    ${pauseNotice(fields, name, health.paused)}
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
          ${notice("bad", `${error.title}. ${error.message}`)}${cause}
        </section>`;
      }),
    ),
  );
  const body = html`<h1>Queues</h1>
    ${cards}`;
  return { title: "Queues", body, status: failures === queues.length ? 503 : 200 };
};
