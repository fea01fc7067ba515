// Whether the operator's command lists in flat memory.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parkDeferredIntent } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { makeEnvelopes, withNewKey } from "../intents.mjs";
import { withRedis } from "../server.mjs";
import { atMost } from "../table.mjs";
import { inFlight } from "../timing.mjs";

/** @typedef {(redis: import("../server.mjs").Client, number: number) => Promise<unknown>} Add */

const BIN = fileURLToPath(new URL("../../cli/main.js", import.meta.url));
const REPORT = `data:text/javascript,import { peakMegabytes } from "${new URL("../resident.mjs", import.meta.url)}";
  process.on("exit", () => console.error(peakMegabytes()));`;
const [envelope] = makeEnvelopes(1, 256);

/** Its peak resident memory in MB. @param {string} command @param {number} port @param {number} entries */
async function peakOf(command, port, entries) {
  const child = spawn(process.execPath, ["--import", REPORT, BIN, command, "--url", `redis://127.0.0.1:${port}`]);
  let lines = 0;
  for await (const chunk of child.stdout) lines += String(chunk).split("\n").length - 1;
  if (lines < entries) throw new Error(`${command} printed ${lines} lines for ${entries} entries`);
  return Number(await text(child.stderr));
}

/** @param {string} command @param {Add} add */
const growthOf = (command, add) =>
  withRedis(async (client, port) => {
    const numbers = Array.from({ length: 500_000 }, (_, number) => number);
    const peaks = [];
    for (const [from, to] of [
      [0, 50_000],
      [50_000, 500_000],
    ]) {
      await inFlight(numbers.slice(from, to), 256, (number) => add(client, number));
      peaks.push(await peakOf(command, port, to));
    }
    const [few, many] = peaks.map((peak) => `${Math.round(peak)} MB`);
    return { figure: peaks[1] / peaks[0], cells: { "50,000 entries": few, "500,000 entries": many } };
  });

/** @type {Add} */
const addWait = (redis, number) =>
  createWaits({ redis, quotaPerSession: Infinity }).park({
    envelope: withNewKey(envelope),
    signal: "go",
    correlationId: `${number}`,
    timeoutMs: 1e9,
  });

/** @type {Add} */
const addIntent = (redis, number) =>
  parkDeferredIntent({
    envelope: { ...envelope, actor: { sessionId: `${number}` } },
    signal: "go",
    ttlSeconds: 1e6,
    redis,
    rk: String,
  });

export const title = "The command's peak resident memory";

export const rows = [
  { name: "list", target: atMost(1.3, "x"), measure: () => growthOf("list", addWait) },
  { name: "parked", target: atMost(1.3, "x"), measure: () => growthOf("parked", addIntent) },
];
