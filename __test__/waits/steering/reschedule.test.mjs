import { expect, test } from "vitest";
import { ANA, BO, HOUR, QUORUM, START, all, iso } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { describeLarge, dyingAfter, fail, heldRun, idsOf, ofSession, parkMany } from "./scenes.mjs";

const LATER = { timeoutMs: 2 * HOUR };

describeSetups(
  ({ open }) => {
    test.each([
      ["later", LATER, 2 * HOUR + 10],
      ["sooner", { timeoutMs: 5 }, 15],
      ["to a Date", { deadline: new Date(START + 3 * HOUR) }, 3 * HOUR],
      ["to an ISO string", { deadline: "2030-01-01T05:00:00+01:00" }, 4 * HOUR],
    ])("reschedule moves a deadline %s, without keys, and the wait times out exactly then", async (_, when, ms) => {
      const q = open();
      const { id } = await q.park();
      q.clock.now += 10;
      const { waits } = q.reopen({ sealKeys: undefined });
      expect(await waits.reschedule(id, when, { by: "ana", reason: "asked" })).toBe(true);
      expect((await q.waits.history(id)).slice(1)).toEqual([
        { event: "rescheduled", at: iso(START + 10), deadline: iso(START + ms), by: "ana", reason: "asked" },
      ]);
      q.clock.now = START + ms - 1;
      expect(await q.drain()).toEqual([]);
      q.clock.now += 1;
      expect(await q.drain()).toMatchObject([{ id, cause: "timeout", deadline: iso(START + ms) }]);
    });

    test("the id and the votes stay, and a vote after the old deadline counts", async () => {
      const q = open();
      const { id } = await q.park(QUORUM);
      await q.signal({ ...ANA, data: "yes" });
      await q.waits.reschedule(id, LATER);
      expect(await q.park(QUORUM)).toMatchObject({ id, duplicate: true });
      for (const filter of [ANA, BO, { sessionId: "s" }, { status: "waiting" }]) {
        expect(idsOf(await all(q.waits.list(filter)))).toEqual([id]);
      }
      q.clock.now += HOUR + 1;
      expect(await q.signal(BO)).toMatchObject({ released: 1 });
      expect(await q.drain()).toMatchObject([{ id, cause: "signal", signals: [{ ...ANA, data: "yes" }, BO] }]);
    });

    test("a deadline in the past ends the listening at once, and keeps what was heard", async () => {
      const q = open();
      const { id } = await q.park(QUORUM);
      await q.signal({ ...ANA, data: "yes", retainMs: 0 });
      expect(await q.waits.reschedule(id, { deadline: new Date(START - HOUR) })).toBe(true);
      expect(await q.signal(BO)).toMatchObject({ released: 0 });
      expect(await q.waits.reschedule(id, LATER)).toBe(false);
      expect(await q.drain()).toMatchObject([{ cause: "timeout", signals: [{ ...ANA, data: "yes" }] }]);
    });

    test("the session's quota follows the new deadline", async () => {
      const q = open({ quotaPerSession: 1 });
      const { id } = await q.park();
      await q.waits.reschedule(id, LATER);
      q.clock.now += HOUR;
      expect(await q.park({ envelope: ofSession("s") })).toMatchObject({ parked: false });
      await q.waits.reschedule(id, { deadline: new Date(START) });
      expect(await q.park({ envelope: ofSession("s") })).toMatchObject({ parked: true });
    });

    test.each([
      ["at its deadline, which no worker has noticed", (q) => (q.clock.now += HOUR)],
      ["ready", (q) => q.signal()],
      ["running", async (q) => (await q.signal(), heldRun(q))],
      ["done", async (q) => (await q.signal(), q.drain())],
      ["dead", async (q) => (await q.signal(), q.drain(fail, { maxAttempts: 1 }))],
      ["cancelled", (q, id) => q.waits.cancel(id)],
      ["erased", (q, id) => q.waits.erase({ id })],
    ])("a wait that is %s is left as it is", async (_, reach) => {
      const q = open();
      const { id } = await q.park();
      const run = await reach(q, id);
      const read = () => Promise.all([q.waits.get(id), q.waits.history(id)]);
      const before = await read();
      expect(await q.waits.reschedule(id, LATER)).toBe(false);
      expect(await read()).toEqual(before);
      await run.finish?.();
    });

    test("an unknown wait is not rescheduled", async () => {
      expect(await open().waits.reschedule("0".repeat(32), LATER)).toBe(false);
    });

    test("after a defer it moves the new cycle's deadline", async () => {
      const q = open();
      const id = await q.ready({ data: "paid" });
      await q.drain((_, { defer }) => defer({ ...ANA, timeoutMs: 1 }));
      expect(await q.waits.reschedule(id, LATER)).toBe(true);
      q.clock.now += HOUR;
      await q.signal(ANA);
      expect(await q.drain()).toMatchObject([{ cycle: 2, cause: "signal", signals: [{ data: "paid" }, ANA] }]);
    });
  },
  { isBrief: true },
);

describeLarge(({ open }) => {
  test("a wait that a crashed fan-out has yet to reach is decided already, or keeps its vote", async () => {
    const q = open();
    const ids = await parkMany(q, 400, (at) => ({ on: [ANA, BO], need: 1 + (at % 2) }));
    await Promise.allSettled([q.reopen({}, dyingAfter(1)).signal(ANA)]);
    expect((await q.waits.stats()).ready).toBeLessThan(200);
    const moved = await Promise.all(ids.map((id) => q.waits.reschedule(id, { timeoutMs: 1 })));
    expect(moved).toEqual(ids.map((_, at) => at % 2 === 1));
    expect(await q.signal(BO)).toMatchObject({ released: 200 });
    expect(await q.waits.stats()).toMatchObject({ waiting: 0, ready: 400 });
  });
});
