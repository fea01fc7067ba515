import { RetryAfterError } from "@adjudicate/runtime/waits";
import { expect, test } from "vitest";
import { ANA, HOUR, NONE } from "../../support/queue.mjs";
import { describeSetups, stalledRun } from "../../support/waits-setups.mjs";
import { aborted, fail, heldRun, parkMany } from "./scenes.mjs";

const HEALTHY = { paused: false, overdue: 0, oldestDueMs: 0, longestRunningMs: 0, unsentNotices: 0 };

describeSetups(
  ({ open }) => {
    test("pause and unpause say whether they changed anything, need no keys, and show in health", async () => {
      const q = open();
      const { waits } = q.reopen({ sealKeys: undefined });
      expect([waits.name, await waits.health()]).toEqual([q.name, HEALTHY]);
      expect([await waits.unpause(), await waits.pause(), await waits.pause()]).toEqual([false, true, false]);
      const id = await q.ready();
      expect([await q.drain(), await q.waits.health()]).toEqual([[], { ...HEALTHY, paused: true }]);
      expect([await waits.unpause(), await waits.unpause()]).toEqual([true, false]);
      expect(await q.drain()).toMatchObject([{ id, attempt: 1 }]);
    });

    test("while paused, parks, signals, deadlines and a running handler's defer go on", async () => {
      const q = open();
      await q.ready();
      const run = await heldRun(q);
      await q.waits.pause();
      await q.ready();
      await q.park({ timeoutMs: 10 });
      await q.signal(ANA);
      q.clock.now += 10;
      expect(await run.finish((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }))).toHaveLength(1);
      expect(await q.signal()).toMatchObject({ released: 0 });
      expect(await q.waits.stats()).toEqual({ ...NONE, ready: 3 });
      await q.waits.unpause();
      expect((await q.drain()).map(({ cause }) => cause).sort()).toEqual(["signal", "signal", "timeout"]);
    });

    test("a worker that idled through a pause takes up the work after it", async () => {
      const q = open();
      await q.waits.pause();
      const { id } = await q.park();
      q.clock.now += HOUR;
      q.work(() => "ran");
      await q.reaches(id, "ready");
      await q.reopen().waits.unpause();
      expect(await q.reaches(id, "done")).toMatchObject({ attempt: 1, result: "ran" });
    });

    test("a wait whose lease ends in a pause is not taken over until it is over", async () => {
      const q = open();
      await q.ready();
      const run = await stalledRun(q.reopen);
      await q.waits.pause();
      q.clock.now += HOUR;
      expect(await q.drain()).toEqual([]);
      await q.waits.unpause();
      expect(await q.drain()).toMatchObject([{ attempt: 2 }]);
      await run.finish();
    });

    test.each([
      ["a signal", (q) => q.ready(), 0],
      ["a deadline that no worker has noticed", (q) => q.park(), HOUR],
      [
        "a retry's delay",
        async (q) => (await q.ready(), q.drain(() => Promise.reject(new RetryAfterError("busy", 700)))),
        700,
      ],
    ])("a wait is overdue five seconds after %s", async (_, prepare, dueMs) => {
      const q = open();
      await prepare(q);
      expect(await q.waits.health()).toEqual(HEALTHY);
      q.clock.now += dueMs + 4999;
      expect(await q.waits.health()).toEqual({ ...HEALTHY, oldestDueMs: 4999 });
      q.clock.now += 1;
      expect(await q.waits.health()).toEqual({ ...HEALTHY, overdue: 1, oldestDueMs: 5000 });
      await q.drain(fail, { maxAttempts: 1 });
      q.clock.now += HOUR;
      expect(await q.waits.health()).toEqual(HEALTHY);
    });

    test("a run whose worker has died is overdue after its lease", async () => {
      const q = open();
      await q.ready();
      const run = await stalledRun(q.reopen);
      q.clock.now += 35_000;
      expect(await q.waits.health()).toEqual({ ...HEALTHY, overdue: 1, oldestDueMs: 5000, longestRunningMs: 35_000 });
      await run.finish();
    });

    test("a run that has renewed its lease is found among many younger ones whose leases end sooner", async () => {
      const q = open({ quotaPerSession: 100 });
      const id = await q.ready();
      const oldest = await heldRun(q, { leaseMs: HOUR, concurrency: 1 });
      // A worker learns of an interrupt by renewing the lease.
      await q.waits.cancel(id, { interrupt: true });
      await aborted(oldest.context.abortSignal);
      q.clock.now += 1000;
      await parkMany(q, 20);
      await q.signal();
      const younger = await heldRun(q.reopen(), { concurrency: 20 });
      q.clock.now += 500;
      const health = await q.waits.health();
      await Promise.all([oldest.finish(), younger.finish()]);
      expect([health, await q.waits.health()]).toEqual([{ ...HEALTHY, longestRunningMs: 1500 }, HEALTHY]);
    });
  },
  { isBrief: true },
);
