// Runs a worker with a subscriber straight from `duplicate()`, which nobody closes. The process must end by itself.
import { createWaits } from "@adjudicate/runtime/waits";

const [library, url, subscriberUrl, name, closesWhen] = process.argv.slice(2);
const redis = await (await import(library)).createClient({ url }).connect();
const subscriber = redis.duplicate({ url: subscriberUrl });
const waits = createWaits({ redis, name, subscriber, log: { warn() {} } });

let worker;
const handled = new Promise(
  (resolve) => (worker = waits.work(({ id }) => resolve(id), { onTimeout() {}, pollMs: 3_600_000 })),
);
console.log(closesWhen === "handled" ? await handled : await waits.outcome("unknown", { timeoutMs: 0 }));
await worker.close();
await redis.quit();
