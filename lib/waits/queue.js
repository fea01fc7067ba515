// A queue's calls: each reads its arguments and starts its protocol in the addon.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { run } = require("../bridge.js");
const { readClient, scriptsOf } = require("../client.js");
const { codedError, orThrow } = require("../errors.js");
const { parseOutcome, readCorrelationId, readListen, readOptionalJson, withIsoTimes } = require("./values.js");
const { Worker, wakeWorkers } = require("./worker.js");

/** @import * as api from "./index.js" */

/** @type {typeof api.createWaits} */
exports.createWaits = function createWaits(options) {
  const { redis, log, ...settings } = read.readObject("options", options);
  if (scriptsOf(readClient(redis)) === addon.Scripts.Absent) {
    throw codedError("ERR_ATOMIC_UNAVAILABLE", "Waits run Lua scripts, and redis has no evalSha and eval methods");
  }
  const makeKey = read.optional(read.readFunction, "rk", settings.rk) ?? String;
  const rk = (/** @type {string} */ raw) => read.readString("rk's result", makeKey(raw));
  const name = read.optional(read.readString, "name", settings.name);
  const keys = orThrow(addon.queueKeys(name)).map((raw) => rk(raw));
  const queue = orThrow(
    addon.createQueue(
      name,
      keys,
      read.optional(read.readNumber, "quotaPerSession", settings.quotaPerSession),
      read.optional(read.readNumber, "maxCycles", settings.maxCycles),
      read.optional(read.readNumber, "retentionMs", settings.retentionMs),
      read.optional(read.readSealKeys, "sealKeys", settings.sealKeys),
    ),
  );
  const world = { redis, rk, log: read.optional(read.readObject, "log", log) };
  const place = { world, queue, key: keys[0] };
  const wake = () => wakeWorkers(place.key);

  /** @param {Parameters<typeof run>[2]} create */
  const call = (create) => run(world, parseOutcome, create);

  return {
    async park(args) {
      const listen = readListen(read.readObject("args", args));
      const envelope = read.readJson("envelope", read.readObject("envelope", args.envelope));
      const meta = readOptionalJson("meta", args.meta);
      const result = await call((bridge) => addon.parkWait(bridge, queue, envelope, meta, ...listen));
      if (result.status === "ready") wake();
      return result;
    },

    async signal(args) {
      const signal = read.readString("signal", read.readObject("args", args).signal);
      const correlationId = readCorrelationId("correlationId", args.correlationId);
      const data = readOptionalJson("data", args.data);
      const retainMs = read.optional(read.readNumber, "retainMs", args.retainMs);
      const result = await call((bridge) => addon.signalWaits(bridge, queue, signal, correlationId, data, retainMs));
      if (result.released > 0) wake();
      return result;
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
      const [wait] = await call((bridge) => addon.getWait(bridge, queue, read.readString("id", id)));
      return wait ? withIsoTimes(wait) : null;
    },

    async *list(filter) {
      const given = read.optional(read.readObject, "filter", filter) ?? {};
      const criteria = /** @type {const} */ ([
        read.optional(read.readSessionId, "sessionId", given.sessionId),
        read.optional(read.readString, "status", given.status),
        read.optional(read.readString, "signal", given.signal),
        read.optional(readCorrelationId, "correlationId", given.correlationId),
      ]);
      let cursor = "";
      do {
        const [page, next] = await call((bridge) => addon.listWaits(bridge, queue, ...criteria, cursor));
        cursor = next;
        yield* page.map(withIsoTimes);
      } while (cursor !== "");
    },

    cancel: (id) => call((bridge) => addon.cancelWait(bridge, queue, read.readString("id", id))),

    async retry(id) {
      const changed = await call((bridge) => addon.retryWait(bridge, queue, read.readString("id", id)));
      if (changed) wake();
      return changed;
    },

    stats: () => call((bridge) => addon.countWaits(bridge, queue)),
  };
};
