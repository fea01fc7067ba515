import { getEventListeners } from "node:events";
import { createMemoryRedis } from "@adjudicate/runtime";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { intercepted } from "../../support/clients.mjs";
import { HOUR, queue } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { fail, heldRun, ofSession, parkMany } from "./scenes.mjs";

const PATIENT = { timeoutMs: HOUR };

describeSetups(
  ({ open }) => {
    /** Another process awaits the outcome, and has found the wait open. */
    async function watch(q, id, options = PATIENT) {
      let reads = 0;
      const counted = (redis) => intercepted(redis, async (_, send) => [await send(), reads++][0]);
      const outcome = q.reopen({}, counted).waits.outcome(id, options);
      await expect.poll(() => reads).toBeGreaterThan(0);
      return { outcome };
    }

    test.each([
      ["done", (q) => q.drain(() => "paid"), { result: "paid" }],
      ["dead", (q) => q.drain(fail, { maxAttempts: 1 }), { error: "declined" }],
      ["cancelled", (q, id) => q.waits.cancel(id), {}],
      ["cancelled", (q, id) => q.waits.erase({ id }), { erased: true }],
    ])("another process learns that a wait is %s (%#)", async (status, end, fields) => {
      const q = open();
      const id = await q.ready();
      const { outcome } = await watch(q, id);
      await end(q, id);
      expect(await outcome).toMatchObject({ status, ...fields });
      expect(await outcome).toEqual(await q.waits.get(id));
      expect(await q.waits.outcome(id, PATIENT)).toEqual(await outcome);
    });

    test("a signal, a failed attempt, a defer and a deadline are not an outcome", async () => {
      const q = open();
      const { id } = await q.park();
      const { outcome } = await watch(q, id);
      await q.signal();
      await q.drain(fail);
      q.clock.now += HOUR;
      await q.drain((_, { defer }) => defer({ signal: "shipped", correlationId: "1", timeoutMs: 1 }));
      expect(await q.waits.outcome(id, { timeoutMs: 120 })).toMatchObject({ status: "waiting", cycle: 2 });
      q.clock.now += 1;
      await q.drain(({ cause }) => cause);
      expect(await outcome).toMatchObject({ status: "done", result: "timeout" });
    });

    test("a wait that is running is watched, and is fetched only once it has ended", async () => {
      const q = open();
      const id = await q.ready();
      const run = await heldRun(q);
      const sent = [];
      const noted = (redis) =>
        intercepted(redis, async (_, send, [, { arguments: args }]) => {
          const reply = await send();
          sent.push(...JSON.parse(args[0]).calls.map(({ op }) => op));
          return reply;
        });
      const outcome = q.reopen({}, noted).waits.outcome(id, PATIENT);
      await expect.poll(() => sent.length).toBeGreaterThan(1);
      expect(sent).not.toContain("get");
      await run.finish();
      expect(await outcome).toMatchObject({ status: "done" });
    });

    test.each(["0".repeat(32), "no such id", "x".repeat(5000), "\ud800"])(
      "an unknown id gives null at once, and does not disturb a call that shares its read (%#)",
      async (unknown) => {
        const q = open();
        const { id } = await q.park();
        await q.waits.cancel(id);
        const outcomes = await Promise.all([unknown, id].map((it) => q.waits.outcome(it, PATIENT)));
        expect(outcomes).toMatchObject([null, { status: "cancelled" }]);
      },
    );
  },
  { isBrief: true },
);

describe("under fake timers, in memory", () => {
  /** `link.intercept`, once set, stands between the watcher and the store. */
  async function setUp(options) {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const [store, link] = [createMemoryRedis(), {}];
    const redis = intercepted(store, (_, send) => (link.intercept ? link.intercept(send) : send()));
    const q = queue(store, options);
    const { id } = await q.park();
    return { q, id, link, sent: redis.sent, watcher: queue(redis, { name: q.name }).waits };
  }

  /** Notes how a promise settles, so that a test can look without awaiting it. */
  function observe(promise) {
    const seen = {};
    promise.then(
      (value) => (seen.value = value),
      (error) => (seen.error = error),
    );
    return seen;
  }
  const advance = vi.advanceTimersByTimeAsync;

  test("at timeoutMs, and no sooner, it gives the wait as it then is, and leaves no timer", async () => {
    const { q, id, watcher } = await setUp();
    const seen = observe(watcher.outcome(id, { timeoutMs: 5050 }));
    await advance(5049);
    await q.signal();
    expect(seen).toEqual({});
    await advance(1);
    await q.waits.get(id);
    expect(seen).toMatchObject({ value: { status: "ready" } });
    expect(vi.getTimerCount()).toBe(0);
  });

  test("one jump of the clock far past timeoutMs gives the wait", async () => {
    const { id, watcher } = await setUp();
    const outcome = watcher.outcome(id, { timeoutMs: 1000 });
    vi.advanceTimersByTime(60_000);
    expect(await outcome).toMatchObject({ status: "waiting" });
  });

  test("a timeoutMs beyond what a timer takes does not end early", async () => {
    const { q, id, watcher } = await setUp();
    const outcome = watcher.outcome(id, { timeoutMs: 30 * 24 * HOUR });
    vi.advanceTimersByTime(29 * 24 * HOUR);
    await advance(1000);
    await q.waits.cancel(id);
    await advance(200);
    expect(await outcome).toMatchObject({ status: "cancelled" });
  });

  test("an ended wait needs no timer to fire", async () => {
    const { q, id, watcher } = await setUp();
    await q.waits.cancel(id);
    expect(await watcher.outcome(id, PATIENT)).toMatchObject({ status: "cancelled" });
    expect(vi.getTimerCount()).toBe(0);
  });

  test("a thousand pending calls send no more commands than ten", async () => {
    const { q, watcher, sent } = await setUp({ quotaPerSession: 2000 });
    const ids = await parkMany(q, 1000, (at) => ({ envelope: ofSession("many", `${at}`) }));
    await watcher.get(ids[0]);
    async function commandsFor(count) {
      const [before, controller] = [sent.length, new AbortController()];
      const outcomeOf = (id) => watcher.outcome(id, { ...PATIENT, abortSignal: AbortSignal.any([controller.signal]) });
      const settled = Promise.allSettled(ids.slice(0, count).map(outcomeOf));
      await advance(350);
      controller.abort();
      await settled;
      return sent.length - before;
    }
    expect([await commandsFor(10), await commandsFor(1000)]).toEqual([4, 4]);
  });

  test("calls on one wait each get their own copy", async () => {
    const { q, id, watcher } = await setUp();
    await q.waits.cancel(id);
    const [first, second] = await Promise.all([watcher.outcome(id, PATIENT), watcher.outcome(id, PATIENT)]);
    first.envelope.payload.amount = 0;
    expect(second).toEqual(await q.waits.get(id));
  });

  test("an abort rejects that call alone, with its reason, and leaves no listener", async () => {
    const { q, id, watcher } = await setUp();
    const [controller, reason] = [new AbortController(), new Error("the client went away")];
    const options = { ...PATIENT, abortSignal: controller.signal };
    const [first, second] = [watcher.outcome(id, options), watcher.outcome(id, PATIENT)];
    controller.abort(reason);
    await expect(first).rejects.toBe(reason);
    await expect(watcher.outcome(id, options)).rejects.toBe(reason);
    await q.waits.cancel(id);
    await advance(100);
    expect(await second).toMatchObject({ status: "cancelled" });
    expect([getEventListeners(controller.signal, "abort"), vi.getTimerCount()]).toEqual([[], 0]);
  });

  const refuse = () => Promise.reject(new Error("connection refused"));
  const hang = () => new Promise(() => {});

  test.each([
    ["refused", refuse],
    ["never answered", hang],
  ])("it outlasts an outage in which reads are %s", async (_, intercept) => {
    const { q, id, link, watcher } = await setUp();
    link.intercept = intercept;
    const seen = observe(watcher.outcome(id, PATIENT));
    await q.waits.cancel(id);
    await advance(1000);
    expect(seen).toEqual({});
    link.intercept = undefined;
    await advance(15_000);
    expect(seen).toMatchObject({ value: { status: "cancelled" } });
  });

  test.each([
    ["refused", refuse, { message: expect.stringContaining("connection refused") }],
    ["never answered", hang, { code: "ERR_REDIS_TIMEOUT" }],
  ])("it rejects if reads are still %s at timeoutMs", async (_, intercept, error) => {
    const { id, link, watcher } = await setUp();
    link.intercept = intercept;
    const seen = observe(watcher.outcome(id, { timeoutMs: 1000 }));
    await advance(3100);
    expect(seen).toMatchObject({ error });
    expect(vi.getTimerCount()).toBe(0);
  });

  test("a dead wait that is retried before it has been fetched is awaited further", async () => {
    const { q, id, link, watcher } = await setUp();
    await q.signal();
    await q.drain(fail, { maxAttempts: 1 });
    link.intercept = async (send) => {
      const reply = await send();
      link.intercept = undefined;
      await q.waits.retry(id);
      return reply;
    };
    const seen = observe(watcher.outcome(id, PATIENT));
    await advance(500);
    expect(seen).toEqual({});
    await q.drain();
    await advance(200);
    expect(seen).toMatchObject({ value: { status: "done" } });
  });
});
