// What a large queue costs: Redis's longest script, an upgrade, and the time of a call as the queue grows.
import { setMaxListeners } from "node:events";
import { KB, makeEnvelopes } from "../intents.mjs";
import { fillFormat1 } from "../format1.mjs";
import { CONCURRENCY, HOUR, SIGNAL, fill, ourQueue } from "../queues.mjs";
import { withRedis } from "../server.mjs";
import { atMost, formatRatios, formatTime } from "../table.mjs";
import { inFlight, interleave, median, pairedRatios, quantile, timeEach } from "../timing.mjs";

/**
 * @import { Client } from "../server.mjs"
 * @import { Measured, Row } from "../table.mjs"
 * @typedef {ReturnType<typeof ourQueue>} OurQueue
 */

const CROWD = 100_000;

/**
 * Redis's own slow log is the clock.
 * @param {(queue: OurQueue, redis: Client) => Promise<() => Promise<unknown>>} prepare Gives the work to be watched.
 * @returns {Promise<Measured>}
 */
const longestScript = (prepare) =>
  withRedis(async (redis) => {
    const work = await prepare(ourQueue({ redis }), redis);
    await redis.configSet({ "slowlog-log-slower-than": "500", "slowlog-max-len": "100000" });
    await redis.sendCommand(["SLOWLOG", "RESET"]);
    await work();
    const log = /** @type {[number, number, number, string[]][]} */ (await redis.sendCommand(["SLOWLOG", "GET", "-1"]));
    const times = log.filter(([, , , [command]]) => /^eval/i.test(command)).map(([, , micros]) => micros / 1000);
    const [middle, high, figure] = [0.5, 0.99, 1].map((fraction) => quantile(times, fraction));
    return {
      figure,
      cells: { Ours: formatTime(figure), Beside: `median ${formatTime(middle)}, 99% ${formatTime(high)}` },
    };
  });

/** @param {number} expected @param {number} found */
function expectCount(expected, found) {
  if (found !== expected) throw new Error(`It reached ${found} waits, and not ${expected}`);
}

const restock = { signal: SIGNAL, correlationId: "restock" };

/** Each wait listens for one signal that all share, and for others of its own. @param {OurQueue} queue @param {number} addresses */
function parkCrowd({ waits }, addresses) {
  return inFlight(makeEnvelopes(CROWD, KB), 256, (envelope) => {
    const own = Array.from({ length: addresses - 1 }, (_, at) => ({
      signal: `${at}`,
      correlationId: envelope.intentHash,
    }));
    return waits.park({ envelope, on: [restock, ...own], need: "any", timeoutMs: HOUR });
  });
}

/** @param {number} addresses */
const fanOut = (addresses) =>
  longestScript(async (queue) => {
    await parkCrowd(queue, addresses);
    return async () => expectCount(CROWD, (await queue.waits.signal(restock)).released);
  });

const erasure = () =>
  longestScript(async (queue) => {
    await parkCrowd(queue, 1);
    return async () => expectCount(CROWD, (await queue.waits.erase(restock)).erased);
  });

/** Gives the queue's first write, which upgrades it. @param {OurQueue} queue @param {Client} redis */
async function upgrading({ waits, name }, redis) {
  await fillFormat1(redis, name, CROWD);
  return async () => (await waits.pause(), expectCount(CROWD, (await waits.stats()).waiting));
}

/** @param {Client} redis @returns {Promise<Measured>} */
async function timeToUpgrade(redis) {
  const figure = (await timeEach(1, await upgrading(ourQueue({ redis }), redis))) / 1000;
  return { figure, cells: { Ours: `${figure.toFixed(1)} s` } };
}

/** @type {Record<string, (queue: OurQueue) => Promise<unknown>>} */
const CALLS = {
  "page by status": ({ waits }) => waits.page({ status: "waiting" }),
  "the next page": async ({ waits }) =>
    waits.page({ status: "waiting", cursor: `${(await waits.page({ status: "waiting" })).cursor}` }),
  health: ({ waits }) => waits.health(),
};

/** Each queue has a server of its own, and keeps its size: what is timed is removed at once. @param {Client[]} clients */
async function largeAgainstSmall(...clients) {
  const [[large, small], envelopes] = [
    clients.map((redis) => ourQueue({ redis, retentionMs: 0 })),
    makeEnvelopes(1000, KB),
  ];
  await fill(large, envelopes, 500_000);
  await fill(small, envelopes, 5000);
  const workers = [large.work(), small.work()];
  /** @type {Record<string, (queue: OurQueue) => Promise<number>>} */
  const turns = { "a life": (queue) => queue.lives(envelopes, CONCURRENCY) };
  for (const [name, call] of Object.entries(CALLS)) {
    turns[name] = (queue) => timeEach(20, () => inFlight(Array(20).fill(queue), 1, call));
  }
  /** @type {Record<string, string>} */
  const cells = {};
  let figure = 0;
  for (const [name, turn] of Object.entries(turns)) {
    const costs = await interleave({ large: () => turn(large), small: () => turn(small) }, 3);
    const ratios = pairedRatios(costs.large, costs.small);
    cells[name] = `${formatTime(median(costs.large))}, ${formatRatios(ratios)}`;
    figure = Math.max(figure, median(ratios));
  }
  await Promise.all(workers.map((worker) => worker.close()));
  return {
    figure,
    cells: {
      Ratio: Object.entries(cells)
        .map((cell) => cell.join(": "))
        .join("; "),
    },
  };
}

/** @param {Client} redis @returns {Promise<Measured>} */
async function pendingOutcomes(redis) {
  const { waits } = ourQueue({ redis });
  const parks = makeEnvelopes(1000, KB).map((envelope) => waits.park({ envelope, ...restock, timeoutMs: HOUR }));
  const ids = (await Promise.all(parks)).map((result) => (result.parked ? result.id : ""));
  const commands = [];
  for (const count of [1000, 10]) {
    await redis.configResetStat();
    const abortSignal = AbortSignal.timeout(3050);
    setMaxListeners(count, abortSignal);
    await Promise.allSettled(ids.slice(0, count).map((id) => waits.outcome(id, { timeoutMs: HOUR, abortSignal })));
    commands.push(
      [...(await redis.info("commandstats")).matchAll(/:calls=(\d+)/g)].reduce((sum, [, n]) => sum + +n, 0),
    );
  }
  const figure = commands[0] / commands[1];
  return { figure, cells: { Ours: `${commands[0]}`, Beside: `${commands[1]}`, Ratio: `${figure.toFixed(2)}x` } };
}

export const title = "Large queues, 1 KB, node-redis";

const SHORT = atMost(10, " ms");

/** @type {Row[]} */
export const rows = [
  { name: "Longest script, fan-out to 100,000", target: SHORT, measure: () => fanOut(1) },
  { name: "Longest script, the same with eight addresses each", target: SHORT, measure: () => fanOut(8) },
  { name: "Longest script, erasing 100,000", target: SHORT, measure: erasure },
  {
    name: "Longest script, upgrading 100,000 of format 1",
    target: atMost(50, " ms"),
    measure: () => longestScript(upgrading),
  },
  { name: "Time to upgrade 100,000 of format 1", target: atMost(30, " s"), measure: () => withRedis(timeToUpgrade) },
  {
    name: "Calls among 500,000 waits, beside 5,000",
    target: atMost(1.5, "x"),
    measure: () => withRedis((large) => withRedis((small) => largeAgainstSmall(large, small))),
  },
  {
    name: "Commands for 1,000 pending outcomes, beside ten",
    target: atMost(1, "x"),
    measure: () => withRedis(pendingOutcomes),
  },
];
