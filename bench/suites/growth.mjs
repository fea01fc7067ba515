// Whether verifying stays linear on awkward text. Memory is a fresh process's peak, beyond what it held before.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { SHAPES, blobOfShape, verifyText } from "../shapes.mjs";
import { atMost, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios, timeEach } from "../timing.mjs";

const [SMALL, LARGE] = [2e6, 20e6];
const PROBE = fileURLToPath(new URL("../peak.mjs", import.meta.url));

/** @param {string} shape @returns {Promise<import("../table.mjs").Measured>} */
async function growthOf(shape) {
  const [small, large] = [SMALL, LARGE].map((bytes) => blobOfShape(shape, bytes));
  /** @param {string} text */
  const turn = (text) => () => timeEach(1, () => verifyText(text));
  const costs = await interleave({ small: turn(small), large: turn(large) }, 3);
  const peaks = [small, large].map((input) =>
    Number(execFileSync(process.execPath, ["--expose-gc", PROBE], { input })),
  );
  const [time, memory] = [median(pairedRatios(costs.large, costs.small)), peaks[1] / peaks[0]];
  const cells = {
    "Time at 20 MB": formatTime(median(costs.large)),
    "Time, over 2 MB's": `${time.toFixed(1)}x`,
    "Memory at 20 MB": `${Math.round(peaks[1])} MB`,
    "Memory, over 2 MB's": `${memory.toFixed(1)}x`,
  };
  return { figure: Math.max(time, memory), cells };
}

export const title = "Verifying a stored blob at ten times the size";

export const rows = Object.keys(SHAPES).map((name) => ({
  name,
  target: atMost(15, "x"),
  measure: () => growthOf(name),
}));
