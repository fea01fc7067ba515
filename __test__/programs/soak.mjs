// Steady mixed load for the given seconds. It prints what the process held at twenty moments, and what Redis kept.
import { getEventListeners } from "node:events";
import { setImmediate, setTimeout } from "node:timers/promises";
import { DEADLINE_HIT, parkDeferredIntent, resumeDeferredIntent, withDeadline } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { envelopeFor } from "../support/envelopes.mjs";

const [url, seconds] = process.argv.slice(2);
const redis = await createClient({ url }).connect();
const sealKeys = ["k".repeat(32)];
const waits = createWaits({
  redis,
  name: "soak",
  retentionMs: 1000,
  sealKeys,
  log: { warn() {} },
  quotaPerSession: 1000,
});
const { signal: abortSignal } = new AbortController();
const options = { onTimeout: handler, maxAttempts: 2, backoffMs: 5, leaseMs: 3000 };

function handler({ envelope: { payload }, cycle, attempt, data }, { defer, abortSignal }) {
  abortSignal.addEventListener("abort", () => {});
  if (payload.number % 1000 === 1 || (payload.number % 7 === 0 && attempt === 1)) throw new Error("no");
  return payload.number % 11 === 0 && cycle === 1 ? defer({ signal: "no", correlationId: "1", timeoutMs: 5 }) : data;
}

async function live(number) {
  const sessionId = `${number % 100}`;
  // One in fifty is large enough to be verified off the event loop.
  const envelope = envelopeFor({
    nonce: `${number}`,
    payload: { number, text: "é".repeat(number % 50 ? 200 : 20_000) },
    actor: { sessionId },
  });
  const address = { signal: "paid", correlationId: number };
  const { id } = await waits.park({ envelope, ...address, timeoutMs: number % 5 ? 60_000 : 10 });
  if (number % 13 === 0) await waits.cancel(id);
  if (number % 5) await waits.signal({ ...address, data: number });
  const shared = { redis, rk: String, signal: "paid", sealKeys };
  await parkDeferredIntent({ ...shared, envelope, ttlSeconds: 60 });
  if (!(await resumeDeferredIntent({ ...shared, sessionId })).resumed) throw new Error("An intent did not resume");
  if (number % 100) return;
  for await (const wait of withDeadline(waits.list({ sessionId }), abortSignal)) if (wait === DEADLINE_HIT) return;
  await waits.drain(handler, { ...options, abortSignal });
}

const listenersOf = (emitter) => emitter.eventNames().reduce((sum, name) => sum + emitter.listenerCount(name), 0);

const worker = waits.work(handler, options);
const [began, readings] = [performance.now(), []];
let lives = 0;
while (readings.length < 20) {
  await Promise.all([setTimeout(50), ...Array.from({ length: 20 }, () => live(lives++))]);
  if (performance.now() - began < (readings.length + 1) * seconds * 50) continue;
  globalThis.gc();
  await setImmediate();
  readings.push({
    megabytes: process.memoryUsage.rss() / 1e6,
    handles: process.getActiveResourcesInfo().length,
    listeners: listenersOf(process) + listenersOf(redis) + getEventListeners(abortSignal, "abort").length,
  });
}

const isSettled = async () =>
  Object.entries(await waits.stats()).every(([status, count]) => status === "dead" || !count);
while (!(await isSettled()) || (await redis.zRange("waits:{soak}:chores", 0, -1)).some((chore) => chore[0] !== "l"))
  await setTimeout(100);
await worker.close();
console.log(JSON.stringify({ lives, readings, dead: (await waits.stats()).dead }));
await redis.close();
