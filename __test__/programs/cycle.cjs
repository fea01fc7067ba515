// One park and resume in memory, for programs that cannot load the tests' support.
const {
  computeIntentHash,
  createMemoryRedis,
  parkDeferredIntent,
  resumeDeferredIntent,
} = require("@adjudicate/runtime");

module.exports = async function cycle(bytes, redis = createMemoryRedis()) {
  const actor = { sessionId: "s", principal: "user" };
  const intent = { version: 2, kind: "k", nonce: "n", taint: "TRUSTED", actor, payload: "x".repeat(bytes) };
  const shared = { signal: "go", redis, rk: (raw) => raw };
  await parkDeferredIntent({
    ...shared,
    envelope: { ...intent, intentHash: computeIntentHash(intent) },
    ttlSeconds: 60,
  });
  return resumeDeferredIntent({ ...shared, sessionId: "s" });
};
