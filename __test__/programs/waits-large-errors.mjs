// 150 handlers throw 4 MiB each while Redis is held back. Prints by how much the process has grown by then.
import { setImmediate } from "node:timers/promises";
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { envelopeFor } from "../support/envelopes.mjs";

const COUNT = 150;
const client = await createClient({ url: process.argv[2] }).connect();
let held, release;
const whenReleased = (method) => async (script, options) => (await held, client[method](script, options));
const redis = { eval: whenReleased("eval"), evalSha: whenReleased("evalSha") };
const waits = createWaits({ redis, name: `errors-${process.pid}`, quotaPerSession: Infinity, log: { warn() {} } });
for (let correlationId = 0; correlationId < COUNT; correlationId++) {
  await waits.park({
    envelope: envelopeFor({ nonce: `${correlationId}` }),
    signal: "go",
    correlationId,
    deadline: new Date(0),
  });
}

let begin;
const begun = new Promise((resolve) => (begin = resolve));
let [turn, started] = [begun, 0];
async function handler() {
  if (++started === COUNT) {
    held = new Promise((resolve) => (release = resolve));
    begin();
  }
  await (turn = turn.then(() => setImmediate()));
  throw new Error(Buffer.alloc(4 << 20, "x").toString());
}
const before = process.memoryUsage.rss();
const drained = waits.drain(handler, { onTimeout: handler, concurrency: COUNT, maxAttempts: 1, leaseMs: 120_000 });
await begun;
await turn.then(() => setImmediate());
globalThis.gc();
const grownMegabytes = (process.memoryUsage.rss() - before) / 1e6;
release();
await drained;
console.log(JSON.stringify({ dead: (await waits.stats()).dead, grownMegabytes }));
await client.close();
