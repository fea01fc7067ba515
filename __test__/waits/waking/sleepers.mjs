// A queue with a subscriber, as seen from its own process and from another.
import { randomUUID } from "node:crypto";
import { expect, onTestFinished, vi } from "vitest";
import { clients, forTest, intercepted } from "../../support/clients.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, queue as plainQueue } from "../../support/queue.mjs";

export const NO_MESSAGES = "[waits] no messages come, so the worker polls";
export const WAKE_AT = 11;
export const usual = clients.find(({ name }) => name === "node-redis 6");

export const newEnvelope = () => envelopeFor({ nonce: randomUUID() });

/** Each of its parks has a new intent. */
export function queue(redis, options) {
  const q = plainQueue(redis, options);
  return { ...q, park: (args) => q.park({ envelope: newEnvelope(), ...args }) };
}

/** Each gives a subscriber for the running test, from a connection that is not yet open. */
export const subscribers = clients.flatMap((kind) => [
  { name: kind.name, kind, open: async (connection) => (await forTest(connection), connection.client) },
  kind.name === "ioredis"
    ? { name: "ioredis in its adapter", kind, open: forTest }
    : { name: `${kind.name} straight from duplicate()`, kind, open: ({ client }) => client.duplicate() },
]);

/** Calls wake the workers of their own process that have the same keys. So this view spells its keys differently. */
export function elsewhere(redis, name) {
  const respelt = intercepted(redis, (method, _send, [script, options]) =>
    redis[method](script, { ...options, keys: options.keys.map((key) => key.slice("elsewhere:".length)) }),
  );
  return queue(respelt, { name, rk: (raw) => `elsewhere:${raw}` });
}

/** `admin` is a node-redis client of the same server or cluster. */
export function subscribed(redis, subscriber, admin, options) {
  const q = queue(redis, { subscriber, ...options });
  /** From the queue's own record. Each is absent if it is 0. */
  async function state() {
    const numbers = JSON.parse(await admin.hGet(q.key("records"), "state")) ?? [];
    const [wakeAt, watchUntil] = numbers.slice(WAKE_AT).map((number) => number || undefined);
    return { wakeAt, watchUntil };
  }
  /** Resolves once a worker has asked for a message, and will not look for a minute or more without one. */
  const asleep = () => expect.poll(async () => (await state()).wakeAt ?? 0).toBeGreaterThan(Date.now() + 60_000);
  return {
    ...q,
    state,
    asleep,
    other: elsewhere(admin, q.name),
    subscriptions: async () => (await admin.pubSubNumSub(q.key("wake")))[q.key("wake")],
    warnings: () => q.lines.filter(([level]) => level === "warn").map(([, message]) => message),
    /** Starts a worker that would take an hour to poll, or to look at a lease. */
    work(handler = () => {}, workOptions) {
      const worker = q.waits.work(handler, { onTimeout: handler, pollMs: HOUR, leaseMs: HOUR, ...workOptions });
      onTestFinished(() => worker.close());
      return worker;
    },
  };
}

/** Stops the package's timers. Gives `until(condition, stepMs)`, which moves them by `stepMs` before each look. */
export function stopTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  return async (condition, stepMs = 0) => {
    do {
      await new Promise(setImmediate);
      vi.advanceTimersByTime(stepMs);
    } while (!(await condition()));
  };
}

export async function timesCalled(admin, command) {
  return Number(new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(await admin.info("commandstats"))?.[1] ?? 0);
}
