// The question before an action: what it will do, to how many waits, and why.
"use strict";

const { MOST_NAME_BYTES } = require("../fields.js");
const { hidden, html, text } = require("../html.js");
const { notice } = require("../response.js");
const { lastChange } = require("./actions/confirmed.js");
const { PAUSED, sessionOf, statusBadge, waitLink } = require("./summary.js");
const { some } = require("./words.js");

/**
 * @param {import("./handler.js").Visit} visit
 * @param {import("./actions.js").Action} action
 * @param {object} request
 * @param {import("../../waits/index.js").Wait[]} request.waits Those that the action applies to.
 * @param {number} request.skipped How many more were selected.
 * @param {string} request.back
 * @param {unknown} [request.problem] What was wrong with the last answer.
 * @returns {Promise<import("../response.js").Page>}
 */
exports.confirmPage = async function confirmPage(visit, action, { waits, skipped, back, problem }) {
  const { queue, fields } = visit;
  const backLink = html`<a class="button" href="${back}">Go back</a>`;
  const plan = waits.length > 0 || action.ids === "none" ? await action.plan(visit, waits) : undefined;
  if (!plan?.count) {
    const isUnselected = action.ids !== "none" && waits.length + skipped === 0;
    const why = isUnselected
      ? "Select at least one wait first."
      : "This no longer applies. Someone else may have come first.";
    const body = html`<section class="card">
      <h1>There is nothing to do</h1>
      <p>${why}</p>
      <div class="row">${backLink}</div>
    </section>`;
    return { title: "There is nothing to do", body, isNarrow: true };
  }
  const items = waits.map(
    (wait) =>
      html`<li class="row spread">
        <div>${waitLink(queue.name, wait, 60)}</div>
        <div>${text(sessionOf(wait) ?? "", 60)} ${statusBadge(wait)}</div>
      </li>`,
  );
  const body = html`<form class="card" method="post">
    <h1>${plan.question}</h1>
    ${problem && notice("bad", html`Nothing changed. ${problem}`)}
    <p>${plan.effect}</p>
    ${(await queue.health()).paused && PAUSED}
    ${skipped > 0 && notice("warn", `It leaves out ${some(skipped, "selected wait")}, to which it does not apply.`)}
    ${
      items.length > 0 &&
      html`<ul class="items">
        ${items}
      </ul>`
    }
    ${["queue", "action", "status"].map((name) => hidden(name, fields.get(name) ?? undefined))}
    ${waits.map(({ id }) => hidden("id", id))}${hidden("asked", plan.asked ?? (await lastChange(queue, waits)))}${plan.inputs}
    <label>
      Reason ${!action.reasonHint && html`<span class="soft">(optional)</span>`}
      <input
        type="text"
        name="reason"
        value="${problem && fields.get("reason")}"
        maxlength="${MOST_NAME_BYTES}"
        autocomplete="off"
        ${action.reasonHint && "required"}
      />
      <small>${action.reasonHint}</small>
    </label>
    <div class="row">
      <button class="solid ${action.isGrave ? "bad" : "primary"}">${action.verb}</button>${backLink}
    </div>
  </form>`;
  return { title: plan.question, body, isNarrow: true, status: problem ? 400 : 200 };
};
