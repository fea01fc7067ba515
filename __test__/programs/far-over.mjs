// Gives one call a value far over its limit. It prints the refusal, and how much memory that took beyond the value's own.
import { createMemoryRedis, parkDeferredIntent } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { envelopeFor, nestedText } from "../support/envelopes.mjs";

const [url, field, shape] = process.argv.slice(2);
const redis = await createClient({ url }).connect();
const waits = createWaits({ redis, name: `far-over-${process.pid}`, log: { warn() {} } });
const value = shape === "deep" ? JSON.parse(nestedText(500_000)) : Buffer.alloc(100e6, "x").toString();
const address = { signal: "go", correlationId: "c" };
const sound = { envelope: envelopeFor(), ...address, timeoutMs: 60_000 };
const envelope = { ...sound.envelope, payload: value };

async function work(handler) {
  const { id } = await waits.park(sound);
  await waits.signal(address);
  await waits.drain(handler, { onTimeout: handler });
  return (await waits.get(id)).error.slice(0, 100);
}

const calls = {
  blob: () => parkDeferredIntent({ envelope, signal: "go", ttlSeconds: 60, redis: createMemoryRedis(), rk: String }),
  envelope: () => waits.park({ ...sound, envelope }),
  data: () => waits.signal({ ...address, data: value }),
  sessionId: () => waits.list({ sessionId: value }).next(),
  name: async () => createWaits({ redis, name: value }),
  result: () => work(() => value),
  error: () => work(() => Promise.reject(new Error(value))),
};

const before = process.resourceUsage().maxRSS;
const call = calls[field] ?? (() => waits.park({ ...sound, [field]: value }));
const outcome = await call().catch((error) => `${error.code} ${error.message}`);
console.log(JSON.stringify({ outcome, megabytes: (process.resourceUsage().maxRSS - before) / 1000 }));
await redis.close();
