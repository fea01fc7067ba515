// Applications touch the keys themselves, and choose their own `rk` and logger.
import { decrementDeferCounter, deferCounterKey, deferParkKey } from "@adjudicate/runtime";
import { describe, expect, test } from "vitest";
import { blobOf, envelopeFor, sha256 } from "../support/envelopes.mjs";
import { freshRk, stored, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";
import { setups } from "../support/setups.mjs";

const admin = useClient();
const NOTHING_PARKED = { resumed: false, reason: "no_parked_envelope" };

describe.each(setups)("$name", ({ use }) => {
  const redis = use();

  test("park replaces a placeholder, and its expiry", async () => {
    const { park, resume, keys } = session(redis);
    await admin.set(keys.pending, "placeholder", { EX: 90_000 });
    expect(await park()).toStrictEqual({ parked: true, count: 1 });
    expect(await admin.ttl(keys.pending)).toBeLessThanOrEqual(900);
    expect((await resume()).resumed).toBe(true);
  });

  test("the envelope is stored as given: its order, its text and the fields that we do not know", async () => {
    const { park, resume, keys } = session(redis);
    const envelope = { createdAt: new Date(0), ...envelopeFor({ payload: { z: "e\u0301", a: "\ud800" } }), trace: [1] };
    await park({ envelope });
    const text = await admin.get(keys.pending);
    expect(text).toBe(JSON.stringify({ envelope, signal: "go", parkedAt: JSON.parse(text).parkedAt }));
    expect((await resume()).parked).toStrictEqual(JSON.parse(text));
  });

  test("deleting the blob cancels the intent, and giving the slot back lets the session park again", async () => {
    const { park, resume, rk } = session(redis, { quotaPerSession: 1 });
    await park();
    await admin.del(rk(deferParkKey("s")));
    expect(await resume()).toStrictEqual(NOTHING_PARKED);
    expect(await decrementDeferCounter(redis, rk, "s")).toBeUndefined();
    expect(await admin.get(rk(deferCounterKey("s")))).toBe("0");
    expect(await park()).toStrictEqual({ parked: true, count: 1 });
  });

  test("an intent that expired does not resume, and keeps its slot", async () => {
    const { park, resume, keys, rk } = session(redis);
    await park();
    await admin.pExpire(keys.pending, 1);
    await expect.poll(() => admin.exists(keys.pending)).toBe(0);
    expect(await resume()).toStrictEqual(NOTHING_PARKED);
    expect(await stored(admin, rk)).toEqual({ "defer:count:s": "1" });
  });

  test("sessions have their own blobs and quotas", async () => {
    const { park, resume } = session(redis, { quotaPerSession: 1 });
    const envelopes = ["a", "b"].map((sessionId) => envelopeFor({ actor: { sessionId } }));
    for (const envelope of envelopes) expect(await park({ envelope })).toStrictEqual({ parked: true, count: 1 });
    for (const envelope of envelopes) expect((await resume(envelope.actor)).parked.envelope).toEqual(envelope);
  });

  test("of fifty parks at once, a quota's worth get a slot", async () => {
    const { park, keys } = session(redis);
    const results = await Promise.all(Array.from({ length: 50 }, () => park()));
    expect(results.filter(({ parked }) => parked)).toHaveLength(16);
    expect(await admin.get(keys.count)).toBe("16");
  });

  test("rk gets each raw key whole, and need not be a prefix", async () => {
    const scope = freshRk();
    const { park, resume, intentHash } = session(redis, { rk: (raw) => scope(sha256(raw)) });
    const keysHeld = async () => Object.keys(await stored(admin, scope)).sort();
    const hashed = (...raws) => raws.map(sha256).sort();
    await park({ replace: true });
    expect(await keysHeld()).toEqual(hashed("defer:pending:s", "defer:count:s"));
    await resume();
    const token = `defer:resumed:${sha256(`${intentHash}:go`)}`;
    expect(await keysHeld()).toEqual(hashed("defer:count:s", `defer:cycle:${intentHash}`, token));
  });

  test.each([
    ["left out", undefined],
    ["null", null],
    ["without methods", {}],
    ["whose methods are null", { info: null, warn: null }],
  ])("a logger that is %s changes no outcome", async (_, log) => {
    const { park, resume } = session(redis, { log, quotaPerSession: 1 });
    const outcomes = [];
    for (const call of [park, park, resume, park, resume]) outcomes.push((await call()).reason ?? "done");
    expect(outcomes).toEqual(["done", "quota_exceeded", "done", "done", "duplicate_resume_suppressed"]);
  });

  test("a verifyHash of null is strict, and a cap of null is three", async () => {
    const { park, resume, keys, envelope, lines } = session(redis, { verifyHash: null, maxResumeCycles: null });
    await admin.set(keys.pending, blobOf({ ...envelope, nonce: undefined }));
    expect((await resume()).reason).toBe("park_blob_unverifiable");
    await park();
    await admin.set(keys.cycle, "3");
    expect((await resume()).reason).toBe("cycle_cap_exceeded");
    expect(lines.at(-1)[2]).toMatchObject({ cycles: 4, cap: 3 });
  });

  test.each([
    ["park", "count"],
    ["resume", "pending"],
    ["resume", "cycle"],
  ])("%s rejects with Redis's error when the %s key holds a list, and writes nothing", async (call, key) => {
    const calls = session(redis);
    const { keys, rk, envelope } = calls;
    if (key === "cycle") await admin.set(keys.pending, blobOf(envelope));
    await admin.rPush(keys[key], "item");
    const before = (await admin.keys(rk("*"))).sort();
    await expect(calls[call]()).rejects.toThrow("WRONGTYPE");
    expect((await admin.keys(rk("*"))).sort()).toEqual(before);
  });
});
