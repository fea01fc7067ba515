import { createHmac, randomBytes } from "node:crypto";
import { inspect } from "node:util";
import { createMemoryRedis } from "@adjudicate/runtime";
import { describe, expect, test } from "vitest";
import * as baseline from "../../bench/baseline.mjs";
import { blobOf, envelopeFor } from "../support/envelopes.mjs";
import { stored, useClient } from "../support/redis.mjs";
import { resumeText, session } from "../support/session.mjs";

const redis = useClient();
const [OLD, NEW] = ["an old secret, é, of 32 bytes or more", randomBytes(100)];

function sealed(text, key, secret) {
  const seal = createHmac("sha256", secret)
    .update(`adjudicate-seal-v1\n${JSON.stringify(key)}\n${text}`)
    .digest("hex");
  return `${text.slice(0, -1)},"seal":"${seal}"}`;
}

describe.each([true, false])("atomic: %s", (atomic) => {
  test.each([
    ["a string key", OLD, envelopeFor()],
    [
      "a key of bytes, and a large blob",
      new Uint8Array([0, ...NEW]).subarray(1),
      envelopeFor({ payload: "é".repeat(1e5) }),
    ],
    [
      "the kernel's form",
      OLD,
      envelopeFor({ actorPrincipal: undefined, actor: { sessionId: 's"\n😀', principal: "llm" } }),
    ],
  ])("the seal is node:crypto's HMAC, with %s", async (_, secret, envelope) => {
    const { sessionId } = envelope.actor;
    const { park, resume, rk } = session(redis, { atomic, sealKeys: [secret, "x".repeat(32)] });
    await park({ envelope });
    const key = rk(`defer:pending:${sessionId}`);
    const text = await redis.get(key);
    expect(text).toBe(sealed(JSON.stringify({ ...JSON.parse(text), seal: undefined }), key, secret));
    expect((await resume({ sessionId })).parked).toEqual(JSON.parse(text));
  });

  test("keys rotate: any listed key opens, and no other", async () => {
    const { park, resume } = session(redis, { atomic });
    await park({ sealKeys: [OLD] });
    expect((await resume({ sealKeys: [NEW] })).reason).toBe("park_blob_tampered");
    expect((await resume({ sealKeys: [NEW, OLD] })).resumed).toBe(true);
  });

  test("a fleet turns seals on under warn", async () => {
    const { park, resume, lines } = session(redis, { atomic });
    await park();
    expect((await resume({ sealKeys: [NEW] })).reason).toBe("park_blob_unverifiable");
    expect((await resume({ sealKeys: [NEW], verifyHash: "warn" })).resumed).toBe(true);
    expect(lines.slice(1).map(([level, message]) => [level, message.includes("lacks")])).toEqual(
      Array(2).fill(["warn", true]),
    );

    for (const [signal, library] of Object.entries({ keyless: undefined, baseline })) {
      const { park: parkSealed, rk } = session(redis, { atomic, signal, sealKeys: [NEW] });
      await parkSealed();
      expect((await session(redis, { library, rk, signal }).resume()).resumed).toBe(true);
    }
  });
});

const KEY = "defer:pending:s";
const genuine = sealed(blobOf(envelopeFor()), KEY, OLD);

test("changing, dropping or adding any one character of a sealed blob is caught", async () => {
  expect((await resumeText(genuine, { sealKeys: [OLD] })).resumed).toBe(true);
  for (let at = 0; at < genuine.length; at++) {
    const flipped = [1, 32].map((bit) => String.fromCharCode(genuine.charCodeAt(at) ^ bit));
    for (const edit of [...flipped, "", `${genuine[at]} `]) {
      const text = genuine.slice(0, at) + edit + genuine.slice(at + 1);
      expect((await resumeText(text, { sealKeys: [OLD] })).resumed, text).toBe(false);
    }
  }
});

describe.each(["strict", "warn"])("under %s", (verifyHash) => {
  const withOldSeal = (envelope) => blobOf(envelope).slice(0, -1) + genuine.slice(-75);
  test.each([
    ["a forgery with a recomputed hash", withOldSeal(envelopeFor({ payload: "forged" })), {}],
    ["a forgery without verification fields", withOldSeal({ intentHash: "h" }), {}],
    ["a changed signal", genuine.replace('"go"', '"other"'), { signal: "other" }],
    ["a blob from another tenant's key", genuine, { rk: (raw) => `tenant:${raw}` }],
    ["a seal that is no string", `${genuine.slice(0, -75)},"seal":null}`, {}],
  ])("%s is tampered, and the right seal is not logged", async (_, text, args) => {
    const lines = [];
    const log = { warn: (...line) => lines.push(line) };
    expect((await resumeText(text, { sealKeys: [OLD], verifyHash, log, ...args })).reason).toBe("park_blob_tampered");
    const right = sealed(`${text.slice(0, text.lastIndexOf(',"seal"'))}}`, args.rk?.(KEY) ?? KEY, OLD).slice(-66, -2);
    expect(lines).toHaveLength(1);
    expect(JSON.stringify(lines)).not.toContain(right);
  });
});

test.each([
  [[], "ERR_INVALID_ARG_VALUE", "sealKeys must hold"],
  [[OLD, "secret".padEnd(31, "!")], "ERR_INVALID_ARG_VALUE", "sealKeys[1] must be at least 32 bytes"],
  [[""], "ERR_INVALID_ARG_VALUE", "sealKeys[0]"],
  [[new Uint8Array(0)], "ERR_INVALID_ARG_VALUE", "sealKeys[0]"],
  [[undefined], "ERR_INVALID_ARG_TYPE", "sealKeys[0]"],
  [[new Uint16Array(32)], "ERR_INVALID_ARG_TYPE", "sealKeys[0]"],
  [OLD, "ERR_INVALID_ARG_TYPE", "sealKeys must be an array"],
])("bad sealKeys %# are refused without being shown", async (sealKeys, code, message) => {
  const { park, resume, rk } = session(redis, { sealKeys });
  for (const call of [park, resume]) {
    const error = await call().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TypeError);
    expect([error.code, error.message]).toEqual([code, expect.stringContaining(message)]);
    expect(inspect(error)).not.toContain("secret");
  }
  expect(await stored(redis, rk)).toEqual({});
});

test("sealKeys cannot go with verification off", async () => {
  await expect(resumeText(genuine, { sealKeys: [OLD], verifyHash: "off" })).rejects.toThrow(TypeError);
});

test("the seal counts toward the size limit", async () => {
  const envelope = { ...envelopeFor(), payload: "" };
  envelope.payload = "x".repeat((32 << 20) - blobOf(envelope).length);
  await expect(session(createMemoryRedis()).park({ envelope, sealKeys: [OLD] })).rejects.toThrow("32 MiB");
});
