// The adapter contract of the portable path: optional methods, unusual replies, and failures.
import { decrementDeferCounter } from "@adjudicate/runtime";
import { RESP_TYPES } from "redis";
import { describe, expect, test, vi } from "vitest";
import { only, portable, useClient } from "../support/redis.mjs";
import { FORTNIGHT, rejection, session } from "../support/session.mjs";

const client = useClient();
const adapter = (overrides) => ({ ...portable(client), ...overrides });
const boom = new Error("boom");
const rejects = () => Promise.reject(boom);
const throws = () => {
  throw boom;
};

async function parked() {
  const parking = session(portable(client));
  await parking.park();
  return parking;
}

test("with only the required methods there is no cap, and the slot is kept", async () => {
  const { resume, keys } = await parked();
  expect((await resume({ redis: only(client, ["get", "set", "del"]) })).resumed).toBe(true);
  expect(await client.mGet([keys.pending, keys.count, keys.cycle])).toEqual([null, "1", null]);
});

test("without expire the cycle is still counted", async () => {
  const { resume, keys } = await parked();
  await resume({ redis: adapter({ expire: undefined }) });
  expect([await client.get(keys.cycle), await client.ttl(keys.cycle)]).toEqual(["1", -1]);
});

test("the client gets only the original's kinds of command, and all have settled when the call does", async () => {
  const [calls, unsettled] = [[], new Set()];
  const spy =
    (method) =>
    async (...args) => {
      calls.push([method, ...args]);
      unsettled.add(args);
      const reply = await client[method](...args);
      // These are the ones that run beside another.
      if (method === "expire" || method === "del") await client.ping().then(() => client.ping());
      unsettled.delete(args);
      return reply;
    };
  const { park, resume, keys, rk } = session(
    Object.fromEntries(Object.keys(adapter()).map((name) => [name, spy(name)])),
  );
  for (const call of [park, resume]) expect(await call().then(() => unsettled.size)).toBe(0);
  expect(calls).toStrictEqual([
    ["incr", keys.count],
    ["get", keys.pending],
    ["get", rk("defer:displaced:s")],
    ["set", keys.pending, expect.any(String), { EX: 900 }],
    ["expire", keys.count, FORTNIGHT],
    ["set", rk("defer:expiry:s"), expect.any(String), { EX: 900 }],
    ["get", keys.pending],
    ["get", keys.cycle],
    ["set", keys.token, expect.any(String), { NX: true, EX: FORTNIGHT }],
    ["get", keys.pending],
    ["incr", keys.cycle],
    ["expire", keys.cycle, FORTNIGHT],
    ["del", keys.pending],
    ["decr", keys.count],
  ]);
});

test("evalIncrCheck takes the slot in place of incr", async () => {
  const evalIncrCheck = vi.fn().mockResolvedValueOnce(2).mockResolvedValueOnce(0);
  const { park, keys, lines } = session({ ...only(client, ["set"]), evalIncrCheck }, { quotaPerSession: 2 });
  expect(await park()).toEqual({ parked: true, count: 2 });
  expect(await park()).toEqual({ parked: false, reason: "quota_exceeded", observed: 3, limit: 2 });
  expect(evalIncrCheck).toHaveBeenLastCalledWith(keys.count, FORTNIGHT, 2);
  expect(lines[1]).toEqual([
    "warn",
    "[defer-park] quota exceeded (atomic eval)",
    { sessionId: "s", observed: 3, limit: 2 },
  ]);
});

test.each([true, false])("Buffers and numeric strings are read as meant (wrapped: %s)", async (wrapped) => {
  const { BLOB_STRING, SIMPLE_STRING, NUMBER } = RESP_TYPES;
  const mapped = client.withTypeMapping({ [BLOB_STRING]: Buffer, [SIMPLE_STRING]: Buffer, [NUMBER]: String });
  const { park, resume, envelope } = session(wrapped ? portable(mapped) : mapped);
  expect(await park()).toEqual({ parked: true, count: 1 });
  expect((await resume()).parked.envelope).toEqual(envelope);
});

test("undefined from get means that nothing is parked", async () => {
  expect((await session(adapter({ get: () => undefined })).resume()).reason).toBe("no_parked_envelope");
});

test("park stands whatever set answers", async () => {
  expect((await session(adapter({ set: async () => null })).park()).parked).toBe(true);
});

test("a count that is no number is an error, not a dropped guard", async () => {
  const { park, keys } = await parked();
  await expect(park({ redis: adapter({ incr: async () => undefined }) })).rejects.toThrow("redis.incr");
  expect(await client.exists(keys.pending)).toBe(1);
});

describe.each([
  ["rejects", rejects],
  ["throws", throws],
])("a step that %s", (_, fail) => {
  test("changes no outcome if it is expire, decr, del or the logger", async () => {
    const { park, resume } = session(adapter({ expire: fail, decr: fail, del: fail }), {
      log: { info: fail, warn: fail },
    });
    expect((await park()).parked).toBe(true);
    expect((await park({ quotaPerSession: 1 })).reason).toBe("quota_exceeded");
    expect((await resume()).resumed).toBe(true);
    expect((await resume()).reason).toBe("duplicate_resume_suppressed");
  });

  test.each([
    ["park", "incr", "1"],
    ["park", "set", "2"],
    ["resume", "get", "1"],
  ])("rejects %s if it is %s", async (call, method, count) => {
    const parking = await parked();
    expect((await rejection(parking[call]({ redis: adapter({ [method]: fail }) }))).reason).toBe(boom);
    expect(await client.get(parking.keys.count)).toBe(count);
    expect((await parking.resume()).resumed).toBe(true);
  });

  test("counts no cycle if it is the token's write", async () => {
    const { resume, keys } = await parked();
    expect((await rejection(resume({ redis: adapter({ set: fail }) }))).reason).toBe(boom);
    expect(await client.get(keys.cycle)).toBe(null);
    expect((await resume()).resumed).toBe(true);
  });

  test("does not reject decrementDeferCounter", async () => {
    expect(await decrementDeferCounter({ decr: fail }, (raw) => raw, "s")).toBeUndefined();
  });
});

test("decrementDeferCounter gives one slot back", async () => {
  const { rk, keys } = await parked();
  expect(await decrementDeferCounter(client, rk, "s")).toBeUndefined();
  expect(await client.get(keys.count)).toBe("0");
});

describe.each([
  ["its reply was lost", (...args) => client.set(...args).then(rejects), { reason: boom }],
  ["it was sent twice", (...args) => client.set(...args).then(() => client.set(...args)), "fulfilled"],
])("the token was written but %s", (_, set, firstAnswer) => {
  test("so the caller gets the intent", async () => {
    const { resume, keys } = await parked();
    expect((await resume({ redis: adapter({ set }) })).resumed).toBe(true);
    expect(await client.mGet([keys.pending, keys.count, keys.cycle])).toEqual([null, "0", "1"]);
  });

  test("and cannot be read, so the first answer stands", async () => {
    const { resume, keys } = await parked();
    const get = (key) => (key === keys.token ? Promise.reject(new Error("second")) : client.get(key));
    expect(await rejection(resume({ redis: adapter({ set, get }) }))).toEqual(firstAnswer);
    expect(await client.exists(keys.pending)).toBe(1);
  });
});

test("another call's token is not mistaken for ours", async () => {
  const { park, resume } = await parked();
  await resume();
  await park();
  expect((await rejection(resume({ redis: adapter({ set: rejects }) }))).reason).toBe(boom);
});

test.each([
  ["park", "defer:count:"],
  ["park", "defer:pending:"],
  ["resume", "defer:pending:"],
  ["resume", "defer:cycle:"],
  ["resume", "defer:resumed:"],
])("%s rejects before any write when rk throws for %s", async (call, prefix) => {
  const parking = await parked();
  const { rk, keys } = parking;
  const choosy = (raw) => (raw.startsWith(prefix) ? throws() : rk(raw));
  expect((await rejection(parking[call]({ rk: choosy }))).reason).toBe(boom);
  expect(await client.mGet([keys.count, keys.cycle, keys.token])).toEqual(["1", null, null]);
});
