// `maxRequestBytes`, for hosts that cap the size of a request or a reply.
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { NONE, all, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const LIMIT = 100_000;
const OVER = "x".repeat(LIMIT);

test("a park or a signal over the limit is refused, and a result over it is dropped", async () => {
  const q = queue(client, { maxRequestBytes: LIMIT });
  const refusal = { code: "ERR_LIMIT_EXCEEDED", message: expect.stringContaining("maxRequestBytes") };
  await expect(q.park({ meta: OVER })).rejects.toMatchObject(refusal);
  await expect(q.signal({ data: OVER })).rejects.toMatchObject(refusal);
  expect(await client.keys(q.key("*"))).toEqual([]);
  const id = await q.ready();
  expect(await q.drain(() => OVER)).toHaveLength(1);
  const wait = await q.waits.get(id);
  expect([wait.status, wait.error, "result" in wait]).toEqual(["done", refusal.message, false]);
});

test("requests and replies are split, so that none is more than one wait over the limit", async () => {
  const [sizes, part] = [[], "x".repeat(LIMIT / 10)];
  const measured = intercepted(client, async (_, send, [, request]) => {
    const reply = await send();
    sizes.push(request.arguments.join("").length, reply.join("").length);
    return reply;
  });
  const q = queue(measured, { maxRequestBytes: LIMIT, quotaPerSession: 60 });
  await Promise.all(Array.from({ length: 60 }, () => q.ready({ meta: part, data: part })));
  await q.drain(() => part, { concurrency: 60 });
  expect((await all(q.waits.list())).filter(({ result }) => result === part)).toHaveLength(60);
  expect(await q.waits.stats()).toEqual({ ...NONE, done: 60 });
  expect(Math.max(...sizes)).toBeLessThan(LIMIT + 4 * part.length);
});

test.each([0, -1, 1.5, NaN])("the limit %d is refused", (maxRequestBytes) => {
  expect(() => queue(client, { maxRequestBytes })).toThrow("maxRequestBytes");
});
