// A second park keeps the first, on every client and both paths.
import { createMemoryRedis } from "@adjudicate/runtime";
import { describe, expect, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { only, portable, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";
import { setups } from "../support/setups.mjs";

const admin = useClient();
const intent = (nonce) => envelopeFor({ nonce });

function shop(redis, options) {
  const it = session(redis, options);
  const resume = async (signal, nonce) => {
    const { parked, reason } = await it.resume({ signal, intentHash: nonce && intent(nonce).intentHash });
    return parked?.envelope.nonce ?? reason;
  };
  return { ...it, resume, park: (nonce, signal, more) => it.park({ envelope: intent(nonce), signal, ...more }) };
}

const inMemory = [true, false].map((atomic) => ({
  name: `in memory, atomic ${atomic}`,
  use: createMemoryRedis,
  atomic,
}));

describe.each([...setups, ...inMemory])("$name", ({ use, atomic }) => {
  const redis = use();

  test("each signal takes its own intent, also under seals", async () => {
    const it = shop(redis, { atomic, sealKeys: ["k".repeat(32)] });
    await Promise.all([it.park("charge", "paid"), it.park("refund", "approved"), it.park("mail", "sent")]);
    const signals = ["other", "paid", "sent", "approved", "paid"];
    const taken = [];
    for (const signal of signals) taken.push(await it.resume(signal));
    expect(taken).toEqual(["signal_mismatch", "charge", "mail", "refund", "no_parked_envelope"]);
    expect(await it.park("next", "paid")).toEqual({ parked: true, count: 1 });
  });

  test("an intent that a newer one with its signal has followed resumes only by its hash", async () => {
    const it = shop(redis, { atomic });
    for (const [nonce, signal] of [
      ["a", "paid"],
      ["b", "sent"],
      ["c", "paid"],
      ["d", "paid"],
    ])
      await it.park(nonce, signal);
    expect([await it.resume("paid"), await it.resume("paid"), await it.resume("paid", "d")]).toEqual([
      "d",
      "no_parked_envelope",
      "no_parked_envelope",
    ]);
    expect([await it.resume("paid", "a"), await it.resume("paid", "c"), await it.resume("paid", "b")]).toEqual([
      "a",
      "c",
      "no_parked_envelope",
    ]);
  });
});

describe.each([
  ["atomic", admin],
  ["portable", portable(admin)],
])("%s", (_, redis) => {
  const keptKeys = ({ rk }) => admin.keys(rk("defer:kept:*"));

  test("a kept intent has its own expiry", async () => {
    const it = shop(redis);
    await it.park("a", "paid", { ttlSeconds: 100 });
    await it.park("b", "sent", { ttlSeconds: 9000 });
    expect(await admin.ttl((await keptKeys(it))[0])).toBeOneOf([99, 100]);
  });

  test("a transform's new hash names the kept intent", async () => {
    const it = shop(redis, { transformEnvelopeBeforePark: ({ nonce }) => intent(`${nonce}!`) });
    for (const [nonce, ttlSeconds] of [
      ["a", 100],
      ["a", 100],
      ["b", 9000],
    ])
      await it.park(nonce, "paid", { ttlSeconds });
    expect(await Promise.all((await keptKeys(it)).map((key) => admin.ttl(key)))).toEqual([expect.toBeOneOf([99, 100])]);
    expect(await it.resume("paid", "a!")).toBe("a!");
  });

  test("nothing is kept of the same intent, a placeholder, or with replace", async () => {
    const it = shop(redis);
    await admin.set(it.keys.pending, '{"reserved":true}');
    for (const [nonce, replace] of [["a"], ["a"], ["b", true]]) await it.park(nonce, "paid", { replace });
    expect(await admin.keys(it.rk("defer:[kd]*"))).toEqual([]);
  });

  test("expired intents give their slots back, and a refusal does not extend the counter", async () => {
    const it = shop(redis, { quotaPerSession: 3 });
    for (const nonce of "abc") await it.park(nonce, nonce);
    await admin.expire(it.keys.count, 500);
    expect([(await it.park("d", "d")).parked, (await admin.ttl(it.keys.count)) <= 500]).toEqual([false, true]);
    await admin.del(await keptKeys(it));
    expect(await it.park("d", "d")).toEqual({ parked: true, count: 2 });
    await admin.del([it.keys.pending, ...(await admin.keys(it.rk("defer:[kd]*")))]);
    await admin.set(it.keys.count, "3");
    expect(await it.park("e", "e")).toEqual({ parked: true, count: 1 });
  });

  test("fifty deliveries at once count one cycle", async () => {
    const it = session(redis);
    await it.park();
    const reasons = (await Promise.all(Array.from({ length: 50 }, () => it.resume()))).map(({ reason }) => reason);
    expect(reasons.filter((reason) => !["duplicate_resume_suppressed", "no_parked_envelope"].includes(reason))).toEqual(
      [undefined],
    );
    expect(await admin.get(it.keys.cycle)).toBe("1");
  });
});

test("an adapter with no get parks as the original does", async () => {
  const it = shop(only(admin, ["set", "incr", "decr", "expire"]));
  expect([await it.park("a", "paid"), await it.park("b", "sent")]).toMatchObject([{ count: 1 }, { count: 2 }]);
  expect(await admin.keys(it.rk("*"))).toHaveLength(2);
});

test("a portable resume spares an intent that is parked while it takes the token", async () => {
  const it = shop(admin);
  await it.park("a", "paid");
  const set = async (...args) => (await it.park("b", "sent"), admin.set(...args));
  expect(await shop({ ...portable(admin), set }, { rk: it.rk }).resume("paid")).toBe("a");
  expect([await admin.keys(it.rk("defer:kept:*")), await it.resume("sent")]).toEqual([[], "b"]);
});

test("overlapping parks are kept by a client that has yet to learn that scripts are refused", async () => {
  const refuse = () => Promise.reject(new Error("NOPERM this user has no permissions to run the 'evalsha' command"));
  const it = shop({ ...portable(admin), eval: refuse, evalSha: refuse });
  await Promise.all([it.park("a", "paid"), it.park("b", "sent"), it.park("c", "read", { replace: true })]);
  expect([await it.resume("paid"), await it.resume("read")]).toEqual(["a", "c"]);
});

test("a displacing park that is sent twice takes one slot", async () => {
  const twice = (method) => async (script, options) => {
    if (options.keys.length === 5) await admin[method](script, options);
    return admin[method](script, options);
  };
  const it = shop({ ...portable(admin), eval: twice("eval"), evalSha: twice("evalSha") });
  await it.park("a", "paid");
  expect(await it.park("b", "sent", { quotaPerSession: 2 })).toEqual({ parked: true, count: 2 });
});
