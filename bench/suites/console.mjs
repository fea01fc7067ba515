// Whether the console's pages cost the same in a large queue, and how large a list page is.
import { createConsole } from "@adjudicate/runtime/web";
import { KB, makeEnvelopes } from "../intents.mjs";
import { fill, ourQueue } from "../queues.mjs";
import { withRedis } from "../server.mjs";
import { atMost, formatRatios, formatTime } from "../table.mjs";
import { inFlight, interleave, median, pairedRatios, timeEach } from "../timing.mjs";

/** @import { Client } from "../server.mjs" */

const [MANY, FEW] = [500_000, 5000];
const USER = { by: "bench", canSteer: true, canSignal: true, canErase: true, canSeeContents: true };

/** Gives a function that reads each page, by its name. @param {Client} redis @param {number} count */
async function pagesAmong(redis, count) {
  const queue = ourQueue({ redis });
  await fill(queue, makeEnvelopes(1000, KB), count);
  const handler = createConsole({ queues: [queue.waits], authorize: () => USER });
  const { waits, cursor } = await queue.waits.page({ status: "waiting" });
  const [{ id, signal, correlationId }] = waits;
  /** @param {Record<string, string>} [fields] */
  const reader = (fields) => async () => {
    const query = new URLSearchParams(fields && { queue: queue.name, ...fields });
    const response = await handler(new Request(`http://127.0.0.1/?${query}`));
    if (!response.ok) throw new Error(`A page answered ${response.status}`);
    return response.text();
  };
  return {
    overview: reader(),
    list: reader({ status: "waiting" }),
    "next page": reader({ status: "waiting", cursor: `${cursor}` }),
    "by id": reader({ find: id.slice(0, 8) }),
    "by address": reader({ find: `${signal} ${correlationId}` }),
    wait: reader({ id }),
  };
}

/** The figure is the worst page's. @param {Client} largeRedis @param {Client} smallRedis */
async function largeAgainstSmall(largeRedis, smallRedis) {
  const [large, small] = [await pagesAmong(largeRedis, MANY), await pagesAmong(smallRedis, FEW)];
  /** @param {() => Promise<string>} read */
  const turn = (read) => () => timeEach(10, () => inFlight(Array(10).fill(0), 1, read));
  const lines = [];
  let figure = 0;
  for (const name of /** @type {(keyof typeof large)[]} */ (Object.keys(large))) {
    const costs = await interleave({ large: turn(large[name]), small: turn(small[name]) }, 2);
    const ratios = pairedRatios(costs.large, costs.small);
    lines.push(`${name}: ${formatTime(median(costs.large))}, ${formatRatios(ratios)}`);
    figure = Math.max(figure, median(ratios));
  }
  return { figure, cells: { Measured: lines.join("; ") } };
}

/** @param {Client} redis */
async function listSize(redis) {
  const figure = Buffer.byteLength(await (await pagesAmong(redis, FEW)).list()) / 1000;
  return { figure, cells: { Measured: `${figure.toFixed(1)} KB` } };
}

export const title = "The console, 1 KB, node-redis";

/** @type {import("../table.mjs").Row[]} */
export const rows = [
  {
    name: "Pages among 500,000 waits, beside 5,000",
    target: atMost(1.5, "x"),
    measure: () => withRedis((large) => withRedis((small) => largeAgainstSmall(large, small))),
  },
  { name: "Size of a full list page", target: atMost(50, " KB"), measure: () => withRedis(listSize) },
];
