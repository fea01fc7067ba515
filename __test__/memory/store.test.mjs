// The store as its users meet it: under the drop-in, at the limits of waits, and when it is asked for too much.
import { createMemoryRedis, deferParkKey, parkDeferredIntent, resumeDeferredIntent } from "@adjudicate/runtime";
import { describe, expect, test, vi } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { memoryQueue } from "../support/memory.mjs";
import { program } from "../support/programs.mjs";
import { NONE, all } from "../support/queue.mjs";

const PLAIN = ["get", "set", "del", "incr", "decr", "expire"];

const park = (redis, options) =>
  parkDeferredIntent({ envelope: envelopeFor(), signal: "go", ttlSeconds: 60, redis, rk: String, ...options });
const resume = (redis, options) =>
  resumeDeferredIntent({ sessionId: "s", signal: "go", redis, rk: String, ...options });

/** Each gives a client over the store that calls `note` with the name of every method that is used. */
const spied = (target, names, note) =>
  Object.fromEntries(
    names
      .map((name) => [name, target[name]])
      .map(([name, method]) => [name, (...args) => (note(name), method(...args))]),
  );
const WATCHERS = {
  "spies on its methods": (store, note) => Object.assign(store, spied(store, PLAIN, note)),
  "spies on all its own properties": (store, note) => {
    const names = Object.getOwnPropertyNames(store).filter((name) => typeof store[name] === "function");
    return Object.assign(store, spied(store, names, note));
  },
  "a spread": (store, note) => ({ ...store, ...spied(store, PLAIN, note) }),
  "an heir": (store, note) => Object.assign(Object.create(store), spied(store, PLAIN, note)),
  "a proxy": (store, note) =>
    new Proxy(store, {
      get: (_, name) => (typeof store[name] === "function" ? spied(store, [name], note)[name] : store[name]),
    }),
  "a proxy that keeps its wrappers": (store, note) => {
    const kept = new Map();
    const wrapper = (name) => kept.get(name) ?? kept.set(name, spied(store, [name], note)[name]).get(name);
    return new Proxy(store, { get: (_, name) => (typeof store[name] === "function" ? wrapper(name) : store[name]) });
  },
};

describe("the drop-in", () => {
  test.each(Object.keys(WATCHERS))("takes the portable path through %s", async (watcher) => {
    const used = new Set();
    const redis = WATCHERS[watcher](createMemoryRedis(), (name) => used.add(name));
    await park(redis);
    expect((await resume(redis)).resumed).toBe(true);
    expect([...used].sort()).toEqual(PLAIN.toSorted());
  });

  test("sees only the six plain methods listed, and a spy's failure", async () => {
    const redis = createMemoryRedis();
    expect(Object.keys(redis).sort()).toEqual(PLAIN.toSorted());
    vi.spyOn(redis, "incr").mockRejectedValueOnce(new Error("down"));
    await expect(park(redis)).rejects.toThrow("down");
  });

  test("with atomic: true, resumes one of many deliveries and calls the rest duplicates", async () => {
    const redis = createMemoryRedis();
    const incr = vi.spyOn(redis, "incr");
    await park(redis, { atomic: true });
    const results = await Promise.all(Array.from({ length: 8 }, () => resume(redis, { atomic: true })));
    expect(results.map(({ reason }) => reason)).toEqual([undefined, ...Array(7).fill("duplicate_resume_suppressed")]);
    expect(incr).not.toHaveBeenCalled();
  });

  test("with atomic: true, resumes the park that replaced the one it had read", async () => {
    const store = createMemoryRedis();
    await park(store, { atomic: true });
    const newer = envelopeFor({ nonce: "newer" });
    const overtaken = intercepted(store, async (method, send) => {
      const reply = await send();
      if (method === "get") await park(store, { atomic: true, envelope: newer });
      return reply;
    });
    expect((await resume(overtaken, { atomic: true })).parked.envelope).toEqual(newer);
    expect(await store.get(deferParkKey("s"))).toBeNull();
  });
});

test("bad arguments reject, and never throw", async () => {
  const redis = createMemoryRedis();
  await expect(redis.set("key", "value", null)).rejects.toThrow(TypeError);
  await expect(redis.evalSha("0", null)).rejects.toThrow(TypeError);
  await expect(redis.sendCommand("GET key")).rejects.toMatchObject({ code: "ERR_INVALID_ARG_TYPE" });
});

test.each([
  "LPUSH list a",
  "HINCRBY hash a 1",
  "ZPOPMIN set",
  "GET",
  "KEYS a*",
  "SET key value PXAT 5",
  "EXPIRE key 5 GT",
  "ZADD set XX CH 1 a",
  "ZRANGE set 0 1 REV",
  "ZRANGE set 0 1 LIMIT 0 1",
  "ZRANGEBYLEX set - + WITHSCORES",
])("%s is refused by name, and stores nothing", async (command) => {
  const [redis, words] = [createMemoryRedis(), command.split(" ")];
  await expect(redis.sendCommand(words)).rejects.toThrow(new RegExp(`^ERR unknown command '${words[0]}'.*in-memory`));
  expect(await redis.sendCommand(["KEYS", "*"])).toEqual([]);
});

test("a foreign script is refused, by its source and by its digest", async () => {
  const [redis, options] = [createMemoryRedis(), { keys: ["key"], arguments: [] }];
  const refusal = "The in-memory store runs only the scripts of @adjudicate/runtime";
  await expect(redis.eval("return redis.call('SET', KEYS[1], 1)", options)).rejects.toThrow(`ERR ${refusal}`);
  await expect(redis.evalSha("0".repeat(40), options)).rejects.toThrow(`NOSCRIPT ${refusal}`);
  expect(await redis.get("key")).toBeNull();
});

test("a fan-out to thousands is handled at the highest concurrency", async () => {
  const { waits, park, signal, drain, lines } = memoryQueue({ quotaPerSession: Infinity });
  await Promise.all(Array.from({ length: 2500 }, (_, at) => park({ envelope: envelopeFor({ nonce: `${at}` }) })));
  expect((await signal({ data: 1 })).released).toBe(2500);
  expect(await drain(() => "ok", { concurrency: 1000 })).toHaveLength(2500);
  expect([await waits.stats(), lines]).toEqual([{ ...NONE, done: 2500 }, []]);
  expect(await all(waits.list())).toHaveLength(2500);
});

test("an error with a lone surrogate is recorded", async () => {
  const { waits, ready, drain } = memoryQueue();
  const id = await ready();
  await drain(() => Promise.reject(new Error("bad \ud800 text")), { maxAttempts: 1 });
  expect(await waits.get(id)).toMatchObject({ status: "dead", error: expect.stringMatching(/^bad . text$/) });
});

test("the import makes no store, and a store starts Lua only for its first script", async () => {
  const { storesAtImport, plainBytes, scriptBytes } = await program("lazy-lua.cjs");
  expect(storesAtImport).toBe(0);
  // A Lua state with its libraries takes more than 20 KB.
  expect(plainBytes).toBeLessThan(10_000);
  expect(scriptBytes).toBeGreaterThan(20_000);
});
