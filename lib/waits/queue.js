// A queue's calls: each reads its arguments and starts its protocol in the addon.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { channels, trace } = require("../events/tracing.js");
const { openQueue } = require("./open.js");
const {
  readCorrelationId,
  readJson,
  readListen,
  readOptionalJson,
  readSessionId,
  readText,
} = require("./arguments.js");
const { withIsoTimes } = require("./results.js");
const { Worker, wakeWorkers } = require("./worker.js");

/** @import * as api from "./index.js" */

/** @param {api.ParkResult} result */
const summarizePark = (result) =>
  result.parked ? { outcome: result.duplicate ? "duplicate" : "parked", id: result.id } : { outcome: result.reason };

/** @param {api.SignalResult} result */
const summarizeSignal = ({ duplicate, released }) => ({ outcome: duplicate ? "duplicate" : "delivered", released });

/** @type {typeof api.createWaits} */
exports.createWaits = function createWaits(options) {
  const place = openQueue(options);
  const { name, queue, call } = place;
  const wake = () => wakeWorkers(place.key);

  return {
    async park(args) {
      const listen = readListen(read.readObject("args", args));
      const { envelope } = args;
      const json = readJson("envelope", read.readObject("envelope", envelope));
      const meta = readOptionalJson("meta", args.meta);
      async function park() {
        const result = await call((bridge) => addon.parkWait(bridge, queue, json, meta, ...listen));
        if (result.status === "ready") wake();
        return result;
      }
      if (channels.parkWait.hasSubscribers === false) return await park();
      const [[signal, correlationId], { actor, intentHash }] = [listen, envelope];
      const event = { queue: name, sessionId: actor?.sessionId, intentHash, signal, correlationId };
      return await trace(channels.parkWait, event, park, summarizePark);
    },

    async signal(args) {
      const signal = readText("signal", read.readObject("args", args).signal);
      const correlationId = readCorrelationId("correlationId", args.correlationId);
      const data = readOptionalJson("data", args.data);
      const retainMs = read.optional(read.readNumber, "retainMs", args.retainMs);
      async function deliver() {
        const result = await call((bridge) => addon.signalWaits(bridge, queue, signal, correlationId, data, retainMs));
        if (result.released > 0) wake();
        return result;
      }
      if (channels.signal.hasSubscribers === false) return await deliver();
      return await trace(channels.signal, { queue: name, signal, correlationId }, deliver, summarizeSignal);
    },

    work(handler, workOptions) {
      const worker = new Worker(place, handler, workOptions, false);
      return { close: () => worker.close() };
    },

    async drain(handler, drainOptions) {
      const signal = read.optional(read.readAbortSignal, "abortSignal", drainOptions?.abortSignal);
      if (signal?.aborted) return { handled: 0 };
      const worker = new Worker(place, handler, drainOptions, true);
      const close = () => void worker.close().catch(() => {});
      signal?.addEventListener("abort", close);
      return { handled: await worker.ended.finally(() => signal?.removeEventListener("abort", close)) };
    },

    async get(id) {
      const [wait] = await call((bridge) => addon.getWait(bridge, queue, readText("id", id)));
      return wait ? withIsoTimes(wait) : null;
    },

    async *list(filter) {
      const given = read.optional(read.readObject, "filter", filter) ?? {};
      const criteria = /** @type {const} */ ([
        read.optional(readSessionId, "sessionId", given.sessionId),
        read.optional(readText, "status", given.status),
        read.optional(readText, "signal", given.signal),
        read.optional(readCorrelationId, "correlationId", given.correlationId),
      ]);
      let cursor = "";
      do {
        const [page, next] = await call((bridge) => addon.listWaits(bridge, queue, ...criteria, cursor));
        cursor = next;
        yield* page.map(withIsoTimes);
      } while (cursor !== "");
    },

    cancel: (id) => call((bridge) => addon.cancelWait(bridge, queue, readText("id", id))),

    async retry(id) {
      const changed = await call((bridge) => addon.retryWait(bridge, queue, readText("id", id)));
      if (changed) wake();
      return changed;
    },

    stats: () => call((bridge) => addon.countWaits(bridge, queue)),
  };
};
