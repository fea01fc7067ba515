// One test's queue of waits, with defaults filled in.
import { randomUUID } from "node:crypto";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, onTestFinished } from "vitest";
import { withClock } from "../../scripts/rewritten-scripts.mjs";
import { envelopeFor, sha256 } from "./envelopes.mjs";
import { recordingLog } from "./session.mjs";

export const HOUR = 3_600_000;
export const START = Date.UTC(2030, 0, 1);
export const ADDRESS = { signal: "paid", correlationId: "charge-1" };
export const NONE = { waiting: 0, ready: 0, running: 0, done: 0, dead: 0, cancelled: 0 };

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** A promise and its `resolve`, to hold a handler or a reply until the test lets it go. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}

/** With `clock`, Redis's time stands still until the test moves it. */
export function queue(redis, { clock, name = randomUUID(), ...options } = {}) {
  const log = recordingLog();
  const waits = createWaits({ redis: clock ? withClock(redis, clock) : redis, name, log, ...options });
  /** One key is one wait, so the default envelope of another plain address has another nonce. */
  function park(args = {}) {
    const { signal, correlationId } = { ...ADDRESS, ...args };
    const isUsual = signal === ADDRESS.signal && correlationId === ADDRESS.correlationId;
    const envelope = envelopeFor(isUsual ? {} : { nonce: sha256(JSON.stringify([signal, correlationId])) });
    const defaults = { ...(!("on" in args) && ADDRESS), ...(!("deadline" in args) && { timeoutMs: HOUR }) };
    return waits.park({ envelope, ...defaults, ...args });
  }
  const signal = (args) => waits.signal({ ...ADDRESS, ...args });
  return {
    waits,
    name,
    clock,
    lines: log.lines,
    key: (suffix) => `waits:{${name}}:${suffix}`,
    park,
    signal,
    /** Parks a wait on an address of its own, and releases it. Gives its id. */
    async ready({ data, ...args } = {}) {
      const correlationId = randomUUID();
      const { id } = await park({ correlationId, ...args });
      await signal({ correlationId, data });
      return id;
    },
    /** Gives the waits that the handler saw. Here and in `work`, the handler is also the default `onTimeout`. */
    async drain(handler = () => {}, workOptions) {
      const seen = [];
      const noting = (wait, context) => (seen.push(wait), handler(wait, context));
      await waits.drain(noting, { onTimeout: noting, ...workOptions });
      return seen;
    },
    work(handler, workOptions) {
      const worker = waits.work(handler, { onTimeout: handler, pollMs: 10, ...workOptions });
      onTestFinished(() => void worker.close());
      return worker;
    },
    /** Gives the wait once it has this status. */
    async reaches(id, status) {
      await expect.poll(async () => (await waits.get(id))?.status).toBe(status);
      return waits.get(id);
    },
  };
}

export const clockedQueue = (redis, options) => queue(redis, { clock: { now: START }, ...options });

export const iso = (ms) => new Date(ms).toISOString();

/** A manager's vote on one request, and the other addresses that the tests of conditions share. */
export const voteOf = (name) => ({ signal: "approved", correlationId: name });
export const [ANA, BO, CY] = ["ana", "bo", "cy"].map(voteOf);
export const REJECTED = { signal: "rejected", correlationId: "refund-1" };
export const QUORUM = { on: [ANA, BO, CY], need: 2, unless: [REJECTED] };
