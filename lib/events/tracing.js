// The tracing channels. A caller checks `hasSubscribers !== false` before it builds an event: before Node 20.13 that
// property is missing, and every call is traced.
"use strict";

const { tracingChannel } = require("node:diagnostics_channel");

/** @typedef {{ hasSubscribers?: boolean, tracePromise(work: () => Promise<unknown>, event: object): unknown }} Channel */

/** @type {Record<"park" | "resume" | "parkWait" | "signal" | "handler" | "answer" | "notice", Channel>} */
exports.channels = {
  park: tracingChannel("adjudicate:park"),
  resume: tracingChannel("adjudicate:resume"),
  parkWait: tracingChannel("adjudicate:waits:park"),
  signal: tracingChannel("adjudicate:waits:signal"),
  answer: tracingChannel("adjudicate:waits:answer"),
  notice: tracingChannel("adjudicate:waits:notice"),
  handler: tracingChannel("adjudicate:waits:handler"),
};

/**
 * Subscribers get a summary as the event's `result`, because the real one may hold a payload.
 * @template Result
 * @param {Channel} channel
 * @param {object} event
 * @param {() => Result} work
 * @param {(result: Awaited<Result>) => { outcome: unknown }} summarize
 */
exports.trace = async function trace(channel, event, work, summarize) {
  let result = /** @type {Awaited<Result>} */ (undefined);
  await channel.tracePromise(async () => summarize((result = await work())), event);
  return result;
};
