import { createMemoryRedis } from "@adjudicate/runtime";
import { FatalError, RetryAfterError } from "@adjudicate/runtime/waits";
import { expect, onTestFinished, test, vi } from "vitest";
import { ANA, HOUR, queue } from "../../support/queue.mjs";
import { describeSetups, stalledRun } from "../../support/waits-setups.mjs";
import { aborted, events, fail, heldRun } from "./scenes.mjs";

const INTERRUPT = { interrupt: true };

describeSetups(
  ({ open }) => {
    test("a process without keys interrupts one running handler, and not its neighbour", async () => {
      const q = open();
      const [id, other] = [await q.ready(), await q.ready()];
      const signals = {};
      async function handler(wait, { abortSignal }) {
        signals[wait.id] = abortSignal;
        return aborted(await vi.waitUntil(() => signals[id], { interval: 1 }));
      }
      const drained = q.drain(handler, { concurrency: 2 });
      await expect.poll(() => Object.keys(signals).length).toBe(2);
      const { waits } = q.reopen({ sealKeys: undefined });
      expect(await waits.cancel(id)).toBe(false);
      expect(await waits.cancel(id, { ...INTERRUPT, by: "ana", reason: "fraud" })).toBe(true);
      await drained;
      expect(await waits.get(id)).toMatchObject({ status: "done", interrupted: true, result: "ERR_WAIT_CANCELLED" });
      expect((await waits.history(id)).at(-2)).toMatchObject({ event: "interrupted", by: "ana", reason: "fraud" });
      expect(signals[other].aborted).toBe(false);
      expect(await waits.get(other)).not.toHaveProperty("interrupted");
    });

    test.each([
      ["returns a result", () => "paid", "done"],
      ["returns undefined", () => {}, "done"],
      ["returns what cannot be stored", () => 1n, "done"],
      ["defers", (_, { defer }) => defer({ ...ANA, timeoutMs: 1 }), "cancelled"],
      ["throws", fail, "cancelled"],
      ["throws a FatalError", () => Promise.reject(new FatalError("no")), "cancelled"],
      ["throws a RetryAfterError", () => Promise.reject(new RetryAfterError("later", 1)), "cancelled"],
    ])("an interrupted wait whose handler %s never runs again", async (_, end, status) => {
      const q = open();
      const id = await q.ready();
      const run = await heldRun(q);
      expect([await q.waits.cancel(id, INTERRUPT), await q.waits.cancel(id, INTERRUPT)]).toEqual([true, false]);
      expect(await q.waits.get(id)).toMatchObject({ status: "running", interrupted: true });
      await run.finish(end);
      q.clock.now += HOUR;
      expect([await q.waits.retry(id), await q.drain()]).toEqual([false, []]);
      expect(await q.waits.get(id)).toMatchObject({ status, interrupted: true });
    });

    test("an interrupted wait whose worker has died is cancelled when its lease ends", async () => {
      const q = open();
      const id = await q.ready();
      const run = await stalledRun(q.reopen);
      await q.waits.cancel(id, INTERRUPT);
      q.clock.now += HOUR;
      expect(await q.drain()).toEqual([]);
      await run.finish("too late");
      expect((await events(q.waits, id)).slice(-3)).toEqual(["interrupted", "lease_lost", "cancelled"]);
    });

    test.each([
      ["waiting", () => {}],
      ["ready", (q) => q.signal()],
      ["dead", async (q) => (await q.signal(), q.drain(fail, { maxAttempts: 1 }))],
    ])("a wait that is %s is simply cancelled", async (_, reach) => {
      const q = open();
      const { id } = await q.park();
      await reach(q);
      expect([await q.waits.cancel(id, INTERRUPT), await q.waits.cancel(id, INTERRUPT)]).toEqual([true, false]);
      const { status, interrupted } = await q.waits.get(id);
      expect([status, interrupted]).toEqual(["cancelled", undefined]);
    });
  },
  { isBrief: true },
);

test.each([
  ["cancel", (waits, id) => waits.cancel(id, INTERRUPT)],
  ["erase", (waits, id) => waits.erase({ id })],
])("%s reaches a handler within a second, whatever the lease", async (_, interrupt) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const redis = createMemoryRedis();
  const q = queue(redis);
  const id = await q.ready();
  const run = await heldRun(q, { leaseMs: HOUR });
  await vi.advanceTimersByTimeAsync(2010);
  await interrupt(queue(redis, { name: q.name }).waits, id);
  await vi.advanceTimersByTimeAsync(1000);
  expect(run.context.abortSignal.reason).toMatchObject({ code: "ERR_WAIT_CANCELLED" });
  await run.finish();
});

test("a copy of the handler's context, as middleware makes, has its abortSignal", async () => {
  const { ready, drain } = queue(createMemoryRedis());
  await ready();
  let original, copy;
  await drain((_, context) => void ([original, copy] = [context, { ...context }]));
  expect(copy.abortSignal).toBeInstanceOf(AbortSignal);
  expect(copy.abortSignal).toBe(original.abortSignal);
});
