// A worker's manners: waking, concurrency, outages, reporting and shutting down.
import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../scripts/proxy.mjs";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { program } from "../support/programs.mjs";
import { HOUR, NONE, gate, queue } from "../support/queue.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";

const client = useClient();

test("a signal, an already signalled park and a retry each wake this process's workers without a poll", async () => {
  const { waits, name, park, signal, work, reaches } = queue(client);
  work(({ data }) => data ?? Promise.reject(new Error("no data")), { pollMs: HOUR, maxAttempts: 1 });
  const sibling = queue(client, { name });
  const { id } = await park();
  await sibling.signal();
  await reaches(id, "dead");
  await waits.retry(id);
  await reaches(id, "dead");
  await signal({ correlationId: "early", data: 1 });
  await reaches((await park({ correlationId: "early" })).id, "done");
});

test("a worker finds timeouts by polling", async () => {
  const { park, work, reaches } = queue(client);
  work(({ cause }) => cause);
  expect((await reaches((await park({ timeoutMs: 30 })).id, "done")).result).toBe("timeout");
});

test.each([1, 3, 100])("at most %i handlers run at once, and that many do", async (concurrency) => {
  const { ready, drain } = queue(client, { quotaPerSession: Infinity });
  await Promise.all(Array.from({ length: 250 }, () => ready()));
  const full = gate();
  let [running, most] = [0, 0];
  async function handler() {
    most = Math.max(most, ++running);
    if (running === concurrency) full.open();
    await full.opened.then(() => setImmediate());
    running--;
  }
  expect(await drain(handler, { concurrency })).toHaveLength(250);
  expect(most).toBe(concurrency);
});

test("several workers handle each wait once", async () => {
  const { waits, ready, work } = queue(client, { quotaPerSession: Infinity });
  const handled = [];
  for (let count = 0; count < 4; count++) work(({ id }) => void handled.push(id));
  const ids = await Promise.all(Array.from({ length: 400 }, () => ready()));
  await expect.poll(() => waits.stats()).toEqual({ ...NONE, done: 400 });
  expect(handled.sort()).toEqual(ids.sort());
});

test("close stops claiming, and resolves once running handlers are recorded", async () => {
  const { waits, ready, work, reaches } = queue(client);
  const finish = gate();
  const worker = work(() => finish.opened);
  await reaches(await ready(), "running");
  const closed = Promise.all([worker.close(), worker.close()]);
  await waits.stats();
  await ready();
  expect(await Promise.race([closed, waits.stats()])).toEqual({ ...NONE, running: 1, ready: 1 });
  finish.open();
  await closed;
  expect(await waits.stats()).toEqual({ ...NONE, done: 1, ready: 1 });
});

test("a close is not drowned by the signals around it", async () => {
  const { name, park, signal, work } = queue(client);
  await Promise.all([park(), park({ correlationId: "next" })]);
  const [answered, closing] = [gate(), gate()];
  const held = intercepted(client, (_, send) =>
    send().then((reply) => (answered.open(), closing.opened.then(() => reply))),
  );
  const second = queue(held, { name }).signal({ correlationId: "next" });
  await answered.opened;
  const worker = work(() => {});
  await signal();
  const closed = worker.close();
  closing.open();
  expect(await Promise.all([closed, second])).toEqual([undefined, { released: 1, duplicate: false }]);
});

test("an open worker keeps nothing of the waits that it has finished", async () => {
  expect((await program("waits-memory.mjs", redisUrl())).heapMegabytes).toBeLessThan(50);
});

test("drain counts handler runs, and its abortSignal stops the claiming", async () => {
  const { waits, ready } = queue(client);
  for (let count = 0; count < 3; count++) await ready();
  const controller = new AbortController();
  const options = { onTimeout() {}, concurrency: 1, abortSignal: controller.signal };
  expect(await waits.drain(() => controller.abort(), options)).toStrictEqual({ handled: 1, failed: 0 });
  expect(await waits.drain(() => {}, options)).toEqual({ handled: 0, failed: 0 });
  const flaky = ({ attempt }) => attempt > 1 || Promise.reject(new Error("once"));
  expect(await waits.drain(flaky, { onTimeout() {}, backoffMs: 0 })).toEqual({ handled: 4, failed: 2 });
});

test("drain rejects with the client's own error when Redis stays away", async () => {
  const error = new Error("connect ECONNREFUSED");
  await expect(queue(intercepted(client, () => Promise.reject(error))).drain()).rejects.toBe(error);
});

test("a worker outlives an outage, logs it once, and resends its finish without running the handler again", async () => {
  let failures = 0;
  const flaky = intercepted(client, (_, send) => (failures-- > 0 ? Promise.reject(new Error("down")) : send()));
  const { name, ready, reaches } = queue(client);
  const { work, lines } = queue(flaky, { name });
  let runs = 0;
  work(() => ((failures = 3), ++runs));
  expect(await reaches(await ready(), "done")).toMatchObject({ result: 1, attempt: 1 });
  expect(lines).toEqual([
    ["warn", "[waits] cannot work the queue, and will keep trying", { queue: name, err: "down" }],
  ]);
});

test("close gives up on a Redis that never answers", async () => {
  const silent = intercepted(client, () => new Promise(() => {}));
  const worker = queue(silent).work(() => {});
  await expect.poll(() => silent.sent).toHaveLength(1);
  await expect(worker.close()).resolves.toBeUndefined();
});

test.for(clients)("$name: a claim and a finish whose replies are cut off each happen once", async (kind) => {
  const { waits, name, ready } = queue(client);
  const id = await ready();
  const cuts = [];
  let hasRun = false;
  function isCut(chunk) {
    const reply = hasRun ? "finish" : chunk.includes(id) && "claim";
    return reply && !cuts.includes(reply) && cuts.push(reply);
  }
  const proxy = await startProxy(Number(new URL(redisUrl()).port), (cut) => ({
    request: (_, forward) => forward(),
    reply: (chunk, forward) => (isCut(chunk) ? cut() : forward()),
  }));
  onTestFinished(proxy.stop);
  const { drain, lines } = queue(await forTest(kind.single(proxy.url)), { name });
  expect(await drain(() => ((hasRun = true), "once"))).toHaveLength(1);
  expect([await waits.get(id), lines, cuts]).toMatchObject([{ result: "once", attempt: 1 }, [], ["claim", "finish"]]);
});

const cyclic = {};
cyclic.self = cyclic;

test.each([
  ["a bigint", () => 1n, /result cannot be written as JSON/],
  ["a cycle", () => cyclic, /result cannot be written as JSON/],
  ["a function", () => () => {}, /result must be a JSON value/],
  ["over 4 MiB", () => "x".repeat(4 << 20), /result is over the limit of 4 MiB/],
])("a result that is %s leaves the wait done, and says why", async (_, handler, error) => {
  const { waits, ready, drain, lines } = queue(client);
  const id = await ready();
  expect(await drain(handler)).toHaveLength(1);
  expect(await waits.get(id)).toMatchObject({ status: "done", error: expect.stringMatching(error) });
  expect(lines).toMatchObject([["warn", "[waits] result could not be stored", { id }]]);
});

test.each([
  [new Error("card 4242"), "card 4242"],
  ["plain text", "plain text"],
  [undefined, "undefined"],
  [Object.create(null), "the handler threw no message"],
  [new Error("x".repeat(1e6)), "x".repeat(2000)],
])("what a handler throws is stored as a message, and never logged (%#)", async (thrown, error) => {
  const { waits, name, ready, drain, lines } = queue(client);
  const id = await ready();
  const handler = () => {
    throw thrown;
  };
  await drain(handler, { maxAttempts: 2, backoffMs: 0 });
  expect(await waits.get(id)).toMatchObject({ status: "dead", error });
  expect(lines).toEqual([
    ["info", "[waits] attempt failed", { queue: name, id }],
    ["warn", "[waits] wait is dead", { queue: name, id }],
  ]);
});

test("a handler runs in the async context that started its worker, not that of the signal", async () => {
  const storage = new AsyncLocalStorage();
  const { ready, work, reaches } = queue(client);
  storage.run("worker", () => work(() => storage.getStore()));
  expect((await reaches(await storage.run("webhook", ready), "done")).result).toBe("worker");
});

test("an open worker keeps the process alive, warns when it has no logger, and lets go when closed", async () => {
  expect(await program("waits-lifetime.mjs", redisUrl())).toEqual([
    'WaitsWarning: [waits] cannot work the queue, and will keep trying {"err":"down","queue":"lifetime"}',
    "closed",
  ]);
});
