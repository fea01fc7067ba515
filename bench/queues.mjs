// A queue of waits and a BullMQ queue behind one interface. A life is a park, its signal and a finished handler. In
// BullMQ it is a delayed job that is added, promoted and completed.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createWaits } from "@adjudicate/runtime/waits";
import { Queue, Worker } from "bullmq";
import { KB, makeEnvelopes, withNewKey } from "./intents.mjs";
import { usedMemory } from "./server.mjs";
import { inFlight, timeEach } from "./timing.mjs";

/**
 * @import { IntentEnvelope } from "@adjudicate/runtime"
 * @import { WaitsOptions } from "@adjudicate/runtime/waits"
 * @typedef {{ close(): Promise<unknown> }} Closable
 * @typedef {(name: string, at: number) => void} Arrive Called as a handler starts, with the name of its life.
 */

export const [HOUR, CONCURRENCY, SIGNAL] = [3_600_000, 64, "payment.confirmed"];

/** Milliseconds on a clock that all processes share. */
export const sharedNow = () => Number(process.hrtime.bigint()) / 1e6;

/** @param {import("@adjudicate/runtime/waits").WaitQueue} waits @param {Arrive} arrive @param {any} [options] */
export const ourWorker = (waits, arrive, options = { onTimeout() {} }) =>
  waits.work(({ correlationId, id }) => arrive(correlationId ?? id, sharedNow()), {
    ...options,
    concurrency: CONCURRENCY,
  });

/** @param {string} name @param {number} port @param {Arrive} arrive */
export const theirWorker = (name, port, arrive) =>
  new Worker(name, async ({ id }) => arrive(`${id}`, sharedNow()), {
    connection: { host: "127.0.0.1", port },
    concurrency: CONCURRENCY,
  });

/**
 * @template Ticket
 * @param {object} parts
 * @param {"ours" | "theirs"} parts.kind
 * @param {string} parts.name
 * @param {(envelope: IntentEnvelope) => Promise<Ticket>} parts.park
 * @param {(ticket: Ticket) => [string, () => Promise<unknown>]} parts.signal Gives the life's name, and sends its signals.
 * @param {(arrive: Arrive) => Closable} parts.work
 * @param {() => Promise<number>} parts.countRunning
 */
function contender({ kind, name, park, signal, work, countRunning }) {
  /** @type {Map<string, (at: number) => void>} */
  const expected = new Map();
  /** @type {Arrive} */
  function arrive(life, at) {
    expected.get(life)?.(at);
    if (!expected.delete(life)) throw new Error("A handler ran twice");
  }
  /** Gives when the handler started. @param {Ticket} ticket @returns {Promise<number>} */
  async function release(ticket) {
    const [life, send] = signal(ticket);
    return (await Promise.all([new Promise((resolve) => expected.set(life, resolve)), send()]))[0];
  }
  return {
    park,
    release,
    work: () => work(arrive),
    /** @param {number} port @returns {Promise<Closable>} */
    async workElsewhere(port) {
      const child = fork(new URL("remote-worker.mjs", import.meta.url), [kind, name, `${port}`], { execArgv: [] });
      await once(child, "message");
      child.on("message", (/** @type {Parameters<Arrive>[]} */ arrivals) => arrivals.forEach((it) => arrive(...it)));
      return { close: () => (child.kill(), once(child, "exit")) };
    },
    /** Gives the milliseconds for each. @param {IntentEnvelope[]} envelopes @param {number} width */
    lives(envelopes, width) {
      const fresh = envelopes.map(withNewKey);
      return timeEach(fresh.length, async () => {
        await inFlight(fresh, width, async (envelope) => release(await park(envelope)));
        while ((await countRunning()) > 0);
      });
    },
  };
}

/**
 * @param {WaitsOptions} options
 * @param {{ isQuorum?: boolean, open?: typeof createWaits, workOptions?: object }} [variant] A quorum is two of three
 *   addresses. `open` is another build's `createWaits`, and `workOptions` what its workers need.
 */
export function ourQueue(options, { isQuorum = false, open = createWaits, workOptions } = {}) {
  const name = randomUUID();
  const waits = open({ name, quotaPerSession: Infinity, ...options });
  const signals = isQuorum ? ["first.approved", "second.approved"] : [SIGNAL];
  const parts = contender({
    kind: "ours",
    name,
    async park(envelope) {
      const correlationId = randomUUID();
      const condition = isQuorum
        ? { on: [...signals, "third.approved"].map((signal) => ({ signal, correlationId })), need: 2 }
        : { signal: SIGNAL, correlationId };
      const result = await waits.park({ envelope, ...condition, timeoutMs: HOUR });
      if (!result.parked || result.duplicate) throw new Error("A park made no wait");
      return correlationId;
    },
    signal: (correlationId) => [
      correlationId,
      isQuorum
        ? () =>
            waits
              .signal({ signal: signals[0], correlationId })
              .then(() => waits.signal({ signal: signals[1], correlationId }))
        : () => waits.signal({ signal: SIGNAL, correlationId }),
    ],
    work: (arrive) => ourWorker(waits, arrive, workOptions),
    countRunning: async () => (await waits.stats()).running,
  });
  return { ...parts, waits, name };
}

/** A life is a park, two of three approvals, the handler, and seven notices. @param {WaitsOptions} options */
export function approvalQueue(options) {
  const name = randomUUID();
  const waits = createWaits({ name, quotaPerSession: Infinity, ...options });
  const approval = { requestedBy: "dan", people: ["ana", "bo", "cy"], need: 2 };
  /** By wait, how many notices have come. @type {Map<string, { count: number, onAsked?: Function }>} */
  const open = new Map();
  /** @param {string} id */
  function lifeOf(id) {
    const life = open.get(id) ?? { count: 0 };
    return (open.set(id, life), life);
  }
  /** @param {import("@adjudicate/runtime/waits").Notice} notice */
  function onNotice({ wait }) {
    const life = lifeOf(wait.id);
    if (++life.count === 3) life.onAsked?.();
    if (life.count === 7) open.delete(wait.id);
  }
  return contender({
    kind: "ours",
    name,
    async park(envelope) {
      const result = await waits.park({ envelope, approval, timeoutMs: HOUR });
      if (!result.parked || result.duplicate) throw new Error("A park made no wait");
      const life = lifeOf(result.id);
      if (life.count < 3) await new Promise((resolve) => (life.onAsked = resolve));
      return result.id;
    },
    signal: (id) => [id, () => waits.approve(id, { by: "ana" }).then(() => waits.approve(id, { by: "bo" }))],
    work: (arrive) => ourWorker(waits, arrive, { onTimeout() {}, onNotice }),
    countRunning: async () => (await waits.stats()).running + open.size,
  });
}

/** It has connections of its own, as BullMQ does by default. @param {number} port */
export function theirQueue(port) {
  const name = randomUUID();
  const queue = new Queue(name, { connection: { host: "127.0.0.1", port } });
  const parts = contender({
    kind: "theirs",
    name,
    park: (envelope) => queue.add(SIGNAL, envelope, { delay: HOUR }),
    signal: (job) => [`${job.id}`, () => job.promote()],
    work: (arrive) => theirWorker(name, port, arrive),
    countRunning: () => queue.getActiveCount(),
  });
  return { ...parts, close: () => queue.close() };
}

/** @param {ReturnType<typeof ourQueue>} queue @param {IntentEnvelope[]} envelopes @param {number} count */
export async function fill({ park }, envelopes, count) {
  for (let parked = 0; parked < count; parked += envelopes.length) {
    await inFlight(envelopes.map(withNewKey), 256, park);
  }
}

/**
 * The bytes of Redis's memory for each wait or job.
 * @param {import("./server.mjs").Client} redis
 * @param {ReturnType<typeof ourQueue | typeof theirQueue>} queue
 * @param {"waiting" | "done"} status
 */
export async function bytesOfEach(redis, queue, status) {
  const [[first, ...envelopes], worker] = [makeEnvelopes(20_001, KB), status === "done" ? queue.work() : undefined];
  /** @param {IntentEnvelope[]} batch */
  const add = (batch) => (worker ? queue.lives(batch, CONCURRENCY) : inFlight(batch, CONCURRENCY, queue.park));
  await add([first]);
  const before = await usedMemory(redis);
  await add(envelopes);
  await worker?.close();
  return ((await usedMemory(redis)) - before) / envelopes.length;
}
