// The atomic path beside the last release's.
import * as ours from "@adjudicate/runtime";
import { KB, cyclingTurn, makeEnvelopes, parkAndResume } from "../intents.mjs";
import { loadRelease } from "../release.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

export const title = "Park and resume on Redis, atomic path, beside the last release";

export const rows = [
  { name: "1 KB, one at a time", width: 1, count: 50 },
  { name: "1 KB, 64 in flight", width: 64, count: 384 },
].map(({ name, width, count }) => ({
  name,
  target: atLeast(0.97, "x"),
  measure: () => withRedis((client) => measure(client, makeEnvelopes(count, KB), width)),
}));

/**
 * @param {import("../server.mjs").Client} client
 * @param {ours.IntentEnvelope[]} envelopes
 * @param {number} width
 * @returns {Promise<import("../table.mjs").Measured>}
 */
async function measure(client, envelopes, width) {
  const [release, turn] = [await loadRelease("index.js"), cyclingTurn(client, envelopes, width)];
  const costs = await interleave(
    {
      ours: turn((envelope) => parkAndResume(ours, client, envelope)),
      release: turn((envelope) => parkAndResume(release, client, envelope)),
    },
    12,
  );
  const ratios = pairedRatios(costs.release, costs.ours);
  return {
    figure: median(ratios),
    cells: {
      Ours: formatTime(median(costs.ours)),
      Release: formatTime(median(costs.release)),
      "vs release (quartiles)": formatRatios(ratios),
    },
  };
}
