// Cancels waits, or interrupts one whose handler is running.
"use strict";

const { some } = require("../words.js");
const { changeEach, demandSameStep, stepInputs } = require("./confirmed.js");

/**
 * @import { BriefWait } from "../../../waits/index.js"
 * @import { Action } from "../actions.js"
 */

/** @param {BriefWait} wait */
const canCancel = ({ status }) => status === "waiting" || status === "ready" || status === "dead";

/** @type {Action} */
const cancel = {
  right: "canSteer",
  label: "Cancel",
  verb: "Yes, cancel",
  done: "Cancelled",
  event: "cancelled",
  ids: "many",
  isGrave: true,
  reasonHint: "It goes into the history.",
  appliesTo: canCancel,
  plan: (_, waits) => ({
    count: waits.length,
    question: `Cancel ${some(waits.length, "wait")}?`,
    inputs: stepInputs(waits),
    effect: "A cancelled wait hears no signal, and its handler does not run again. It cannot be undone.",
  }),
  async run(visit, waits, note) {
    demandSameStep(visit, waits.filter(canCancel));
    return changeEach(visit, waits, "cancelled", note, (id) => visit.queue.cancel(id, note));
  },
};

/** @type {Action} */
const interrupt = {
  right: "canSteer",
  label: "Interrupt",
  verb: "Yes, interrupt",
  done: "Interrupted",
  event: "interrupted",
  ids: "one",
  isGrave: true,
  reasonHint: "It goes into the history.",
  appliesTo: ({ status, interrupted }) => status === "running" && !interrupted,
  plan: () => ({
    count: 1,
    question: "Interrupt 1 wait?",
    effect:
      "Its handler is told to stop, and may have had effects. If it finishes all the same, the wait is done, and otherwise cancelled. It cannot be undone.",
  }),
  // The status is checked first, because `cancel` would also take a wait whose handler has deferred since the
  // question.
  run: async ({ queue }, [{ id, status }], note) =>
    Number(status === "running" && (await queue.cancel(id, { ...note, interrupt: true }))),
};

module.exports = { cancel, interrupt };
