// Each thing that can be done to waits: its right, its words, and the calls that do it.
"use strict";

const { addressesOf, canHear, conditionOf, includes, isUndecided } = require("../condition.js");
const { clip, hidden, html, text, visible } = require("../html.js");
const { findChangedNumber } = require("../json-numbers.js");
const { DAY, MINUTE, date, time } = require("../locale.js");
const { Refusal } = require("../response.js");
const { deadlineInputs, readDeadline } = require("./deadline.js");
const { sessionOf } = require("./summary.js");
const { some } = require("./words.js");

/**
 * @import { BriefWait, BriefWaitPage, ChangeOptions, HistoryEvent, Wait } from "../../waits/index.js"
 * @import { Visit } from "./handler.js"
 * @typedef {object} Plan What a person is asked to confirm.
 * @property {number} count How many waits it would reach.
 * @property {string} question
 * @property {unknown} effect
 * @property {unknown} [inputs]
 * @property {string} [asked] The last change that the question covers, if that is not one of its waits'.
 * @typedef {object} Action
 * @property {"canSteer" | "canSignal" | "canErase" | "canReassign"} right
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

const BATCH = 100;
/** How many ids the form of "Retry all" carries. */
const MOST_NAMED = 500;
const ERASURE = "All that users wrote is deleted, and what is still open is cancelled. It cannot be undone.";
const ERASURE_HINT = "It outlasts the erasure, so put no personal data in it.";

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

/** @param {Visit["queue"]} queue @param {{ id: string }[]} waits */
async function retryEffect(queue, waits) {
  const [first] = await timesOf(queue, waits, "started");
  return html`The handler runs again, with fresh attempts. What it does cannot be undone from here.
  ${first && html`It first ran <b>${time(first)}</b>. Providers forget an idempotency key after about a day: after that, check first that nothing was paid.`}`;
}

/** @param {Visit} visit @param {string} sessionId */
async function surveySession({ queues }, sessionId) {
  const parks = new Map();
  for (const queue of queues) {
    /** @type {string | null} */
    let cursor = null;
    do {
      /** @type {BriefWaitPage} */
      const page = await queue.page({ sessionId, limit: BATCH, cursor, brief: true });
      for (const { id, parkedAt } of page.waits) parks.set(`${queue.name} ${id}`, parkedAt);
      cursor = page.cursor;
    } while (cursor);
  }
  return { count: parks.size, asked: [...parks.values()].sort().at(-1) ?? "" };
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

/** The people who are named in a step that is not met, and have not approved it. @param {BriefWait} wait */
function reassignable({ approval }) {
  const names = (approval?.steps.slice(approval.step ?? Infinity) ?? []).flatMap(({ people, escalate, approvedBy }) =>
    [...people, ...(escalate?.people ?? [])].filter((name) => !approvedBy.some(({ by }) => by === name)),
  );
  return [...new Set(names)];
}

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
    plan: async ({ queue }, waits) => ({
      count: waits.length,
      question: `Retry ${some(waits.length, "wait")}?`,
      effect: await retryEffect(queue, waits),
    }),
    run: (visit, waits, note) => changeEach(visit, waits, "retried", note, (id) => visit.queue.retry(id, note)),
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
      const retry = (waits) => changeEach(visit, waits, "retried", note, (id) => queue.retry(id, note));
      const named = (fields.get("first")?.match(/.{32}/g) ?? []).map((id) => ({ id }));
      let [page, retried] = [await pageAt(fields.get("cursor")), 0];
      try {
        while (named.length > 0) retried += await retry(named.splice(0, BATCH));
        for (; page; page = await pageAt(page.cursor)) retried += await retry(page.waits);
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
  },

  reassign: {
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
      const vote = left > 0 ? `The wait then needs ${left} more` : "That decides the wait";
      return {
        count: 1,
        question: "Send a signal to 1 wait?",
        effect: html`This sends <b>${text(address.signal)}</b> for <b>${text(address.correlationId)}</b> in your name.
          ${includes(unless, address) ? "That vetoes the wait" : vote}. It cannot be undone.`,
        inputs: html`${["cycle", "address"].map((name) => hidden(name, visit.fields.get(name)))}
          <label
            >Data <span class="soft">(optional, a JSON object)</span
            ><textarea name="data" rows="3" spellcheck="false">${visit.fields.get("data")}</textarea>
          </label>`,
      };
    },
    async run(visit, [wait], { by, reason }) {
      const address = await chosenAddress(visit, wait);
      if (!address) return 0;
      const data = { ...readData(visit.fields.get("data") ?? ""), comment: reason };
      const { on } = conditionOf(wait);
      const sent = await visit.queue.signal({
        ...address,
        waitId: wait.id,
        by,
        data,
        onceAmong: includes(on, address) ? on : [],
      });
      const now = sent.duplicate && (await visit.queue.get(wait.id));
      if (now && canHear(now, address))
        throw badInput(
          "You have already sent one of the signals that this wait needs. Someone else must send the next.",
        );
      return sent.released;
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
      return changeEach(visit, waits, "cancelled", note, (id) => visit.queue.cancel(id, note));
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

  // The form has the session in hex, since a browser would change its line ends and controls.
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
    async plan(visit, [wait]) {
      const sessionId = sessionOf(wait) ?? "";
      const { count, asked } = await surveySession(visit, sessionId);
      return {
        count,
        asked,
        question: `Erase ${some(count, "wait")}?`,
        effect: html`That is every wait of the session <b>${text(sessionId)}</b>, in every queue:
          ${visit.queues.map(({ name }) => name).join(", ")}. ${ERASURE}`,
        inputs: [hidden("count", count), hidden("session", Buffer.from(sessionId, "utf16le").toString("hex"))],
      };
    },
    async run(visit, [wait], note) {
      const [{ queues, fields }, count] = [visit, Number(visit.fields.get("count"))];
      const sessionId = sessionOf(wait) ?? Buffer.from(fields.get("session") ?? "", "hex").toString("utf16le");
      if (!sessionId) return 0;
      const now = await surveySession(visit, sessionId);
      if (!(now.count <= count) || now.asked > (fields.get("asked") ?? now.asked))
        throw badInput("The session has more waits than when you were asked.");
      for (const queue of queues) await queue.erase({ sessionId }, note);
      // They are all erased now, even if an earlier click erased some.
      return count;
    },
  },
};

module.exports = { ACTIONS, MOST_NAMED, badInput, lastChange };
