import assert from "node:assert";
import * as runtime from "@adjudicate/runtime";
import { sideEffectFromToolName } from "@adjudicate/runtime/adapter-runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import cycle from "./cycle.cjs";

assert.strictEqual(sideEffectFromToolName("grep"), "read");

// The in-memory store's Lua is C, so each platform runs an approval on it, and an error that unwinds through it.
const redis = runtime.createMemoryRedis();
const waits = createWaits({ redis });
const actor = /** @type {const} */ ({ sessionId: "s", principal: "user" });
const intent = /** @type {const} */ ({ version: 2, kind: "k", nonce: "n", taint: "TRUSTED", actor, payload: 1 });
const envelope = { ...intent, intentHash: runtime.computeIntentHash(intent) };
const parked = await waits.park({ envelope, approval: { people: ["ana"] }, timeoutMs: 60_000 });
assert.ok(parked.parked && (await waits.approve(parked.id, { by: "ana" })).accepted);
assert.deepStrictEqual(await waits.drain(() => "ok", { onTimeout() {} }), { handled: 1, failed: 0 });
for (const key of /** @type {string[]} */ (await redis.sendCommand(["KEYS", "*"]))) await redis.set(key, "junk");
await assert.rejects(waits.stats(), /WRONGTYPE/);

console.log(await cycle(runtime));
