// Changes an undecided wait's deadline or approvers.
"use strict";

const { isUndecided } = require("../../condition.js");
const { html, visible } = require("../../html.js");
const { DAY, MINUTE, date } = require("../../locale.js");
const { deadlineInputs, readDeadline } = require("../deadline.js");
const { badInput, demandSameStep, stepInputs } = require("./confirmed.js");

/**
 * @import { BriefWait } from "../../../waits/index.js"
 * @import { Action } from "../actions.js"
 */

/** The people who are named in a step that is not met, and have not approved it. @param {BriefWait} wait */
function reassignable({ approval }) {
  const names = (approval?.steps.slice(approval.step ?? Infinity) ?? []).flatMap(({ people, escalate, approvedBy }) =>
    [...people, ...(escalate?.people ?? [])].filter((name) => !approvedBy.some(({ by }) => by === name)),
  );
  return [...new Set(names)];
}

/** @type {Action} */
const reschedule = {
  right: "canSteer",
  label: "Move deadline",
  verb: "Move the deadline",
  done: "Moved the deadline of",
  event: "rescheduled",
  ids: "one",
  appliesTo: isUndecided,
  plan: ({ fields, timeZone }, [wait]) => ({
    count: 1,
    question: "Move the deadline of 1 wait?",
    effect: html`It is now ${date(wait.deadline)}. The wait keeps what it has heard.`,
    inputs: [stepInputs([wait]), deadlineInputs(fields, wait.deadline, timeZone)],
  }),
  async run(visit, waits, note) {
    demandSameStep(visit, waits.filter(isUndecided));
    const deadline = readDeadline(visit.fields);
    if (deadline === undefined)
      throw badInput("Give a date, a time that exists on it, and a zone such as America/Sao_Paulo.");
    if (deadline < Date.now() + MINUTE || deadline > Date.now() + 3650 * DAY)
      throw badInput("The deadline must be from a minute to ten years away.");
    return Number(await visit.queue.reschedule(waits[0].id, { deadline: new Date(deadline) }, note));
  },
};

/** @type {Action} */
const reassign = {
  right: "canReassign",
  label: "Reassign",
  verb: "Reassign",
  done: "Reassigned",
  event: "reassigned",
  ids: "one",
  appliesTo: (wait) => isUndecided(wait) && reassignable(wait).length > 0,
  plan: ({ fields }, [wait]) => ({
    count: 1,
    question: "Reassign 1 wait?",
    effect: "Another person takes an approver's place, in each step that the approver has not approved.",
    inputs: html`<label
        >Approver
        <select name="from">
          ${reassignable(wait).map((name) => html`<option value="${name}" ${name === fields.get("from") && "selected"}>${name}</option>`)}
        </select></label
      >
      <label>New approver <input type="text" name="to" value="${fields.get("to")}" required /></label>`,
  }),
  async run({ queue, fields, user }, [wait], { reason }) {
    const [shown, to] = [fields.get("from") ?? "", fields.get("to")?.trim() ?? ""];
    const from = reassignable(wait).find((name) => visible(name) === shown) ?? shown;
    if (!to || from === to) throw badInput("Name another person.");
    return Number(await queue.reassign(wait.id, { from, to, by: user.by, reason }));
  },
};

module.exports = { reassign, reschedule };
