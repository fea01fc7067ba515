// Results, log lines and stored data, the same through every client.
import { describe, expect, test } from "vitest";
import { blobOf, envelopeFor } from "../support/envelopes.mjs";
import { stored, useClient } from "../support/redis.mjs";
import { FORTNIGHT, session } from "../support/session.mjs";
import { setups } from "../support/setups.mjs";

const ISO = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const admin = useClient();

async function expectTtl(key, seconds) {
  const left = await admin.ttl(key);
  expect(left).toBeGreaterThan(seconds - 200);
  expect(left).toBeLessThanOrEqual(seconds);
}

describe.each(setups)("$name", ({ use }) => {
  const redis = use();

  test("park stores the blob and a counter, each with its expiry", async () => {
    const { park, keys, rk, envelope, intentHash, lines } = session(redis);
    expect(await park()).toStrictEqual({ parked: true, count: 1 });
    const data = await stored(admin, rk);
    const { parkedAt } = JSON.parse(data["defer:pending:s"]);
    expect(parkedAt).toEqual(ISO);
    expect(data).toEqual({
      "defer:pending:s": JSON.stringify({ envelope, signal: "go", parkedAt }),
      "defer:count:s": "1",
    });
    await expectTtl(keys.pending, 900);
    await expectTtl(keys.count, FORTNIGHT);
    expect(lines).toEqual([["info", "[defer-park] parked", { sessionId: "s", intentHash, signal: "go", count: 1 }]]);
  });

  test("a second park replaces the blob, raises the count and renews it, and checks no hash", async () => {
    const { park, keys, envelope } = session(redis);
    await park();
    await admin.expire(keys.count, 500);
    expect(await park({ envelope: { ...envelope, nonce: "other" } })).toEqual({ parked: true, count: 2 });
    expect(JSON.parse(await admin.get(keys.pending)).envelope.nonce).toBe("other");
    await expectTtl(keys.count, FORTNIGHT);
  });

  test.each([
    [undefined, 16],
    [null, 16],
    [2, 2],
    ["2", 2],
    [0, 0],
  ])("a quota of %j refuses the park after %i, and keeps the blob", async (quotaPerSession, limit) => {
    const { park, keys, lines } = session(redis);
    for (let count = 1; count <= limit; count++)
      expect(await park({ quotaPerSession })).toEqual({ parked: true, count });
    const before = await admin.get(keys.pending);
    const observed = limit + 1;
    const refusal = await park({ quotaPerSession, signal: "other" });
    expect(refusal).toStrictEqual({ parked: false, reason: "quota_exceeded", observed, limit });
    expect([await admin.get(keys.pending), Number(await admin.get(keys.count))]).toEqual([before, limit]);
    expect(lines.at(-1)).toEqual(["warn", "[defer-park] quota exceeded", { sessionId: "s", observed, limit }]);
  });

  test.each([
    [899.2, 900],
    [" 900 ", 900],
    [2 ** 40, 2 ** 40],
  ])("a ttlSeconds of %j lasts %i seconds", async (ttlSeconds, seconds) => {
    const { park, keys } = session(redis);
    const before = Date.now();
    await park({ ttlSeconds, quotaPerSession: Infinity });
    await expectTtl(keys.pending, seconds);
    expect((await admin.pTTL(keys.pending)) + Date.now() - before).toBeGreaterThan(seconds * 1000 - 100);
  });

  test("resume gives the stored value, leaves a token and a cycle, and frees the slot", async () => {
    const { park, resume, keys, rk, intentHash, lines } = session(redis);
    await park();
    const parked = JSON.parse(await admin.get(keys.pending));
    expect(await resume({ verifyHash: null, maxResumeCycles: null })).toStrictEqual({
      resumed: true,
      intentHash,
      parked,
    });
    expect(Object.keys(await stored(admin, rk))).toHaveLength(3);
    expect(await admin.mGet([keys.pending, keys.count, keys.cycle])).toEqual([null, "0", "1"]);
    const attempt = expect.stringMatching(/^[0-9a-f]{32}$/);
    expect(JSON.parse(await admin.get(keys.token))).toEqual({
      at: ISO,
      intentHash,
      signal: "go",
      sessionId: "s",
      attempt,
    });
    for (const key of [keys.token, keys.cycle, keys.count]) await expectTtl(key, FORTNIGHT);
    expect(lines).toHaveLength(1);
    expect(await resume()).toStrictEqual({ resumed: false, reason: "no_parked_envelope" });
  });

  test("an intent parked again is a duplicate on its signal, and capped on others", async () => {
    const { park, resume, keys, intentHash, lines } = session(redis);
    const subject = { sessionId: "s", intentHash, signal: "go" };
    for (const call of [park, resume, park]) await call();
    expect(await resume()).toStrictEqual({ resumed: false, reason: "duplicate_resume_suppressed", intentHash });
    expect(lines.at(-1)).toEqual(["info", "[defer-resolver] duplicate resume suppressed", subject]);
    await admin.set(keys.cycle, "3", { EX: 500 });
    await park({ signal: "on" });
    expect(await resume({ signal: "on" })).toStrictEqual({ resumed: false, reason: "cycle_cap_exceeded", intentHash });
    expect(lines.at(-1)).toEqual([
      "warn",
      "[defer-resolver] cycle cap exceeded",
      { ...subject, signal: "on", cycles: 4, cap: 3 },
    ]);
    expect([await admin.get(keys.cycle), await admin.exists(keys.pending)]).toEqual(["4", 1]);
    await expectTtl(keys.cycle, FORTNIGHT);
  });

  test.each([
    [1, 1, "5"],
    ["2", 2, "5"],
    [Infinity, 5, "5"],
    [0, 5, null],
    [-1, 5, null],
  ])("a cap of %s lets %i of five signals through", async (maxResumeCycles, allowed, cycles) => {
    const { park, resume, keys } = session(redis, { maxResumeCycles });
    let resumed = 0;
    for (const signal of "abcde") {
      await park({ signal });
      resumed += (await resume({ signal })).resumed;
    }
    expect([resumed, await admin.get(keys.cycle)]).toEqual([allowed, cycles]);
  });

  test("a token that the application claimed suppresses the resume", async () => {
    const { park, resume, keys } = session(redis);
    await park();
    await admin.set(keys.token, "1");
    expect((await resume()).reason).toBe("duplicate_resume_suppressed");
    expect(await admin.get(keys.token)).toBe("1");
  });

  test.each([
    ["placeholder", "malformed_envelope"],
    ["", "malformed_envelope"],
    [blobOf(envelopeFor(), "other"), "signal_mismatch"],
    [blobOf({ ...envelopeFor(), payload: 1 }), "park_blob_tampered"],
    [blobOf({ ...envelopeFor(), nonce: undefined }), "park_blob_unverifiable"],
  ])("refusal %# changes nothing", async (text, reason) => {
    const { resume, keys, rk } = session(redis);
    await admin.set(keys.pending, text);
    expect((await resume()).reason).toBe(reason);
    expect(await stored(admin, rk)).toEqual({ "defer:pending:s": text });
  });

  test("an envelope in the kernel's form is stored flat, and resumes", async () => {
    const { park, resume } = session(redis);
    const envelope = envelopeFor({
      actorPrincipal: undefined,
      actor: { sessionId: "s", principal: "llm", role: "CLERK" },
    });
    await park({ envelope: Object.freeze(envelope) });
    expect((await resume()).parked.envelope).toEqual({ ...envelope, actorPrincipal: "llm", actorRole: "CLERK" });
  });

  test.each([42, "", "a b\r\n{c}*'\"\\", "é😀"])("%j works as a session id", async (sessionId) => {
    const { park, resume, rk, lines } = session(redis, { signal: "\ud800\n" });
    await park({ envelope: envelopeFor({ actor: { sessionId } }) });
    expect(await admin.exists(rk(`defer:pending:${sessionId}`))).toBe(1);
    expect(lines[0][2]).toMatchObject({ sessionId, signal: "\ud800\n" });
    expect((await resume({ sessionId })).resumed).toBe(true);
  });

  test("a blob large enough to be verified off the event loop resumes", async () => {
    const { park, resume } = session(redis);
    const envelope = envelopeFor({ payload: "e\u0301😀".repeat(50_000) });
    await park({ envelope });
    expect((await resume()).parked.envelope).toEqual(envelope);
  });

  test("one of fifty deliveries at once resumes", async () => {
    const { park, resume, keys } = session(redis);
    await park();
    const results = await Promise.all(Array.from({ length: 50 }, () => resume()));
    expect(results.filter(({ resumed }) => resumed)).toHaveLength(1);
    expect(await admin.get(keys.count)).toBe("0");
  });
});
