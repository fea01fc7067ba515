// Keeps an action to the waits as they were when the person was asked to confirm it.
"use strict";

const { hidden } = require("../../html.js");
const { Refusal } = require("../../response.js");
const { some } = require("../words.js");

/**
 * @import { ChangeOptions, HistoryEvent, Wait } from "../../../waits/index.js"
 * @import { Visit } from "../handler.js"
 */

const BATCH = 100;

/** @param {string} advice */
const badInput = (advice) => new Refusal(400, "This cannot be done", advice);

/** The times of the waits' entries, oldest first. @param {Visit["queue"]} queue @param {{ id: string }[]} waits @param {HistoryEvent} [event] */
async function timesOf(queue, waits, event) {
  const entries = (await Promise.all(waits.map(({ id }) => queue.history(id)))).flatMap((history) => history ?? []);
  return entries.flatMap((entry) => (event && entry.event !== event ? [] : entry.at)).sort();
}

/** By Redis's clock. @param {Visit["queue"]} queue @param {{ id: string }[]} waits */
const lastChange = async (queue, waits) => (await timesOf(queue, waits)).at(-1);

/**
 * Gives how many of the waits this confirmation has changed. After a double click the browser shows the second answer,
 * so what the first click changed counts too.
 * @param {Visit} visit @param {{ id: string }[]} waits @param {HistoryEvent} event @param {ChangeOptions} note
 * @param {(id: string) => Promise<boolean>} change
 */
async function changeEach({ queue, fields }, waits, event, { by, reason }, change) {
  const asked = fields.get("asked");
  /** @param {string} id */
  const since = async (id) => (asked && (await queue.history(id))?.filter(({ at }) => at > asked)) || [];
  const changes = waits.map(async ({ id }) => {
    // A wait that has died again since the question is not the one that was asked about.
    const isCovered = event !== "retried" || !(await since(id)).some((entry) => entry.event === "retried");
    return (
      (isCovered && (await change(id))) ||
      (await since(id)).some((it) => it.event === event && it.by === by && it.reason === reason)
    );
  });
  return (await Promise.all(changes)).filter(Boolean).length;
}

/** A wait's step is its cycle and attempt, so it changes whenever a handler runs. @param {Wait} wait */
const stepOf = ({ cycle, attempt }) => `${cycle}.${attempt}`;

/** @param {Wait[]} waits */
const stepInputs = (waits) => waits.map((wait) => hidden(`step_${wait.id}`, stepOf(wait)));

/**
 * Refuses the action if a handler has run for one of the waits since the person was asked to confirm.
 * @param {Visit} visit
 * @param {Wait[]} waits
 */
function demandSameStep({ fields }, waits) {
  const moved = waits.filter((wait) => (fields.get(`step_${wait.id}`) ?? stepOf(wait)) !== stepOf(wait));
  if (moved.length === 0) return;
  throw badInput(
    `The handler has run for ${some(moved.length, "wait")} that moved on after you were asked. Look again before you confirm.`,
  );
}

module.exports = { BATCH, badInput, changeEach, demandSameStep, lastChange, stepInputs, timesOf };
