// The one way to look for a leak: resident memory, which counts the addon's allocations as the heap does not.
import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { median } from "./timing.mjs";

const READINGS = 20;

/** @param {number} megabytes */
const format = (megabytes) => `${megabytes.toFixed(1)} MB`;

/** This process's peak, on Linux. `maxRSS` would count that of the parent which forked it. */
export const peakMegabytes = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1]) / 1000;

/**
 * Runs `batch` that many times. The first fifth is warm-up, and the second fifth is compared with the last.
 * @param {number} batches
 * @param {() => Promise<unknown>} batch
 * @returns {Promise<import("./table.mjs").Measured>} The figure is the growth in MB.
 */
export async function residentGrowth(batches, batch) {
  const readings = [];
  for (let done = 0; readings.length < READINGS;) {
    for (; done < (batches * (readings.length + 1)) / READINGS; done++) await batch();
    globalThis.gc?.();
    // Native finalizers run on a later turn than the collection.
    await setImmediate();
    readings.push(process.memoryUsage.rss() / 1e6);
  }
  const fifth = READINGS / 5;
  const [early, late] = [median(readings.slice(fifth, 2 * fifth)), median(readings.slice(-fifth))];
  const figure = late - early;
  return { figure, cells: { "Second fifth": format(early), "Last fifth": format(late), Growth: format(figure) } };
}
