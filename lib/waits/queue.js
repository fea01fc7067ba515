// A queue's calls: each reads its arguments, and sends a request that `src/waits/request.rs` takes.
"use strict";

const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { reportLimit } = require("../events/resource-limit.js");
const { channels, trace } = require("../events/tracing.js");
const { answer, reassign } = require("./approvals.js");
const argument = require("./arguments.js");
const { CONDITION_FIELDS, readAddresses, readCondition } = require("./condition.js");
const { erase } = require("./erase.js");
const { feed } = require("./feed.js");
const { list, page } = require("./listing.js");
const { openQueue } = require("./open.js");
const { Outcomes } = require("./outcomes.js");
const { toHistoryEntry, toWait } = require("./results.js");
const { Worker } = require("./worker.js");

/**
 * @import * as api from "./index.js"
 * @import { OpenQueue } from "./open.js"
 */

const PARK_FIELDS = new Set(["envelope", "meta", ...CONDITION_FIELDS]);
const SIGNAL_FIELDS = new Set(["signal", "correlationId", "data", "retainMs", "by", "waitId", "onceAmong"]);
const EXPIRY_FIELDS = new Set(["timeoutMs", "deadline"]);
const NOTE_FIELDS = new Set(["by", "reason"]);
const CANCEL_FIELDS = new Set([...NOTE_FIELDS, "interrupt"]);

/** @param {api.ParkResult} result */
const summarizePark = (result) =>
  result.parked ? { outcome: result.duplicate ? "duplicate" : "parked", id: result.id } : { outcome: result.reason };

/** @param {api.SignalResult} result */
const summarizeSignal = ({ duplicate, released }) => ({ outcome: duplicate ? "duplicate" : "delivered", released });

/** @param {OpenQueue} queue @param {any} args */
async function park({ name, link, groupsOf }, args) {
  read.refuseUnknown("park", read.readObject("args", args), PARK_FIELDS);
  const [condition, envelope] = [
    readCondition(args, groupsOf !== undefined),
    read.readObject("envelope", args.envelope),
  ];
  const texts = [argument.readJson("envelope", envelope)];
  if (args.meta !== undefined) texts.push(argument.readJson("meta", args.meta));
  const sessionId = read.refuseEmpty("envelope.actor.sessionId", envelope.actor?.sessionId);

  async function send() {
    const result = await link.call({ park: condition }, texts);
    if (result.parked) return result;
    const { conflict, id, status } = result;
    if (conflict) throw Object.assign(codedError("ERR_KEY_CONFLICT", conflict), { id, status });
    const { limit, observed } = result;
    // A failing listener changes nothing.
    await reportLimit({ resource: "defer_quota", subject: String(sessionId), limit, observed }).catch(() => {});
    return result;
  }
  if (channels.parkWait.hasSubscribers === false) return await send();
  const event = {
    queue: name,
    sessionId,
    intentHash: envelope.intentHash,
    ...(condition.address ?? condition.on?.[0]),
  };
  return await trace(channels.parkWait, event, send, summarizePark);
}

/** @param {OpenQueue} queue @param {any} args */
async function signal({ name, link }, args) {
  read.refuseUnknown("signal", read.readObject("args", args), SIGNAL_FIELDS);
  const address = argument.readAddress(args);
  // A `waitId` with no value must not pass for none: the signal would go to every wait on its address.
  const waitId = "waitId" in args ? argument.readFilledName("waitId", args.waitId) : undefined;
  const retainMs = read.optional(argument.readNumber, "retainMs", args.retainMs);
  if (waitId && retainMs) {
    throw codedError("ERR_INVALID_ARG_VALUE", "retainMs does not go with waitId: such a signal is never remembered");
  }
  const { by } = argument.readNote({ by: args.by });
  const onceAmong = read.optional(readAddresses, "onceAmong", args.onceAmong);
  if (onceAmong && !(waitId && by)) throw codedError("ERR_INVALID_ARG_VALUE", "onceAmong needs waitId and by");
  const texts = args.data === undefined ? [] : [argument.readJson("data", args.data)];

  const send = () => link.call({ signal: { address, retainMs, waitId, by, onceAmong } }, texts);
  if (channels.signal.hasSubscribers === false) return await send();
  return await trace(channels.signal, { queue: name, ...address, ...(waitId && { waitId }) }, send, summarizeSignal);
}

/** @param {OpenQueue} queue @param {any} handler @param {any} options */
async function drain(queue, handler, options) {
  const abortSignal = read.optional(read.readAbortSignal, "abortSignal", options?.abortSignal);
  const total = { handled: 0, failed: 0 };
  // `onNotice` may make a wait due after the worker has found none, and a handler may make a notice due.
  for (let isBusy = true; isBusy;) {
    const worker = new Worker(queue, handler, options, true);
    const close = () => worker.stop();
    if (abortSignal?.aborted) close();
    abortSignal?.addEventListener("abort", close);
    const { handled, failed, noticed } = await worker.ended.finally(() =>
      abortSignal?.removeEventListener("abort", close),
    );
    total.handled += handled;
    total.failed += failed;
    isBusy = noticed > 0 && !abortSignal?.aborted;
  }
  return total;
}

/** @param {api.WaitsOptions} options @returns {any} */
exports.createWaits = function createWaits(options) {
  const queue = openQueue(options);
  const readId = (/** @type {unknown} */ id) => argument.readName("id", id);
  const { link } = queue;
  /** @param {string} id @param {object} command A `Command` of `src/waits/rules.rs`. @param {object} note */
  const steer = (id, command, note) => link.call({ steer: { id: readId(id), command, note: argument.readNote(note) } });

  /** `pause({ sessionId })` must not pass for a pause of one session. @param {string} call @param {object} request */
  const ofWholeQueue =
    (call, request) =>
    async (/** @type {unknown} */ given = undefined) => {
      const hasFields = typeof given === "object" && Object.keys(given ?? {}).length > 0;
      if (hasFields) throw codedError("ERR_INVALID_ARG_VALUE", `${call} is for the whole queue, and takes no options`);
      return await link.call(request);
    };

  /** @param {string} id */
  async function get(id) {
    const wait = await link.call({ get: { id: readId(id) } });
    return wait && toWait(wait);
  }
  const outcomes = new Outcomes(queue, get);

  /** @type {api.WaitQueue} */
  const waits = {
    name: queue.name,
    park: (args) => park(queue, args),
    signal: (args) => signal(queue, args),
    approve: (id, args) => answer(queue, "approve", id, args),
    reject: (id, args) => answer(queue, "reject", id, args),
    reassign: (id, args) => reassign(queue, id, args),
    drain: (handler, drainOptions) => drain(queue, handler, drainOptions),
    get,
    list: (filter) => list(queue, filter),
    page: (args) => page(queue, args),
    feed: (args) => feed(queue, args),
    outcome: (id, outcomeOptions) => outcomes.await(id, outcomeOptions),
    erase: (filter, eraseOptions) => erase(queue, filter, eraseOptions),
    stats: ofWholeQueue("stats", { stats: {} }),
    health: ofWholeQueue("health", { health: {} }),
    pause: ofWholeQueue("pause", { pause: { paused: true } }),
    unpause: ofWholeQueue("unpause", { pause: { paused: false } }),

    work(handler, workOptions) {
      const worker = new Worker(queue, handler, workOptions, false);
      return { close: () => worker.close() };
    },

    async history(id) {
      return (await link.call({ history: { id: readId(id) } }))?.map(toHistoryEntry) ?? null;
    },

    async cancel(id, given) {
      const cancelOptions = argument.readOptions("cancel", given, CANCEL_FIELDS);
      const interrupt = read.optional(read.readBoolean, "interrupt", cancelOptions.interrupt) ?? false;
      return await steer(id, { cancel: { interrupt } }, cancelOptions);
    },

    retry: async (id, given) => await steer(id, { retry: {} }, argument.readOptions("retry", given, NOTE_FIELDS)),

    async reschedule(id, when, given) {
      read.refuseUnknown("reschedule", read.readObject("args", when), EXPIRY_FIELDS);
      const note = argument.readOptions("reschedule's last argument", given, NOTE_FIELDS);
      return await steer(id, { reschedule: argument.readExpiry(when) }, note);
    },
  };
  return waits;
};
