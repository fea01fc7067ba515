// The console's handler: finds out who asks, and picks the page or the action. The query says which, never the path.
"use strict";

const read = require("../../arguments.js");
const { codedError, messageOf } = require("../../errors.js");
const { readFields, readList } = require("../fields.js");
const { html, query, text } = require("../html.js");
const { ENGLISH, isTimeZone, localeOf } = require("../locale.js");
const { readQueue } = require("../queue-calls.js");
const { fetchHandler, isChange, passOn, readForm } = require("../request.js");
const { Refusal, refusalPage } = require("../response.js");
const { act, confirm } = require("./acting.js");
const { listPage } = require("./list-page.js");
const { overviewPage } = require("./overview-page.js");
const { readUser } = require("./rights.js");
const { searchPage } = require("./search-page.js");
const { waitPage } = require("./wait-page.js");

/**
 * @import { Queue } from "../queue-calls.js"
 * @typedef {{ queue: Queue, queues: Queue[], user: import("./rights.js").User, fields: URLSearchParams, timeZone: string }} Visit
 *   `fields` are the form's, or else the query's.
 */

/** @param {unknown} value */
function readQueues(value) {
  const queues = readList("queues", value).map((waits, at) => readQueue(`queues[${at}]`, waits));
  const twin = queues.find(({ name }, at) => queues.findIndex((other) => other.name === name) !== at);
  if (twin) throw codedError("ERR_INVALID_ARG_VALUE", `queues has two that are named "${twin.name}"`);
  return queues;
}

/** @param {string} by @param {Queue} [queue] */
const headerOf = (by, queue) =>
  html`<header>
    <div class="row spread">
      <nav class="row" aria-label="Breadcrumb">
        <a href="?">Waits</a>
        ${queue && html`<span class="soft" aria-hidden="true">/</span> <a href="${query({ queue: queue.name })}">${queue.name}</a>`}
      </nav>
      <span class="soft">${text(by, 60)}</span>
    </div>
  </header>`;

/** @param {Visit} visit */
function pageOf(visit) {
  if (visit.fields.has("action")) return confirm(visit);
  return visit.fields.has("id") ? waitPage(visit) : listPage(visit);
}

/** @type {typeof import("../index.js").createConsole} */
exports.createConsole = function createConsole(options) {
  readFields("options", options, ["queues", "authorize", "locale"]);
  const [queues, authorize] = [readQueues(options.queues), read.readFunction("authorize", options.authorize)];
  const chooseLocale = read.optional(read.readFunction, "locale", options.locale);

  return fetchHandler(async (request, setting) => {
    const access = await authorize(request);
    if (access instanceof Response) return passOn(request, access);
    if (!access) throw new Refusal(403, "You have no access", "Sign in, or ask whoever runs this service.");
    const user = readUser(access);
    const isPost = isChange(request);
    const fields = isPost ? await readForm(request) : new URL(request.url).searchParams;
    // The page after a new deadline shows it in the zone in which it was typed.
    const [chosen, zone] = [localeOf({}, request, await chooseLocale?.(request, user.by)), fields.get("zone") ?? ""];
    const { timeZone } = (setting.locale = { ...ENGLISH, timeZone: isTimeZone(zone) ? zone : chosen.timeZone });
    const find = !isPost && fields.get("find");
    const queue = queues.find(({ name }) => name === fields.get("queue"));
    /** @param {import("../response.js").Page} page */
    const show = (page) => ({ ...page, title: html`${page.title} · Waits`, header: headerOf(user.by, queue) });
    try {
      if (find) return show(await searchPage({ queue: queue ?? queues[0], queues, user, fields, timeZone }, find));
      if (!isPost && !fields.has("queue")) return show(await overviewPage(queues, user, fields));
      if (!queue) throw new Refusal(404, "There is no such queue", "The overview lists those of this console.");
      const answer = await (isPost ? act : pageOf)({ queue, queues, user, fields, timeZone });
      return answer instanceof Response ? answer : show(answer);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const cause = user.canSeeContents && messageOf(error.cause);
      return show(refusalPage(error, cause && html`<pre>${text(cause)}</pre>`));
    }
  });
};
