// How many waits are parked, signalled and handled in a second, beside BullMQ on the same Redis.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { KB, makeEnvelopes } from "../intents.mjs";
import { ourQueue, theirQueue } from "../queues.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, atMost, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

/**
 * @import { Client } from "../server.mjs"
 * @import { Measured, Row } from "../table.mjs"
 * @typedef {{ width: number, isRemote?: boolean, isQuorum?: boolean, isDelayed?: boolean }} Load
 */

/** A built checkout of another version, to compare with. */
const { BENCH_OTHER_BUILD } = process.env;

/** @param {Record<string, number[]>} costs @returns {Measured} */
function perSecond({ ours, theirs }) {
  const ratios = pairedRatios(theirs, ours);
  const [Ours, Beside] = [ours, theirs].map((cost) => `${Math.round(1000 / median(cost))} a second`);
  return { figure: median(ratios), cells: { Ours, Beside, Ratio: formatRatios(ratios) } };
}

/** @param {Load} load */
const envelopesFor = ({ width, isDelayed }) => makeEnvelopes(isDelayed ? 30 : width === 1 ? 200 : 1000, KB);

/** @param {Load} load @returns {Promise<Measured>} */
const besideBullMq = (load) =>
  withRedis(
    async (redis, port) => {
      const { width, isRemote, isQuorum } = load;
      const [ours, theirs, envelopes] = [ourQueue({ redis }, { isQuorum }), theirQueue(port), envelopesFor(load)];
      const workers = await Promise.all([ours, theirs].map((it) => (isRemote ? it.workElsewhere(port) : it.work())));
      // A wait with a condition takes its id from its intent alone, so each turn needs intents of its own.
      let turns = 0;
      const intents = () => (isQuorum ? makeEnvelopes(envelopes.length, KB, `${turns++}`) : envelopes);
      const costs = await interleave(
        { ours: () => ours.lives(intents(), width), theirs: () => theirs.lives(envelopes, width) },
        10,
      );
      await Promise.all([...workers, theirs].map((part) => part.close()));
      return perSecond(costs);
    },
    { delayed: load.isDelayed },
  );

/** @param {Load} load @returns {Promise<Measured>} */
const besideOtherBuild = (load) =>
  withRedis(async (redis) => {
    const open = createRequire(import.meta.url)(resolve(`${BENCH_OTHER_BUILD}`, "lib/waits/index.js")).createWaits;
    const [ours, theirs, envelopes] = [ourQueue({ redis }), ourQueue({ redis }, { open }), envelopesFor(load)];
    const workers = [ours.work(), theirs.work()];
    const turns = { ours: () => ours.lives(envelopes, load.width), theirs: () => theirs.lives(envelopes, load.width) };
    const costs = await interleave(turns);
    await Promise.all(workers.map((worker) => worker.close()));
    return perSecond(costs);
  });

/** @param {Client} redis @param {number} port @returns {Promise<Measured>} */
async function redisCpu(redis, port) {
  const [ours, theirs, envelopes] = [ourQueue({ redis }), theirQueue(port), makeEnvelopes(2000, KB)];
  const workers = [ours.work(), theirs.work()];
  const usedMs = async () =>
    [...(await redis.info("cpu")).matchAll(/used_cpu_(?:sys|user):([\d.]+)/g)].reduce(
      (sum, [, s]) => sum + +s * 1000,
      0,
    );
  /** @param {typeof ours | typeof theirs} queue */
  const turn = (queue) => async () => {
    const before = await usedMs();
    await queue.lives(envelopes, 64);
    return ((await usedMs()) - before) / envelopes.length;
  };
  const costs = await interleave({ ours: turn(ours), theirs: turn(theirs) }, 10);
  await Promise.all([...workers, theirs].map((part) => part.close()));
  const ratios = pairedRatios(costs.ours, costs.theirs);
  const [Ours, Beside] = [costs.ours, costs.theirs].map((cost) => formatTime(median(cost)));
  return { figure: median(ratios), cells: { Ours, Beside, Ratio: formatRatios(ratios) } };
}

/** @param {string} name @param {number} least @param {Load} load @returns {Row} */
const row = (name, least, load) => ({ name, target: atLeast(least, "x"), measure: () => besideBullMq(load) });

export const title = "Durable waits beside BullMQ, 1 KB, node-redis";

/** @type {Row[]} */
export const rows = [
  row("One process, alone", 1, { width: 1 }),
  row("One process, 64 in flight", 3, { width: 64 }),
  row("One process, 256 in flight", 1.5, { width: 256 }),
  row("Worker in another process, alone", 1, { width: 1, isRemote: true }),
  row("Worker in another process, 64 in flight", 1, { width: 64, isRemote: true }),
  row("Worker in another process, 256 in flight", 1, { width: 256, isRemote: true }),
  row("Two of three signals, alone", 0.5, { width: 1, isQuorum: true }),
  row("Two of three signals, 64 in flight", 1, { width: 64, isQuorum: true }),
  row("Two of three signals, 256 in flight", 0.5, { width: 256, isQuorum: true }),
  row("Through a proxy that adds 1 ms each way, alone", 1, { width: 1, isDelayed: true }),
  { name: "Redis's CPU for each, 64 in flight", target: atMost(0.45, "x"), measure: () => withRedis(redisCpu) },
  ...(BENCH_OTHER_BUILD ? [1, 64, 256] : []).map((width) => ({
    name: `Beside the other build, ${width} in flight`,
    target: atLeast(1, "x"),
    measure: () => besideOtherBuild({ width }),
  })),
];
