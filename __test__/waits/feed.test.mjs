import { createMemoryRedis } from "@adjudicate/runtime";
import { describe, expect, test } from "vitest";
import { HOUR, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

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
  ["Redis, with a clock that stands still", () => clockedQueue(client)],
  ["the in-memory store", () => queue(createMemoryRedis())],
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
});

test("it refuses another queue's cursor, and a wait that it cannot decrypt", async () => {
  const q = queue(client, { encryptionKeys: ["k".repeat(32)] });
  await end(q, "done");
  const { cursor } = await q.waits.feed();
  const elsewhere = queue(client, { name: q.name, rk: (key) => `other:${key}` });
  await expect(elsewhere.waits.feed({ cursor })).rejects.toMatchObject({ code: "ERR_INVALID_ARG_VALUE" });
  await expect(queue(client, { name: q.name }).waits.feed()).rejects.toThrow(/encryptionKeys/);
});
