import * as runtime from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { blobOf, envelopeFor, nestedText, sha256 } from "../support/envelopes.mjs";
import { portable, stored, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const redis = useClient();
const sound = envelopeFor();
const withPayload = (payload) => ({ envelope: { ...sound, payload } });
const without = (method) => ({ redis: { ...portable(redis), [method]: undefined } });
const circular = {};
circular.self = circular;

const TYPE = [TypeError, "ERR_INVALID_ARG_TYPE"];
const VALUE = [TypeError, "ERR_INVALID_ARG_VALUE"];
const RANGE = [RangeError, "ERR_OUT_OF_RANGE"];
const LIMIT = [RangeError, "ERR_LIMIT_EXCEEDED"];

function expectError(error, field, [type, code]) {
  expect(error).toBeInstanceOf(type);
  expect(error.code).toBe(code);
  expect(error.message).toContain(field);
}

test.each([
  ...[0, -1, NaN, Infinity, 1e21].map((ttlSeconds) => ["ttlSeconds", { ttlSeconds }, RANGE]),
  ...[undefined, null, true, {}].map((ttlSeconds) => ["ttlSeconds", { ttlSeconds }, TYPE]),
  ...["", " ", "15m", "1,000"].map((ttlSeconds) => ["ttlSeconds", { ttlSeconds }, VALUE]),
  ["quotaPerSession", { quotaPerSession: NaN }, RANGE],
  ["signal", { signal: undefined }, TYPE],
  ["rk", { rk: undefined }, TYPE],
  ["redis", { redis: null }, TYPE],
  ...["incr", "decr", "expire", "set"].map((method) => [`redis.${method}`, without(method), TYPE]),
  ["envelope", { envelope: undefined }, TYPE],
  ["envelope.actor", { envelope: { ...sound, actor: undefined } }, TYPE],
  ["envelope.actor.sessionId", { envelope: { ...sound, actor: {} } }, TYPE],
  ["envelope.intentHash", { envelope: { ...sound, intentHash: undefined } }, TYPE],
  ["envelope", withPayload(circular), VALUE],
  ["envelope", withPayload(1n), VALUE],
  ["envelope", withPayload(JSON.parse(nestedText(2999))), LIMIT],
  ["envelope", withPayload(JSON.parse(nestedText(100_000))), LIMIT],
  ["envelope", withPayload("é".repeat(16 << 20)), LIMIT],
  ["envelope", withPayload("x".repeat(64 << 20)), LIMIT],
])("park %# names %s, and writes nothing", async (field, args, kind) => {
  const { park, rk } = session(redis);
  expectError(await park(args).catch((error) => error), field, kind);
  expect(await stored(redis, rk)).toEqual({});
});

test.each([
  ...[undefined, NaN, {}].map((sessionId) => ["sessionId", { sessionId }, TYPE]),
  ["signal", { signal: null }, TYPE],
  ["rk", { rk: "prefix" }, TYPE],
  ["maxResumeCycles", { maxResumeCycles: NaN }, RANGE],
  ["maxResumeCycles", { maxResumeCycles: "many" }, VALUE],
  ["verifyHash", { verifyHash: "Strict" }, VALUE],
  ["verifyHash", { verifyHash: false }, TYPE],
  ...["get", "set", "del"].map((method) => [`redis.${method}`, without(method), TYPE]),
])("resume %# names %s, and changes nothing", async (field, args, kind) => {
  const { park, resume, rk } = session(redis);
  await park();
  const before = await stored(redis, rk);
  expectError(await resume(args).catch((error) => error), field, kind);
  expect(await stored(redis, rk)).toEqual(before);
});

test.each([
  ["parkDeferredIntent", "args"],
  ["resumeDeferredIntent", "args"],
  ["decrementDeferCounter", "redis"],
  ["deferParkKey", "sessionId"],
  ["deferCounterKey", "sessionId"],
  ["deferResumeHash", "intentHash"],
  ["verifyParkedEnvelopeHash", "parked"],
  ["computeIntentHash", "envelope"],
  ["deadlinePromise", "signal"],
  ["withDeadline", "source"],
])("%s without arguments names %s", async (name, field) => {
  expectError(await (async () => runtime[name]())().catch((error) => error), field, TYPE);
});

test("a blob of exactly 32 MiB parks, and one byte more does not", async () => {
  const { park } = session(runtime.createMemoryRedis());
  const room = (32 << 20) - blobOf(withPayload("").envelope).length;
  expect((await park(withPayload("x".repeat(room)))).parked).toBe(true);
  expectError(await park(withPayload("x".repeat(room + 1))).catch((error) => error), "32 MiB", LIMIT);
});

test("a blob of exactly 3,000 levels parks, and brackets in strings are not levels", async () => {
  const { park } = session(redis);
  expect((await park(withPayload(JSON.parse(nestedText(2998))))).parked).toBe(true);
  expect((await park(withPayload("[".repeat(10_000)))).parked).toBe(true);
});

test("the constants and key helpers are the original's", () => {
  expect(runtime).toMatchObject({
    DEFAULT_MAX_RESUME_CYCLES: 3,
    DEFAULT_DEFER_QUOTA_PER_SESSION: 16,
    DEFER_PENDING_TTL_GRACE_SECONDS: 1_209_600,
  });
  expect([runtime.deferParkKey("\ud800"), runtime.deferCounterKey(7)]).toEqual([
    "defer:pending:\ud800",
    "defer:count:7",
  ]);
  for (const signal of ["go", "é😀", "\udc00"])
    expect(runtime.deferResumeHash("h", signal)).toBe(sha256(`h:${signal}`));
});
