import { computeIntentHash, createMemoryRedis, parkDeferredIntent, resumeDeferredIntent } from "@adjudicate/runtime";
import { toJsonValue } from "@adjudicate/runtime/adapter-runtime";
import { createWaits, type WaitStatus } from "@adjudicate/runtime/waits";

const actor = { sessionId: "s", principal: "user" } as const;
const intent = { version: 2, kind: "k", nonce: "n", taint: "TRUSTED", actor, payload: toJsonValue("resumed") } as const;
const shared = { redis: createMemoryRedis(), rk: String, signal: "go" };
await parkDeferredIntent({ ...shared, envelope: { ...intent, intentHash: computeIntentHash(intent) }, ttlSeconds: 60 });
const stats: Record<WaitStatus, number> = await createWaits({ redis: shared.redis }).stats();
if (stats.dead !== 0) throw new Error("The waits entry did not work");
console.log((await resumeDeferredIntent({ ...shared, sessionId: "s" })).parked?.envelope.payload);
