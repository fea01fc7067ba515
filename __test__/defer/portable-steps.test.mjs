// The steps of the portable path, one by one: which command goes out, on what object, and what its answer means.
import { decrementDeferCounter } from "@adjudicate/runtime";
import { describe, expect, test, vi } from "vitest";
import { nodeRedis, only, portable, useClient } from "../support/redis.mjs";
import { rejection, session } from "../support/session.mjs";

const client = useClient();
const adapter = (overrides) => ({ ...portable(client), ...overrides });
const boom = new Error("boom");
const rejects = () => Promise.reject(boom);

describe.each(Object.entries(nodeRedis))("with only the required methods of %s", (_, library) => {
  const real = useClient(library);

  test("an intent resumes once, with no cap, and keeps its slot", async () => {
    const { park, resume, keys } = session(only(real, ["get", "set", "del"]), { maxResumeCycles: 1 });
    const outcomes = [];
    for (const signal of ["a", "b", "a"]) {
      await park({ signal, redis: only(real, ["incr", "decr", "expire", "set"]) });
      outcomes.push((await resume({ signal })).reason ?? "resumed");
    }
    expect(outcomes).toEqual(["resumed", "resumed", "duplicate_resume_suppressed"]);
    expect(await client.mGet([keys.count, keys.cycle])).toEqual(["3", null]);
  });
});

test("every method is called on its client", async () => {
  const receivers = [];
  const method = (name) =>
    function (...args) {
      receivers.push([name, this === redis]);
      return name === "evalIncrCheck" ? client.incr(args[0]) : client[name](...args);
    };
  const redis = Object.create(Object.fromEntries(Object.keys(adapter()).map((name) => [name, method(name)])));
  const { park, resume, rk } = session(redis);
  await park();
  await resume();
  await decrementDeferCounter(redis, rk, "s");
  redis.evalIncrCheck = method("evalIncrCheck");
  await park({ rk: (raw) => rk(`other:${raw}`) });
  expect(new Set(receivers.map(([name]) => name)).size).toBe(7);
  expect(receivers.filter(([, onClient]) => !onClient)).toEqual([]);
});

test("decrementDeferCounter sends one decr, of the key that rk gives", async () => {
  const decr = vi.fn(async () => 0);
  await decrementDeferCounter({ decr }, (raw) => `<${raw}>`, "s");
  expect(decr.mock.calls).toEqual([["<defer:count:s>"]]);
});

test.each([
  [0.001, 1],
  [1.5, 2],
  [2, 2],
])("a ttlSeconds of %d is sent as %i", async (ttlSeconds, EX) => {
  const set = vi.fn(async () => "OK");
  await session(adapter({ set })).park({ ttlSeconds });
  expect(set.mock.calls[0][2]).toStrictEqual({ EX });
});

test("a refused park reports the count that it saw, and undoes only its own", async () => {
  const { park, keys } = session(adapter());
  await park();
  await client.set(keys.count, "40");
  expect(await park()).toStrictEqual({ parked: false, reason: "quota_exceeded", observed: 41, limit: 16 });
  expect(await client.get(keys.count)).toBe("40");
});

describe("evalIncrCheck", () => {
  test("is all that touches the counter, when the client has incr too", async () => {
    const { park, keys } = session(adapter({ evalIncrCheck: async () => 5 }));
    expect(await park()).toStrictEqual({ parked: true, count: 5 });
    expect(await client.exists([keys.count, keys.pending])).toBe(1);
  });

  test.each([0, "0"])("refuses with %j, and no blob is written", async (reply) => {
    const { park, keys } = session(adapter({ evalIncrCheck: async () => reply, get: undefined }));
    expect(await park()).toStrictEqual({ parked: false, reason: "quota_exceeded", observed: 17, limit: 16 });
    expect(await client.exists([keys.count, keys.pending])).toBe(0);
  });

  test("rejects the park with its own failure", async () => {
    const { park, keys } = session(adapter({ evalIncrCheck: rejects }));
    await expect(park()).rejects.toBe(boom);
    expect(await client.exists([keys.count, keys.pending])).toBe(0);
  });
});

describe("the token", () => {
  test.each([null, undefined, true, 1, "ok"])("is not ours when set answers %j and wrote nothing", async (reply) => {
    const { park, resume, keys, intentHash } = session(adapter());
    await park();
    const result = await resume({ redis: adapter({ set: async () => reply }) });
    expect(result).toStrictEqual({ resumed: false, reason: "duplicate_resume_suppressed", intentHash });
    expect(await client.exists(keys.pending)).toBe(1);
  });

  test("is known for ours when it is read back as a Buffer", async () => {
    const { park, resume } = session(adapter());
    await park();
    const set = (...args) => client.set(...args).then(rejects);
    const get = (key) => client.get(key).then((text) => text && Buffer.from(text));
    expect((await resume({ redis: adapter({ set, get }) })).resumed).toBe(true);
  });
});

test("the caller gets the intent although rk throws for the counter, which is only released", async () => {
  const { park, resume, rk, keys } = session(adapter());
  await park();
  const choosy = (raw) => {
    if (raw.startsWith("defer:count:")) throw boom;
    return rk(raw);
  };
  expect((await resume({ rk: choosy })).resumed).toBe(true);
  expect(await client.exists(keys.pending)).toBe(0);
});

test.each([
  ["a park whose set fails", "park", {}, { set: rejects }, { reason: boom }],
  ["a capped resume", "resume", { maxResumeCycles: 1 }, {}, "fulfilled"],
])("%s settles only after its expire has", async (_, call, args, overrides, outcome) => {
  const calls = session(adapter());
  await calls.park();
  await client.set(calls.keys.cycle, "1");
  let expired = false;
  const expire = async () => {
    // More round trips than the rest of the call takes.
    for (let trip = 0; trip < 10; trip++) await client.ping();
    expired = true;
  };
  expect(await rejection(calls[call]({ ...args, redis: adapter({ expire, ...overrides }) }))).toEqual(outcome);
  expect(expired).toBe(true);
});
