// Requests and replies that are too large for Redis or for the link.
import { describe, expect, test } from "vitest";
import { forTest } from "../../support/clients.mjs";
import { NONE, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { useServer } from "../../support/servers.mjs";
import { behindProxy, bothClients, complaints } from "./trouble.mjs";

const client = useClient();
const strict = useServer(["--proto-max-bulk-len", "1mb"]);
const LIMIT = 128 << 10;
const UNSENDABLE = expect.stringMatching(/^result could not be sent/);
/** Without this, ioredis sends a request that the link cuts off again for ever, ahead of any smaller one. */
const NO_RESENDS = { maxRetriesPerRequest: 0 };
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

describe.for(bothClients)("$name", { timeout: 60_000 }, (kind) => {
  async function expectOnlyTheLargeResultLost({ waits, name, ready, reaches }, redis, size) {
    const large = await ready({ data: "large" });
    const others = await times(5, () => ready());
    const runs = [];
    const { work, lines } = queue(redis, { name });
    work(({ id, data }) => (runs.push(id), data ? "x".repeat(size) : "small"), { concurrency: 2, leaseMs: 4000 });
    expect(await reaches(large, "done")).toMatchObject({ attempt: 1, error: UNSENDABLE });
    others.push(await ready());
    for (const id of others) expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result: "small" });
    expect(runs.sort()).toEqual([large, ...others].sort());
    expect(await waits.stats()).toEqual({ ...NONE, done: 7 });
    expect(lines).toContainEqual(["warn", "[waits] result could not be stored", { queue: name, id: large }]);
  }

  test("a result over proto-max-bulk-len is done with an error after one run, and the rest go on", async () => {
    await expectOnlyTheLargeResultLost(queue(strict.admin), await forTest(kind.single(strict.url)), 2 << 20);
  });

  test("a result that the link cuts off is done with an error after one run, and the rest go on", async () => {
    await expectOnlyTheLargeResultLost(
      queue(client),
      await behindProxy(kind, { maxRequest: LIMIT }, NO_RESENDS),
      4 * LIMIT,
    );
  });

  test("results that fit the link only a few at a time are all stored", async () => {
    const { name, ready, reaches } = queue(client);
    const ids = await times(8, () => ready());
    const [link, result] = [{ maxRequest: LIMIT }, "x".repeat(LIMIT / 3)];
    queue(await behindProxy(kind, link, NO_RESENDS), { name }).work(() => result, { leaseMs: 4000 });
    for (const id of ids) expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result });
    expect(link.cuts).toBeGreaterThan(0);
  });

  test("waits that fit a reply only a few at a time each run once, at no cost in attempts", async () => {
    const { name, ready, reaches } = queue(client);
    const ids = await times(8, () => ready({ data: "x".repeat(LIMIT / 3) }));
    const [link, runs] = [{ maxReply: LIMIT }, []];
    const { work } = queue(await behindProxy(kind, link), { name });
    work(({ id }) => void runs.push(id), { leaseMs: 2000, maxAttempts: 1 });
    for (const id of ids) expect(await reaches(id, "done")).toMatchObject({ attempt: 1 });
    expect(runs.sort()).toEqual(ids.sort());
    expect(link.cuts).toBeGreaterThan(0);
  });

  test("a wait that fits no reply holds up no other, and is left whole to a worker with a better link", async () => {
    const { waits, name, ready, reaches, work } = queue(client);
    const large = await ready({ data: "x".repeat(4 * LIMIT) });
    const others = await times(3, () => ready());
    const narrow = queue(await behindProxy(kind, { maxReply: LIMIT }), { name });
    const worker = narrow.work(() => "narrow", { leaseMs: 2000, maxAttempts: 1 });
    for (const id of others) expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result: "narrow" });
    await expect.poll(() => complaints(narrow.lines)).toContainEqual(expect.stringContaining("may be too large"));
    await worker.close();
    expect((await waits.get(large)).status).not.toBe("dead");
    work(() => "wide");
    expect(await reaches(large, "done")).toMatchObject({ attempt: 1, result: "wide" });
  });
});

test("while ioredis resends a request that the link cuts off, the worker warns and keeps the result", async () => {
  const { name, ready, reaches } = queue(client);
  const [id, link, result] = [await ready(), { maxRequest: LIMIT }, "x".repeat(4 * LIMIT)];
  const { work, lines } = queue(await behindProxy(bothClients.at(-1), link), { name });
  work(() => result, { leaseMs: 1000 });
  await expect.poll(() => link.cuts > 1 && complaints(lines)).toContainEqual(expect.stringContaining("not answered"));
  link.maxRequest = Infinity;
  expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result });
});
