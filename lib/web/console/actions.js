// Each thing that can be done to waits: its right, its words, and the calls that do it.
"use strict";

const { addressesOf, canHear, conditionOf, includes, isUndecided } = require("../condition.js");
const { clip, hidden, html, text } = require("../html.js");
const { Refusal } = require("../response.js");
const { DAY, HOUR, MINUTE, some, time } = require("../words.js");
const { findChangedNumber } = require("./json-numbers.js");
const { sessionOf } = require("./summary.js");

/**
 * @import { BriefWait, BriefWaitPage, ChangeOptions, HistoryEvent, Wait } from "../../waits/index.js"
 * @import { Visit } from "./handler.js"
 * @typedef {object} Plan What a person is asked to confirm.
 * @property {number} count How many waits it would reach.
 * @property {string} question
 * @property {unknown} effect
 * @property {unknown} [inputs]
 * @typedef {object} Action
 * @property {"canSteer" | "canSignal" | "canErase"} right
 * @property {string} [label] Its button on a wait's page.
 * @property {string} verb Its button on the confirmation.
 * @property {string} done How its outcome begins.
 * @property {HistoryEvent} event
 * @property {"none" | "one" | "many"} ids
 * @property {boolean} [isGrave] It ends or deletes something.
 * @property {string} [reasonHint] With it, a reason is required.
 * @property {(wait: BriefWait) => boolean} appliesTo
 * @property {(visit: Visit, waits: Wait[]) => Plan | Promise<Plan>} plan It gets the waits that it applies to.
 * @property {(visit: Visit, waits: Wait[], note: ChangeOptions) => Promise<number>} run Gives how many changed.
 */

/** @type {Record<string, number>} */
const UNIT_MS = { minutes: MINUTE, hours: HOUR, days: DAY };
const BATCH = 100;
const ERASURE = "All that users wrote is deleted, and what is still open is cancelled. It cannot be undone.";
const ERASURE_HINT = "It outlasts the erasure, so put no personal data in it.";
const RETRY = "The handler runs again, with fresh attempts. What it does cannot be undone from here.";

/** @param {Promise<boolean>[]} changes */
const countChanged = async (changes) => (await Promise.all(changes)).filter(Boolean).length;

/** @param {string} advice */
const badInput = (advice) => new Refusal(400, "This cannot be done", advice);

/**
 * The address that the form chose. The form names it by its index, which may mean another address in another cycle. So
 * if the wait has deferred since the form was shown, there is none.
 * @param {Visit} visit
 * @param {Wait} wait
 */
async function chosenAddress({ user, fields }, wait) {
  if (fields.get("cycle") !== `${wait.cycle}`) return undefined;
  const address = addressesOf(wait).find((_, at) => `${at}` === fields.get("address"));
  if (address && !(await user.canSend(wait, address))) {
    throw new Refusal(403, "You may not send this signal", "Nothing changed.");
  }
  return address;
}

/** @param {Visit["queue"]} queue @param {string} id */
const lastChange = async (queue, id) => (await queue.history(id))?.at(-1)?.at;

/** @param {Visit["queue"]} queue @param {string} sessionId */
async function countSession(queue, sessionId) {
  const ids = new Set();
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {BriefWaitPage} */
    const page = await queue.page({ sessionId, limit: BATCH, cursor, brief: true });
    for (const { id } of page.waits) ids.add(id);
    cursor = page.cursor;
  } while (cursor);
  return ids.size;
}

/** @param {string} json */
function parseObject(json) {
  try {
    const data = JSON.parse(json);
    if (data !== null && typeof data === "object" && !Array.isArray(data)) return data;
  } catch {
    // Text that is no JSON gets the same advice as JSON that is no object.
  }
  throw badInput('The data must be a JSON object, such as {"amount": 1200}.');
}

/** @param {string} typed */
function readData(typed) {
  const json = typed.trim() || "{}";
  const [data, changed] = [parseObject(json), findChangedNumber(json)];
  if (changed) throw badInput(`The number at ${clip(changed, 200)} cannot be sent exactly. Put it in quotes.`);
  if ("comment" in data) throw badInput("The data's comment is the reason, so write it there.");
  return data;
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

/** @param {BriefWait} wait */
const canCancel = ({ status }) => status === "waiting" || status === "ready" || status === "dead";

/** @type {Record<string, Action>} */
const ACTIONS = {
  retry: {
    right: "canSteer",
    label: "Retry",
    verb: "Retry",
    done: "Retried",
    event: "retried",
    ids: "many",
    appliesTo: ({ status }) => status === "dead",
    plan: (_, { length }) => ({ count: length, question: `Retry ${some(length, "wait")}?`, effect: RETRY }),
    run: ({ queue }, waits, note) => countChanged(waits.map(({ id }) => queue.retry(id, note))),
  },

  // The listing of dead waits begins when the person is asked to confirm, and leaves out those that die later. So only
  // the waits that the question counted are retried.
  "retry-all": {
    right: "canSteer",
    verb: "Retry all",
    done: "Retried",
    event: "retried",
    ids: "none",
    appliesTo: () => false,
    async plan({ queue }) {
      const { waits, cursor } = await queue.page({ status: "dead", limit: 1, brief: true });
      const [{ dead }, died] = [await queue.stats(), waits[0] && (await lastChange(queue, waits[0].id))];
      const inputs = [hidden("first", waits[0]?.id), hidden("died", died), hidden("cursor", cursor ?? undefined)];
      return { count: dead, question: `Retry ${some(dead, "dead wait")}?`, effect: RETRY, inputs };
    },
    async run({ queue, fields }, _, note) {
      /** @param {string | null} cursor */
      const pageAt = async (cursor) =>
        cursor ? queue.page({ status: "dead", limit: BATCH, cursor, brief: true }) : undefined;
      let [page, retried] = [await pageAt(fields.get("cursor")), 0];
      // The cursor begins after the first wait, so whether that has died again is checked apart.
      const first = fields.get("first");
      const isSameDeath = first && (await lastChange(queue, first)) === fields.get("died");
      try {
        if (isSameDeath) retried += Number(await queue.retry(first, note));
        for (; page; page = await pageAt(page.cursor)) {
          retried += await countChanged(page.waits.map(({ id }) => queue.retry(id, note)));
        }
        return retried;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const advice = `It retried ${some(retried, "wait")}, and perhaps some more, before Redis failed. Retry the rest in a moment.`;
        throw new Refusal(503, "This was cut short", advice, { cause: error.cause });
      }
    },
  },

  reschedule: {
    right: "canSteer",
    label: "Move deadline",
    verb: "Move the deadline",
    done: "Moved the deadline of",
    event: "rescheduled",
    ids: "one",
    appliesTo: isUndecided,
    plan: (_, [wait]) => ({
      count: 1,
      question: "Move the deadline of 1 wait?",
      effect: html`It is now ${time(wait.deadline)}. The wait keeps what it has heard.`,
      inputs: html`${stepInputs([wait])}
        <div class="row">
          <label for="amount">New deadline in</label>
          <input type="number" id="amount" name="amount" min="0" step="any" required />
          <select name="unit" aria-label="Unit">
            ${Object.keys(UNIT_MS).map((unit) => html`<option ${unit === "hours" && "selected"}>${unit}</option>`)}
          </select>
        </div>`,
    }),
    async run(visit, waits, note) {
      const [{ queue, fields }, [{ id }]] = [visit, waits];
      demandSameStep(visit, waits.filter(isUndecided));
      const timeoutMs = Number(fields.get("amount")) * UNIT_MS[fields.get("unit") ?? ""];
      if (!(timeoutMs >= MINUTE && timeoutMs <= 3650 * DAY))
        throw badInput("The deadline must be from a minute to ten years away.");
      return Number(await queue.reschedule(id, { timeoutMs }, note));
    },
  },

  signal: {
    right: "canSignal",
    verb: "Send the signal",
    done: "Sent the signal to",
    event: "heard",
    ids: "one",
    reasonHint: "The handler gets it as the data's comment.",
    appliesTo: isUndecided,
    async plan(visit, [wait]) {
      const address = await chosenAddress(visit, wait);
      if (!address || !canHear(wait, address)) return { count: 0, question: "", effect: "" };
      const { need, heard, unless } = conditionOf(wait);
      const left = need - heard.length - 1;
      const vote = left > 0 ? `The wait then needs ${left} more` : "That decides the wait, and its handler runs";
      return {
        count: 1,
        question: "Send a signal to 1 wait?",
        effect: html`This sends <b>${text(address.signal)}</b> for <b>${text(address.correlationId)}</b> in your name.
          ${includes(unless, address) ? "That vetoes the wait" : vote}. It cannot be undone.`,
        inputs: html`${["cycle", "address"].map((name) => hidden(name, visit.fields.get(name)))}
          <label
            >Data <span class="soft">(optional, a JSON object)</span
            ><textarea name="data" rows="3" spellcheck="false">${visit.isPost && visit.fields.get("data")}</textarea>
          </label>`,
      };
    },
    async run(visit, [wait], { by, reason }) {
      const address = await chosenAddress(visit, wait);
      if (!address) return 0;
      const data = { ...readData(visit.fields.get("data") ?? ""), comment: reason };
      return (await visit.queue.signal({ ...address, waitId: wait.id, by, data })).released;
    },
  },

  cancel: {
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
      return countChanged(waits.map(({ id }) => visit.queue.cancel(id, note)));
    },
  },

  interrupt: {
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
  },

  erase: {
    right: "canErase",
    label: "Erase",
    verb: "Yes, erase",
    done: "Erased",
    event: "erased",
    ids: "one",
    isGrave: true,
    reasonHint: ERASURE_HINT,
    appliesTo: ({ erased }) => !erased,
    plan: () => ({ count: 1, question: "Erase 1 wait?", effect: ERASURE }),
    run: async ({ queue }, [{ id }], note) => (await queue.erase({ id }, note)).erased,
  },

  // The session is named by one of its waits, since a browser would change its line ends and controls in a form.
  "erase-session": {
    right: "canErase",
    label: "Erase session",
    verb: "Yes, erase the session",
    done: "Erased",
    event: "erased",
    ids: "one",
    isGrave: true,
    reasonHint: ERASURE_HINT,
    appliesTo: (wait) => Boolean(sessionOf(wait)),
    async plan({ queue }, [wait]) {
      const sessionId = sessionOf(wait) ?? "";
      const count = await countSession(queue, sessionId);
      return {
        count,
        question: `Erase ${some(count, "wait")}?`,
        effect: html`That is every wait of the session <b>${text(sessionId)}</b> in this queue. ${ERASURE}`,
        inputs: hidden("count", count),
      };
    },
    async run({ queue, fields }, [wait], note) {
      const sessionId = sessionOf(wait);
      if (!sessionId) return 0;
      const isCovered = (await countSession(queue, sessionId)) <= Number(fields.get("count"));
      if (!isCovered) throw badInput("The session has more waits than when you were asked.");
      return (await queue.erase({ sessionId }, note)).erased;
    },
  },
};

module.exports = { ACTIONS, badInput };
