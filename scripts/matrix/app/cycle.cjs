// A small and a large intent, parked and resumed on REDIS_URL, or in memory without one.
const assert = require("node:assert");
const { randomUUID } = require("node:crypto");

/** @param {typeof import("@adjudicate/runtime")} runtime */
module.exports = async function cycle(runtime) {
  const url = process.env.REDIS_URL;
  const client = url ? await require("redis").createClient({ url }).connect() : undefined;
  const shared = { redis: client ?? runtime.createMemoryRedis(), rk: String, signal: "go", atomic: true };
  for (const payload of ["é", "x".repeat(100_000)]) {
    const actor = /** @type {const} */ ({ sessionId: randomUUID(), principal: "user" });
    const intent = /** @type {const} */ ({ version: 2, kind: "k", nonce: "n", taint: "TRUSTED", actor, payload });
    const envelope = { ...intent, intentHash: runtime.computeIntentHash(intent) };
    await runtime.parkDeferredIntent({ ...shared, envelope, ttlSeconds: 60 });
    const { parked } = await runtime.resumeDeferredIntent({ ...shared, sessionId: actor.sessionId });
    assert.strictEqual(parked?.envelope.payload, payload);
  }
  await client?.close();
  return "resumed";
};
