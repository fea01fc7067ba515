// A wait's park, signal and handler, beside BullMQ and beside the last release, on the same Redis.
import { KB, makeEnvelopes } from "../intents.mjs";
import { bytesOfEach, ourQueue, theirQueue } from "../queues.mjs";
import { RELEASE, loadRelease } from "../release.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, atMost, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

/**
 * @import { Client } from "../server.mjs"
 * @import { Measured, Row } from "../table.mjs"
 * @typedef {ReturnType<typeof ourQueue | typeof theirQueue>} Queue
 * @typedef {{ width: number, isRemote?: boolean, isQuorum?: boolean, isDelayed?: boolean }} Load
 * @typedef {(queues: Queue[], redis: Client, port: number) => Promise<Measured>} Compare Is given ours, then the rival's.
 */

const BULLMQ = "BullMQ";

/** Its workers take no `onTimeout`. @param {Client} redis */
async function releasedQueue(redis) {
  const { createWaits } = await loadRelease("lib/waits/index.js");
  return ourQueue({ redis }, { open: createWaits, workOptions: {} });
}

/** @param {string} rival @param {Compare} compare @param {Partial<Load>} [load] */
const beside = (rival, compare, { isQuorum, isDelayed } = {}) =>
  withRedis(
    async (redis, port) => {
      const theirs = rival === BULLMQ ? theirQueue(port) : await releasedQueue(redis);
      const measured = await compare([ourQueue({ redis }, { isQuorum }), theirs], redis, port);
      if ("close" in theirs) await theirs.close();
      return measured;
    },
    { delayed: isDelayed },
  );

/** @param {number[]} ratios @param {string[]} figures @returns {Measured} */
const measured = (ratios, [Ours, Beside]) => ({
  figure: median(ratios),
  cells: { Ours, Beside, Ratio: ratios.length > 1 ? formatRatios(ratios) : `${ratios[0].toFixed(2)}x` },
});

/** @param {Queue[]} queues @param {(queue: Queue) => Promise<number>} turn @param {number} [port] For remote workers. */
async function costsOf(queues, turn, port) {
  const workers = await Promise.all(queues.map((queue) => (port ? queue.workElsewhere(port) : queue.work())));
  const { ours, theirs } = await interleave({ ours: () => turn(queues[0]), theirs: () => turn(queues[1]) }, 10);
  await Promise.all(workers.map((worker) => worker.close()));
  return [ours, theirs];
}

/** @param {Load} load @returns {Compare} */
const perSecond =
  ({ width, isRemote, isDelayed }) =>
  async (queues, _, port) => {
    const envelopes = makeEnvelopes(isDelayed ? 30 : width === 1 ? 200 : 1000, KB);
    const costs = await costsOf(queues, (queue) => queue.lives(envelopes, width), isRemote ? port : undefined);
    const figures = costs.map((cost) => `${Math.round(1000 / median(cost))} a second`);
    return measured(pairedRatios(costs[1], costs[0]), figures);
  };

/** @type {Compare} */
async function redisCpu(queues, redis) {
  const envelopes = makeEnvelopes(2000, KB);
  const usedMs = async () =>
    [...(await redis.info("cpu")).matchAll(/used_cpu_(?:sys|user):([\d.]+)/g)].reduce(
      (sum, [, s]) => sum + +s * 1000,
      0,
    );
  const costs = await costsOf(queues, async (queue) => {
    const before = await usedMs();
    await queue.lives(envelopes, 64);
    return ((await usedMs()) - before) / envelopes.length;
  });
  const figures = costs.map((cost) => formatTime(median(cost)));
  return measured(pairedRatios(costs[0], costs[1]), figures);
}

/** @param {"waiting" | "done"} status @returns {Compare} */
const redisMemory =
  (status) =>
  async ([ours, theirs], redis) => {
    const bytes = [await bytesOfEach(redis, ours, status), await bytesOfEach(redis, theirs, status)];
    const figures = bytes.map((count) => `${Math.round(count)} B`);
    return measured([bytes[0] / bytes[1]], figures);
  };

/** @param {string} rival @param {string} name @param {number} least @param {Load} load @returns {Row} */
const speed = (rival, name, least, load) => ({
  name: `Beside ${rival}: ${name}, ${load.width === 1 ? "alone" : `${load.width} in flight`}`,
  target: atLeast(least, "x"),
  measure: () => beside(rival, perSecond(load), load),
});

/** @param {string} rival @param {string} name @param {number} most @param {Compare} compare @returns {Row} */
const cost = (rival, name, most, compare) => ({
  name: `Beside ${rival}: Redis's ${name}`,
  target: atMost(most, "x"),
  measure: () => beside(rival, compare),
});

/** @param {Client} redis */
async function encrypting(redis) {
  const queues = [
    ourQueue({ redis, encryptionKeys: ["a key for the benchmark, 32 bytes or more"] }),
    ourQueue({ redis }),
  ];
  const envelopes = makeEnvelopes(1000, KB);
  const costs = await costsOf(queues, (queue) => queue.lives(envelopes, 64));
  const figures = costs.map((cost) => formatTime(median(cost)));
  return measured(pairedRatios(costs[0], costs[1]), figures);
}

const WIDTHS = [1, 64, 256];

export const title = "Durable waits, 1 KB, node-redis";

/** @type {Row[]} */
export const rows = [
  ...WIDTHS.map((width) => speed(BULLMQ, "one process", width === 64 ? 2 : 1, { width })),
  ...WIDTHS.map((width) => speed(BULLMQ, "worker in another process", 1, { width, isRemote: true })),
  ...WIDTHS.map((width) => speed(BULLMQ, "two of three signals", width === 64 ? 1 : 0.5, { width, isQuorum: true })),
  speed(BULLMQ, "2 ms round trip", 1, { width: 1, isDelayed: true }),
  cost(BULLMQ, "CPU for each", 1, redisCpu),
  cost(BULLMQ, "memory for one that is waiting", 1.1, redisMemory("waiting")),
  cost(BULLMQ, "memory for one that is done", 1.1, redisMemory("done")),
  ...WIDTHS.map((width) => speed(RELEASE, "one process", width === 1 ? 1.5 : 1.25, { width })),
  speed(RELEASE, "2 ms round trip", 1, { width: 1, isDelayed: true }),
  cost(RELEASE, "CPU for each", 0.6, redisCpu),
  cost(RELEASE, "memory for one that is waiting", 1, redisMemory("waiting")),
  cost(RELEASE, "memory for one that is done", 1, redisMemory("done")),
  {
    name: "Beside no encryptionKeys: time for each, 64 in flight",
    target: atMost(1.1, "x"),
    measure: () => withRedis(encrypting),
  },
];
