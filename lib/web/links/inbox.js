// What a person can approve now, soonest deadline first.
"use strict";

const { warnOnce } = require("../../warnings.js");
const { html, text } = require("../html.js");
const { date, say } = require("../locale.js");
const { notice } = require("../response.js");
const { standingOf } = require("./approval.js");

/** @import { Visit } from "./handler.js" */

const ROWS = 20;

/** One request that cannot be described must not hide the others. @param {Visit} visit @param {import("../../waits/index.js").Wait} wait */
const titleOf = ({ describe }, wait) =>
  describe(wait).then(
    ({ title }) => title,
    () => (
      warnOnce("web describe", `[web] describe failed for the wait ${wait.id}: open its page for the error`),
      text(wait.envelope?.kind)
    ),
  );

/** A URL may be reloaded or shared, so this is said only while it is true. @param {Visit} visit @param {string} id */
async function answeredNotice(visit, id) {
  const { wait, own, description } = await standingOf(visit, id);
  const verb = own === wait?.approval.rejectedBy ? "youRejected" : "youApproved";
  return own && notice("good", html`<b>${say("recorded")}.</b> ${say(verb, { title: description?.title })}`);
}

/** @param {Visit} visit @param {string} [answeredId] @returns {Promise<import("../response.js").Page>} */
exports.inboxPage = async function inboxPage(visit, answeredId) {
  const { queue, by, hrefTo } = visit;
  const { waits, cursor } = await queue.page({
    approver: by,
    limit: ROWS,
    cursor: visit.query.get("cursor") || undefined,
  });
  const items = waits
    .filter(({ envelope }) => envelope)
    .map(async (wait) => {
      const requestedBy = wait.approval?.requestedBy;
      return html`<li>
        <a href="${hrefTo({ id: wait.id })}">${await titleOf(visit, wait)}</a>
        ${requestedBy && html`<small>${say("requestedBy")} ${text(requestedBy, 100)}</small>`}
        <small>${say("deadline")}: ${date(wait.deadline)}</small>
      </li>`;
    });
  const rows = await Promise.all(items);
  const body = html`<h1>${say("inbox")}</h1>
    ${answeredId && (await answeredNotice(visit, answeredId))}
    <section class="card">
      ${
        rows.length > 0
          ? html`<ul class="items inbox">
              ${rows}
            </ul>`
          : !cursor && html`<p>${say("inboxEmpty")}</p>`
      }
      <small>${say("answeringAs", { by: text(by) })}</small>
    </section>
    ${cursor && html`<p><a class="button" rel="next" href="${hrefTo({ cursor })}">${say("nextPage")}</a></p>`}`;
  return { title: say("inbox"), body, isNarrow: true };
};
