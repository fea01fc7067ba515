// A worker in a process of its own. A wait whose data is "poison" kills it; one whose data is "block" holds its loop.
import { readFileSync, writeSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";

const [url, name, options] = process.argv.slice(2);
const redis = await createClient({ url }).connect();
const waits = createWaits({ redis, name, log: { warn() {} } });

async function handler({ data }, { abortSignal }) {
  if (data === "poison") process.kill(process.pid, "SIGKILL");
  if (data !== "block") return setTimeout(20, "child");
  writeSync(1, "blocked\n");
  readFileSync(0);
  await new Promise((resolve) => abortSignal.addEventListener("abort", resolve));
  writeSync(1, abortSignal.reason.code);
  return "stale";
}
const worker = waits.work(handler, { onTimeout: handler, ...JSON.parse(options) });

for (let stats; !stats || stats.ready + stats.running > 0; await setTimeout(10)) stats = await waits.stats();
await worker.close();
await redis.close();
