// Runs one piece of work on the addon, the baseline and the baseline's `node:crypto` variant, side by side.
import * as ours from "@adjudicate/runtime";
import * as baseline from "./baseline.mjs";
import { formatRatios, formatTime } from "./table.mjs";
import { interleave, median, pairedRatios } from "./timing.mjs";

/**
 * @typedef {typeof ours | typeof baseline | typeof baseline.bestPlainJs} Runtime
 * @param {(runtime: Runtime) => Promise<number>} turn
 * @param {number} [seconds]
 * @returns {Promise<import("./table.mjs").Measured>} The figure is the baseline's cost as a multiple of ours.
 */
export async function againstBaseline(turn, seconds) {
  const costs = await interleave(
    { ours: () => turn(ours), baseline: () => turn(baseline), best: () => turn(baseline.bestPlainJs) },
    seconds,
  );
  const ratios = pairedRatios(costs.baseline, costs.ours);
  return {
    figure: median(ratios),
    cells: {
      Ours: formatTime(median(costs.ours)),
      Baseline: formatTime(median(costs.baseline)),
      "vs baseline (quartiles)": formatRatios(ratios),
      "vs node:crypto": `${median(pairedRatios(costs.best, costs.ours)).toFixed(2)}x`,
    },
  };
}
