// How soon a worker in another process starts a handler, and how little an idle one sends, beside BullMQ.
import { setTimeout } from "node:timers/promises";
import { KB, makeEnvelopes } from "../intents.mjs";
import { ourQueue, sharedNow, theirQueue } from "../queues.mjs";
import { withRedis } from "../server.mjs";
import { atMost, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

/**
 * @import { Client } from "../server.mjs"
 * @import { Measured } from "../table.mjs"
 */

/** @param {Client} redis @param {number} port @returns {Promise<Measured>} */
async function signalToHandler(redis, port) {
  const [ours, theirs, envelopes] = [ourQueue({ redis }), theirQueue(port), makeEnvelopes(30, KB)];
  const workers = await Promise.all([ours, theirs].map((queue) => queue.workElsewhere(port)));
  /** @param {{ park(envelope: any): Promise<any>, release(ticket: any): Promise<number> }} queue */
  const turn = (queue) => async () => {
    const samples = [];
    for (const envelope of envelopes) {
      const ticket = await queue.park(envelope);
      // The worker falls idle.
      await setTimeout(5);
      const sentAt = sharedNow();
      samples.push((await queue.release(ticket)) - sentAt);
    }
    return median(samples);
  };
  const costs = await interleave({ ours: turn(ours), theirs: turn(theirs) });
  await Promise.all([...workers, theirs].map((part) => part.close()));
  const ratios = pairedRatios(costs.ours, costs.theirs);
  const [Ours, Beside] = [costs.ours, costs.theirs].map((cost) => formatTime(median(cost)));
  return { figure: median(ratios), cells: { Ours, Beside, Ratio: formatRatios(ratios) } };
}

/**
 * Counts what clients send in a minute, from three seconds after the worker starts. Scripts' own commands do not count.
 * @param {(redis: Client, port: number) => Promise<{ close(): Promise<unknown> }[]>} start
 */
const commandsInAMinute = (start) =>
  withRedis(async (redis, port) => {
    const parts = await start(redis, port);
    await setTimeout(3000);
    let count = 0;
    await redis.monitor((line) => void (count += Number(!/^\S+ \[\d+ lua\]/.test(line))));
    await setTimeout(60_000);
    const counted = count;
    await Promise.all(parts.map((part) => part.close()));
    return counted;
  });

/** @returns {Promise<Measured>} */
async function idleCommands() {
  const [ours, theirs] = await Promise.all([
    commandsInAMinute(async (redis, port) => [await ourQueue({ redis }).workElsewhere(port)]),
    commandsInAMinute(async (_, port) => {
      const queue = theirQueue(port);
      return [queue, await queue.workElsewhere(port)];
    }),
  ]);
  return { figure: ours, cells: { Ours: `${ours}`, Beside: `${theirs}` } };
}

export const title = "Waking a worker in another process, with a subscriber, beside BullMQ";

export const rows = [
  { name: "Signal to handler, median", target: atMost(1.5, "x"), measure: () => withRedis(signalToHandler) },
  { name: "Commands from an idle worker in a minute", target: atMost(10, ""), measure: idleCommands },
];
