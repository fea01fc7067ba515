// What the package costs an application that only imports it. Each sample is a fresh process.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { atMost } from "../table.mjs";
import { median } from "../timing.mjs";

const root = new URL("../../", import.meta.url);

// An application has started the module loader and its thread pool before it reaches this import.
const PROBE = `
  import { readdirSync } from "node:fs";
  await import("./lib/clock.js?warm-up");
  const threads = () => (process.platform === "linux" ? readdirSync("/proc/self/task").length : NaN);
  const before = [performance.now(), process.memoryUsage.rss(), threads()];
  await import("@adjudicate/runtime");
  const after = [performance.now(), process.memoryUsage.rss(), threads()];
  console.log(JSON.stringify(after.map((value, at) => value - before[at])));`;

/** @type {number[][] | undefined} */
let samples;

/** @param {number} column */
function probed(column) {
  const sample = () =>
    execFileSync(process.execPath, ["--input-type=module", "-e", PROBE], { cwd: root, encoding: "utf8" });
  samples ??= Array.from({ length: 21 }, () => JSON.parse(sample()));
  return median(samples.map((values) => values[column]));
}

function binaryBytes() {
  const binaries = readdirSync(root).filter((name) => name.endsWith(".node"));
  return Math.max(...binaries.map((name) => statSync(new URL(name, root)).size));
}

/** @param {string} name @param {number} bound @param {string} unit @param {() => number} read */
const row = (name, bound, unit, read) => ({
  name,
  target: atMost(bound, unit),
  measure: async () => ({ figure: read(), cells: { Measured: `${Number(read().toPrecision(3))}${unit}` } }),
});

export const title = "The cost of importing the main entry";

export const rows = [
  row("The binary", 2.5, " MB", () => binaryBytes() / 1e6),
  row("Time", 15, " ms", () => probed(0)),
  row("Resident memory", 5, " MB", () => probed(1) / 1e6),
  row("Threads", 0, "", () => probed(2)),
];
