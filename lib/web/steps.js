// An approval's steps and answers, as approvers and the console see them.
"use strict";

const { html, text } = require("./html.js");
const { date, say } = require("./locale.js");

/** @import { Answer, Approval } from "../waits/index.js" */

const MOST_NAMES = 8;

/** @param {Required<import("../waits/index.js").Approvers>} approvers */
function namesOf({ people, groups }) {
  const names = [
    ...groups.map((group) => say("group", { group: text(group, 60) })),
    ...people.map((name) => text(name, 60)),
  ];
  const rest = names.length > MOST_NAMES && `, +${names.length - MOST_NAMES}`;
  return [names.slice(0, MOST_NAMES).map((name, at) => [at > 0 && ", ", name]), rest];
}

/** @param {Approval} approval @param {boolean} hasComments */
exports.stepList = function stepList({ steps, step: current, rejectedBy }, hasComments) {
  /** @param {"approvedBy" | "rejectedBy"} verb @param {Answer} answer */
  const item = (verb, { by, at, comment }) =>
    html`<li class="${verb === "approvedBy" ? "good" : "bad"}">
      <b>${say(verb, { by: text(by) })}</b> <small>${date(at)}</small>
      ${hasComments && comment && html`<p>“${text(comment)}”</p>`}
    </li>`;
  const reached = steps.findIndex(({ approvedBy, need }) => approvedBy.length < need);
  const items = steps.map(({ people, groups, need, escalate, approvedBy }, at) => {
    const answers = [
      ...approvedBy.map((it) => item("approvedBy", it)),
      at === reached && rejectedBy && item("rejectedBy", rejectedBy),
    ];
    return html`<li ${at === current && html`aria-current="step"`}>
      <div class="row spread">
        <b>${say("step", { number: at + 1 })}</b>
        <span class="badge ${approvedBy.length >= need ? "good" : at === current && "waiting"}"
          >${say("progress", { count: approvedBy.length, need })}</span
        >
      </div>
      <small>${namesOf({ people, groups })}${escalate && ["; ", say("escalates", { names: namesOf(escalate) })]}</small>
      ${
        answers.some(Boolean) &&
        html`<ol class="timeline">
          ${answers}
        </ol>`
      }
    </li>`;
  });
  return html`<ol class="items steps">
    ${items}
  </ol>`;
};
