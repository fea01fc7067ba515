// Durable waits beside BullMQ on one Redis, and against themselves at a hundred times the size.
import { randomUUID } from "node:crypto";
import { createWaits } from "@adjudicate/runtime/waits";
import { Queue, Worker } from "bullmq";
import { KB, makeEnvelopes } from "../intents.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, atMost, formatRatios, formatTime } from "../table.mjs";
import { inFlight, interleave, median, pairedRatios, timeEach } from "../timing.mjs";

/**
 * @import { Client } from "../server.mjs"
 * @import { IntentEnvelope, ScriptRedis } from "@adjudicate/runtime"
 * @import { Measured } from "../table.mjs"
 */

const [HOUR, WIDTH] = [3_600_000, 64];
const signal = "payment.confirmed";

/** Lets a life wait for its handler, by the name that both know. */
function meetingPlace() {
  /** @type {Map<string, (at: number) => void>} */
  const expected = new Map();
  return {
    /** @param {string} name @returns {Promise<number>} When it arrived. */
    expect: (name) => new Promise((resolve) => expected.set(name, resolve)),
    /** @param {string} name */
    arrive(name) {
      expected.get(name)?.(performance.now());
      if (!expected.delete(name)) throw new Error("A handler ran twice");
    },
  };
}

/** A queue, and the parts of a wait's life. @param {ScriptRedis} redis @param {number} [retentionMs] */
export function ourQueue(redis, retentionMs) {
  const waits = createWaits({ redis, name: randomUUID(), quotaPerSession: Infinity, retentionMs });
  const { expect, arrive } = meetingPlace();
  /** @param {IntentEnvelope} envelope @param {string} correlationId */
  async function park(envelope, correlationId = randomUUID()) {
    if (!(await waits.park({ envelope, signal, correlationId, timeoutMs: HOUR })).parked) throw new Error("Refused");
    return correlationId;
  }
  /** Gives when the handler started. @param {string} correlationId */
  async function release(correlationId) {
    return (await Promise.all([expect(correlationId), waits.signal({ signal, correlationId })]))[0];
  }
  return {
    waits,
    park,
    release,
    work: () => waits.work(({ correlationId }) => arrive(correlationId), { concurrency: WIDTH }),
    /** @param {IntentEnvelope[]} envelopes */
    lives: (envelopes, width = WIDTH) =>
      timeEach(envelopes.length, async () => {
        await inFlight(envelopes, width, async (envelope) => release(await park(envelope)));
        while ((await waits.stats()).running > 0);
      }),
  };
}

/** The same life in BullMQ, on connections of its own: a delayed job, promoted and completed. @param {number} port */
function theirQueue(port) {
  const [name, connection] = [randomUUID(), { host: "127.0.0.1", port }];
  const queue = new Queue(name, { connection });
  const { expect, arrive } = meetingPlace();
  /** @param {IntentEnvelope} envelope */
  const park = (envelope) => queue.add(signal, envelope, { delay: HOUR });
  return {
    queue,
    park,
    work: () => new Worker(name, async ({ id }) => arrive(`${id}`), { connection, concurrency: WIDTH }),
    /** @param {IntentEnvelope[]} envelopes */
    lives: (envelopes) =>
      timeEach(envelopes.length, async () => {
        await inFlight(envelopes, WIDTH, async (envelope) => {
          const job = await park(envelope);
          await Promise.all([expect(`${job.id}`), job.promote()]);
        });
        while ((await queue.getActiveCount()) > 0);
      }),
  };
}

/** @param {Client} client @param {number} port @returns {Promise<Measured>} */
async function wholeLives(client, port) {
  const [ours, theirs, envelopes] = [ourQueue(client), theirQueue(port), makeEnvelopes(1000, KB)];
  const workers = [ours.work(), theirs.work()];
  const costs = await interleave({ ours: () => ours.lives(envelopes), theirs: () => theirs.lives(envelopes) }, 15);
  await Promise.all([...workers, theirs.queue].map((part) => part.close()));
  const ratios = pairedRatios(costs.theirs, costs.ours);
  const [Ours, Beside] = [costs.ours, costs.theirs].map((cost) => `${Math.round(1000 / median(cost))} a second`);
  return { figure: median(ratios), cells: { Ours, Beside, Ratio: formatRatios(ratios) } };
}

/** @param {Client} client @returns {Promise<Measured>} */
async function commandsInALife(client) {
  const [ours, envelopes] = [ourQueue(client), makeEnvelopes(10_000, KB)];
  const worker = ours.work();
  await ours.lives(envelopes);
  await worker.close();
  const calls = [...(await client.info("commandstats")).matchAll(/cmdstat_eval(?:sha)?:calls=(\d+)/g)];
  const figure = calls.reduce((sum, [, count]) => sum + Number(count), 0) / envelopes.length;
  return { figure, cells: { Ours: figure.toFixed(2) } };
}

/** @param {Client} client @param {number} port @returns {Promise<Measured>} */
async function memoryForEach(client, port) {
  const [theirs, envelopes] = [theirQueue(port), makeEnvelopes(20_000, KB)];
  const used = async () => Number(/used_memory:(\d+)/.exec(await client.info("memory"))?.[1]);
  const bytes = [];
  for (const { park } of [ourQueue(client), theirs]) {
    await park(envelopes[0]);
    const before = await used();
    await inFlight(envelopes, WIDTH, (envelope) => park(envelope));
    bytes.push(((await used()) - before) / envelopes.length);
  }
  await theirs.queue.close();
  const [figure, [Ours, Beside]] = [bytes[0] / bytes[1], bytes.map((count) => `${Math.round(count)} B`)];
  return { figure, cells: { Ours, Beside, Ratio: `${figure.toFixed(2)}x` } };
}

/** @param {ReturnType<typeof ourQueue>} queue @param {IntentEnvelope[]} envelopes @param {number} count */
async function fill({ park }, envelopes, count) {
  for (let parked = 0; parked < count; parked += envelopes.length) {
    await inFlight(envelopes, 4 * WIDTH, (envelope) => park(envelope));
  }
}

/** Each queue has a server of its own, and keeps its size: what is timed is removed at once. @param {Client[]} clients */
async function largeAgainstSmall(...clients) {
  const [[large, small], envelopes] = [clients.map((client) => ourQueue(client, 0)), makeEnvelopes(1000, KB)];
  await fill(large, envelopes, 500_000);
  await fill(small, envelopes, 5000);
  const workers = [large.work(), small.work()];
  const costs = await interleave({ large: () => large.lives(envelopes), small: () => small.lives(envelopes) });
  await Promise.all(workers.map((worker) => worker.close()));
  const ratios = pairedRatios(costs.large, costs.small);
  const [Ours, Beside] = [costs.large, costs.small].map((cost) => formatTime(median(cost)));
  return { figure: median(ratios), cells: { Ours, Beside, Ratio: formatRatios(ratios) } };
}

/** @param {Client} client @returns {Promise<Measured>} */
async function signalToHandler(client) {
  const [ours, envelopes] = [ourQueue(client), makeEnvelopes(50, KB)];
  const worker = ours.work();
  /** @param {(envelope: IntentEnvelope) => Promise<number>} sample */
  const medianOf = (sample) => async () => {
    const samples = [];
    for (const envelope of envelopes) samples.push(await sample(envelope));
    return median(samples);
  };
  const costs = await interleave({
    ours: medianOf(async (envelope) => {
      const correlationId = await ours.park(envelope);
      const sentAt = performance.now();
      return (await ours.release(correlationId)) - sentAt;
    }),
    bare: medianOf(() => timeEach(1, () => client.ping())),
  });
  await worker.close();
  const ratios = pairedRatios(costs.ours, costs.bare);
  const [Ours, Beside] = [costs.ours, costs.bare].map((cost) => formatTime(median(cost)));
  return { figure: median(ratios), cells: { Ours, Beside, Ratio: formatRatios(ratios) } };
}

/** Redis's own slow log is the clock. @param {Client} client @returns {Promise<Measured>} */
async function longestInFanOut(client) {
  const [ours, envelopes] = [ourQueue(client), makeEnvelopes(100_000, KB)];
  await inFlight(envelopes, 4 * WIDTH, (envelope) => ours.park(envelope, "restock"));
  await client.configSet({ "slowlog-log-slower-than": "100", "slowlog-max-len": "100000" });
  const { released } = await ours.waits.signal({ signal, correlationId: "restock" });
  if (released !== envelopes.length) throw new Error(`The signal released ${released}`);
  const log = /** @type {[number, number, number][]} */ (await client.sendCommand(["SLOWLOG", "GET", "100000"]));
  const times = log.map(([, , microseconds]) => microseconds / 1000);
  const figure = Math.max(...times);
  return { figure, cells: { Ours: formatTime(figure), Beside: `median ${formatTime(median(times))}` } };
}

export const title = "Durable waits, 1 KB, node-redis";

export const rows = [
  { name: "Whole lives, 64 in flight, beside BullMQ", target: atLeast(1.2, "x"), measure: () => withRedis(wholeLives) },
  { name: "Commands in a life", target: atMost(2.2, ""), measure: () => withRedis(commandsInALife) },
  { name: "Redis memory for each, beside BullMQ", target: atMost(1.3, "x"), measure: () => withRedis(memoryForEach) },
  {
    name: "A life among 500,000 waiting, beside 5,000",
    target: atMost(1.3, "x"),
    measure: () => withRedis((large) => withRedis((small) => largeAgainstSmall(large, small))),
  },
  { name: "Signal to handler, beside a PING", target: atMost(5, "x"), measure: () => withRedis(signalToHandler) },
  {
    name: "The same, with 1 ms added each way",
    target: atMost(5, "x"),
    measure: () => withRedis(signalToHandler, { delayed: true }),
  },
  { name: "Longest script, fan-out to 100,000", target: atMost(10, " ms"), measure: () => withRedis(longestInFanOut) },
];
