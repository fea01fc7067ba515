import { computeIntentHash, createMemoryRedis, parkDeferredIntent, resumeDeferredIntent } from "@adjudicate/runtime";
import { toJsonValue } from "@adjudicate/runtime/adapter-runtime";

const actor = { sessionId: "s", principal: "user" } as const;
const intent = { version: 2, kind: "k", nonce: "n", taint: "TRUSTED", actor, payload: toJsonValue("resumed") } as const;
const shared = { redis: createMemoryRedis(), rk: String, signal: "go" };
await parkDeferredIntent({ ...shared, envelope: { ...intent, intentHash: computeIntentHash(intent) }, ttlSeconds: 60 });
console.log((await resumeDeferredIntent({ ...shared, sessionId: "s" })).parked?.envelope.payload);
