// Bun's own client on REDIS_URL: refused bare, and through `fromIoredis` on both paths and for a wait.
import assert from "node:assert";
import { randomUUID } from "node:crypto";
import * as runtime from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";

const client = /** @type {any} */ (globalThis).Bun.redis;
const redis = runtime.fromIoredis(client);
const actor = /** @type {const} */ ({ sessionId: "s", principal: "user" });
const intent = /** @type {const} */ ({ version: 2, kind: "k", nonce: "n", taint: "TRUSTED", actor, payload: "é" });
const envelope = { ...intent, intentHash: runtime.computeIntentHash(intent) };

for (const atomic of [true, false]) {
  const prefix = randomUUID();
  const shared = { redis, rk: (/** @type {string} */ raw) => prefix + raw, signal: "go", atomic };
  const park = { ...shared, envelope, ttlSeconds: 60 };
  await assert.rejects(runtime.parkDeferredIntent({ ...park, redis: client }), /Bun client: pass fromIoredis/);
  assert.deepStrictEqual(await client.keys(`${prefix}*`), []);

  await client.send("SCRIPT", ["FLUSH"]);
  await runtime.parkDeferredIntent(park);
  const results = await Promise.all([1, 2, 3].map(() => runtime.resumeDeferredIntent({ ...shared, sessionId: "s" })));
  assert.strictEqual(results.filter(({ resumed }) => resumed).length, 1);
  for (const key of await client.keys(`${prefix}*`)) assert.ok((await client.ttl(key)) > 0);
}

const waits = createWaits({ redis, name: randomUUID() });
const address = { signal: "go", correlationId: "c" };
await waits.park({ envelope, ...address, timeoutMs: 60_000 });
await waits.signal({ ...address, data: { amount: 5 } });
/** @type {unknown[]} */
const handled = [];
await waits.drain(({ data }) => void handled.push(data), { onTimeout() {} });
assert.deepStrictEqual(handled, [{ amount: 5 }]);

client.close();
console.log("resumed");
