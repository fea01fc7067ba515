// Puts 100 MB of data through one worker, and prints the heap that is left while it is still open.
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { envelopeFor } from "../support/envelopes.mjs";

const redis = await createClient({ url: process.argv[2] }).connect();
const waits = createWaits({ redis, name: `memory-${process.pid}`, retentionMs: 0 });
let handled;
const worker = waits.work(() => handled(), { onTimeout() {} });
for (let correlationId = 0; correlationId < 200; correlationId++) {
  const address = { signal: "go", correlationId };
  await waits.park({ envelope: envelopeFor({ nonce: `${correlationId}` }), ...address, timeoutMs: 60_000 });
  await Promise.all([
    new Promise((resolve) => (handled = resolve)),
    waits.signal({ ...address, data: "x".repeat(500_000) }),
  ]);
}
globalThis.gc();
console.log(JSON.stringify({ heapMegabytes: process.memoryUsage().heapUsed / 1e6 }));
await worker.close();
await redis.close();
