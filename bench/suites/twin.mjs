// What the bridge costs: the atomic path beside its twin in plain JavaScript.
import * as ours from "@adjudicate/runtime";
import { KB, cyclingTurn, makeEnvelopes, parkAndResume } from "../intents.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";
import { createTwin } from "../twin.mjs";

export const title = "Park and resume on Redis, atomic path, beside the same scripts driven by plain JavaScript";

export const rows = [
  { name: "1 KB, one at a time", width: 1, count: 50 },
  { name: "1 KB, 64 in flight", width: 64, count: 384 },
].map(({ name, width, count }) => ({
  name,
  target: atLeast(0.95, "x"),
  measure: () => withRedis((client) => measure(client, makeEnvelopes(count, KB), width)),
}));

/**
 * @param {import("../server.mjs").Client} client
 * @param {ours.IntentEnvelope[]} envelopes
 * @param {number} width
 * @returns {Promise<import("../table.mjs").Measured>}
 */
async function measure(client, envelopes, width) {
  const [twin, turn] = [await createTwin(client), cyclingTurn(client, envelopes, width)];
  const costs = await interleave(
    {
      ours: turn((envelope) => parkAndResume(ours, client, envelope)),
      twin: turn((envelope) => parkAndResume(twin, client, envelope)),
    },
    12,
  );
  const ratios = pairedRatios(costs.twin, costs.ours);
  return {
    figure: median(ratios),
    cells: {
      Ours: formatTime(median(costs.ours)),
      Twin: formatTime(median(costs.twin)),
      "vs twin (quartiles)": formatRatios(ratios),
    },
  };
}
