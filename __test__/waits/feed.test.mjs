import { readFileSync } from "node:fs";
import { createMemoryRedis } from "@adjudicate/runtime";
import { createClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { startRedis } from "../../scripts/redis-server.mjs";
import { finish } from "../support/old-queues.mjs";
import { HOUR, all, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { restore } from "../support/stored-queue.mjs";

const client = useClient();
const idsOf = (waits) => waits.map(({ id }) => id);

/** Each call of the result gives what has ended since the last. */
function readerOf({ waits }, limit) {
  let cursor;
  return async () => {
    for (const read = []; ;) {
      const page = await waits.feed({ cursor, limit });
      cursor = page.cursor;
      if (page.waits.length === 0) return read;
      read.push(...page.waits);
    }
  };
}

/** Ends a new wait with this status, and gives its id. */
async function end(q, status) {
  const id = await q.ready();
  if (status === "cancelled") await q.waits.cancel(id);
  else await q.drain(() => (status === "done" ? "result" : Promise.reject(new Error("no"))), { maxAttempts: 1 });
  return id;
}

describe.each([
  ["Redis, with a clock that stands still", (options) => clockedQueue(client, options)],
  ["the in-memory store", (options) => queue(createMemoryRedis(), options)],
])("%s", (_, open) => {
  test.each([1, 2, 500])(
    "pages of %i give each ending once, in order, also after the clock steps back",
    async (limit) => {
      const q = open();
      const [read, ids] = [readerOf(q, limit), []];
      expect(await read()).toEqual([]);
      for (const status of ["done", "dead", "cancelled", "done", "cancelled"]) ids.push(await end(q, status));
      expect(idsOf(await read())).toEqual(ids);
      if (q.clock) q.clock.now -= HOUR;
      const late = await end(q, "done");
      expect(await read()).toMatchObject([{ id: late, result: "result", history: [{ event: "parked" }, {}, {}, {}] }]);
      expect(await read()).toEqual([]);
    },
  );

  test("every limit gives the same order for waits that end together", async () => {
    const q = open({ quotaPerSession: Infinity });
    const ids = await Promise.all(Array.from({ length: 24 }, (_, data) => q.ready({ data })));
    await q.drain(({ data }) => data % 3 || Promise.reject(new Error("no")), { concurrency: 24, maxAttempts: 1 });
    const whole = idsOf(await readerOf(q)());
    expect(whole.toSorted()).toEqual(ids.toSorted());
    for (let limit = 1; limit <= 25; limit++) expect(idsOf(await readerOf(q, limit)())).toEqual(whole);
    for (const limit of [0, 1.5, 1e6]) await expect(q.waits.feed({ limit })).rejects.toThrow(/limit must/);
  });

  test("a dead wait that is retried appears again, and an erased one as erased", async () => {
    const q = open();
    const [read, id] = [readerOf(q), await end(q, "dead")];
    const [first] = await read();
    await q.waits.retry(id);
    await q.drain();
    await q.waits.erase({ id });
    const [second, ...more] = await read();
    expect([first.status, second.status, second.erased, more]).toEqual(["dead", "done", true, []]);
    expect(second.endingId).not.toBe(first.endingId);
  });
});

test("a cursor expires only if retention has removed a wait that it had not reached", async () => {
  const q = clockedQueue(client, { retentionMs: HOUR });
  const [quick, slow] = [readerOf(q), readerOf(q)];
  await slow();
  await end(q, "done");
  await quick();
  q.clock.now += 2 * HOUR;
  const id = await end(q, "done");
  expect([idsOf(await quick()), idsOf(await readerOf(q)())]).toEqual([[id], [id]]);
  await expect(slow()).rejects.toMatchObject({ code: "ERR_CURSOR_EXPIRED" });
  q.clock.now += 1000 * HOUR;
  await q.drain();
  expect([await q.waits.get(id), await quick()]).toEqual([null, []]);
});

test("a cursor expires when it misses a wait that outlived a later one", async () => {
  const q = clockedQueue(client, { retentionMs: 10 * HOUR });
  const ids = [await end(q, "dead"), await end(q, "done")];
  await end(queue(client, { name: q.name, clock: q.clock, retentionMs: HOUR }), "done");
  q.clock.now += 2 * HOUR;
  await q.drain();
  const { cursor } = await q.waits.feed({ limit: 1 });
  expect(idsOf((await q.waits.feed({ cursor })).waits)).toEqual([ids[1]]);
  q.clock.now += 10 * HOUR;
  await q.drain();
  await expect(q.waits.feed({ cursor })).rejects.toMatchObject({ code: "ERR_CURSOR_EXPIRED" });
});

test.each([1, 2])("a queue of format %i gives its old endings once it is upgraded, then new ones", async (format) => {
  // Seals cover a queue's key, so the fixtures keep their names, on a server of their own.
  const server = await startRedis();
  const own = await createClient({ url: server.url }).connect();
  onTestFinished(() => (own.destroy(), server.stop()));
  const fixtures = JSON.parse(readFileSync(new URL(`../vectors/format${format}.json`, import.meta.url), "utf8"));
  for (const { name, sealKeys, now, stored } of fixtures) {
    await restore(own, name, stored);
    const q = queue(own, { name, sealKeys, clock: { now }, quotaPerSession: 100 });
    const [read, seen] = [readerOf(q, 1), []];
    await expect(read()).rejects.toThrow(/upgraded/);
    for (const step of [() => q.waits.erase({ id: "0".repeat(32) }), () => finish(q.waits, q.clock)]) {
      await step();
      seen.push(...(await read()));
      const ended = (await all(q.waits.list())).filter(({ status }) => /done|dead|cancelled/.test(status));
      const statuses = (waits) => Object.fromEntries(waits.map(({ id, status }) => [id, status]));
      expect(statuses(seen)).toMatchObject(statuses(ended));
    }
    expect(new Set(seen.map(({ endingId }) => endingId)).size).toBe(seen.length);
    const times = seen.map(({ endedAt }) => endedAt);
    expect(times).toEqual(times.toSorted());
  }
});

test("it refuses another queue's cursor, and a wait that it cannot decrypt", async () => {
  const q = queue(client, { encryptionKeys: ["k".repeat(32)] });
  await end(q, "done");
  const { cursor } = await q.waits.feed();
  const elsewhere = queue(client, { name: q.name, rk: (key) => `other:${key}` });
  await expect(elsewhere.waits.feed({ cursor })).rejects.toMatchObject({ code: "ERR_INVALID_ARG_VALUE" });
  await expect(queue(client, { name: q.name }).waits.feed()).rejects.toThrow(/encryptionKeys/);
});
