// Retries dead waits: those chosen, or all.
"use strict";

const { hidden, html } = require("../../html.js");
const { time } = require("../../locale.js");
const { Refusal } = require("../../response.js");
const { some } = require("../words.js");
const { BATCH, changeEach, lastChange, timesOf } = require("./confirmed.js");

/**
 * @import { Action } from "../actions.js"
 * @import { Visit } from "../handler.js"
 */

/** How many ids the form of "Retry all" carries. */
const MOST_NAMED = 500;

/** @param {Visit["queue"]} queue @param {{ id: string }[]} waits */
async function retryEffect(queue, waits) {
  const [first] = await timesOf(queue, waits, "started");
  return html`The handler runs again, with fresh attempts. What it does cannot be undone from here.
  ${first && html`It first ran <b>${time(first)}</b>. Providers forget an idempotency key after about a day: after that, check first that nothing was paid.`}`;
}

/** @type {Action} */
const retry = {
  right: "canSteer",
  label: "Retry",
  verb: "Retry",
  done: "Retried",
  event: "retried",
  ids: "many",
  appliesTo: ({ status }) => status === "dead",
  plan: async ({ queue }, waits) => ({
    count: waits.length,
    question: `Retry ${some(waits.length, "wait")}?`,
    effect: await retryEffect(queue, waits),
  }),
  run: (visit, waits, note) => changeEach(visit, waits, "retried", note, (id) => visit.queue.retry(id, note)),
};

// The listing of dead waits begins when the person is asked to confirm, and leaves out those that die later. So only
// the waits that the question counted are retried.
/** @type {Action} */
const retryAll = {
  right: "canSteer",
  verb: "Retry all",
  done: "Retried",
  event: "retried",
  ids: "none",
  appliesTo: () => false,
  async plan({ queue }) {
    const { waits, cursor } = await queue.page({ status: "dead", limit: MOST_NAMED, brief: true });
    const [{ dead }, asked] = [await queue.stats(), await lastChange(queue, waits.slice(0, 1))];
    const inputs = [hidden("first", waits.map(({ id }) => id).join("")), hidden("cursor", cursor ?? undefined)];
    return {
      count: dead,
      question: `Retry ${some(dead, "dead wait")}?`,
      effect: await retryEffect(queue, waits),
      inputs,
      asked,
    };
  },
  async run(visit, _, note) {
    const { queue, fields } = visit;
    /** @param {string | null} cursor */
    const pageAt = async (cursor) =>
      cursor ? queue.page({ status: "dead", limit: BATCH, cursor, brief: true }) : undefined;
    /** @param {{ id: string }[]} waits */
    const retryEach = (waits) => changeEach(visit, waits, "retried", note, (id) => queue.retry(id, note));
    const named = (fields.get("first")?.match(/.{32}/g) ?? []).map((id) => ({ id }));
    let [page, retried] = [await pageAt(fields.get("cursor")), 0];
    try {
      while (named.length > 0) retried += await retryEach(named.splice(0, BATCH));
      for (; page; page = await pageAt(page.cursor)) retried += await retryEach(page.waits);
      return retried;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const advice = `It retried ${some(retried, "wait")}, and perhaps some more, before Redis failed. Retry the rest in a moment.`;
      throw new Refusal(503, "This was cut short", advice, { cause: error.cause });
    }
  },
};

module.exports = { MOST_NAMED, retry, retryAll };
