// A whole park and resume on the atomic path, beside the least that three round trips can cost.
import * as ours from "@adjudicate/runtime";
import * as baseline from "../baseline.mjs";
import { writeChart } from "../chart.mjs";
import { KB, cyclingTurn, makeEnvelopes, parkAndResume, sendBare, sendWithJson } from "../intents.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

/** @type {Parameters<typeof writeChart>[3]} */
const charted = [];

export const title = "Park and resume on Redis, atomic path, node-redis";

export const rows = [
  { name: "1 KB, one at a time", target: 2.5, bytes: KB, width: 1, count: 50 },
  { name: "1 KB, 64 in flight", target: 1.45, bytes: KB, width: 64, count: 384 },
  { name: "16 KB, one at a time", target: 1.8, bytes: 16 * KB, width: 1, count: 30 },
  { name: "16 KB, 64 in flight", target: 1.5, bytes: 16 * KB, width: 64, count: 128 },
  { name: "1 KB, 1 ms added each way", target: 2.8, bytes: KB, width: 1, count: 10, delayed: true },
].map(({ name, target, bytes, width, count, delayed }) => ({
  name,
  target: atLeast(target, "x"),
  measure: () => withRedis((client) => measure(name, client, makeEnvelopes(count, bytes), width), { delayed }),
}));

/**
 * @param {string} name
 * @param {import("../server.mjs").Client} client
 * @param {ours.IntentEnvelope[]} envelopes
 * @param {number} width
 * @returns {Promise<import("../table.mjs").Measured>}
 */
async function measure(name, client, envelopes, width) {
  const turn = cyclingTurn(client, envelopes, width);
  const costs = await interleave(
    {
      ours: turn((envelope) => parkAndResume(ours, client, envelope)),
      baseline: turn((envelope) => parkAndResume(baseline, client, envelope)),
      limit: turn(sendBare(client, envelopes)),
      floor: turn(sendWithJson(client)),
    },
    12,
  );
  const ratios = pairedRatios(costs.baseline, costs.ours);
  const [figure, limit] = [median(ratios), median(pairedRatios(costs.baseline, costs.limit))];
  if (charted.push({ name, bars: [figure, limit] }) === rows.length) {
    writeChart(
      "atomic.svg",
      "Park and resume: times as fast as the baseline",
      ["Atomic path", "Three bare commands"],
      charted,
    );
  }
  return {
    figure,
    cells: {
      Ours: formatTime(median(costs.ours)),
      Baseline: formatTime(median(costs.baseline)),
      "vs baseline (quartiles)": formatRatios(ratios),
      Limit: `${formatTime(median(costs.limit))}, ${limit.toFixed(2)}x`,
      "With JSON and SHA-256": `${median(pairedRatios(costs.baseline, costs.floor)).toFixed(2)}x`,
    },
  };
}
