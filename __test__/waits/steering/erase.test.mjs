import { expect, test } from "vitest";
import { ADDRESS, ANA, BO, HOUR, NONE, QUORUM, REJECTED, START, all, iso } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { afterFirstCommit, describeLarge, events, fail, heldRun, idsOf, ofSession, parkMany } from "./scenes.mjs";

const OTHER = { envelope: ofSession("other") };
const FILTERS = [
  ["id", (id) => ({ id })],
  ["session", () => ({ sessionId: "s" })],
  ["address", () => ADDRESS],
];

/** What a new wait of another customer finds on an address. */
const probe = async (q, args) => q.waits.get((await q.park({ envelope: ofSession("probe"), ...args })).id);

describeSetups(({ open }) => {
  test.each([...FILTERS, ["status", () => ({ status: "done" })]])(
    "erasing by %s, without keys, leaves the id, status, times and who erased it",
    async (_, filterOf) => {
      const q = open();
      const { id } = await q.park({ meta: "private" });
      await q.signal({ data: "private", by: "private" });
      await q.drain(() => "private");
      const bystander = await q.waits.get((await q.park({ ...OTHER, ...ANA })).id);
      q.clock.now += 5;
      const { waits } = q.reopen({ sealKeys: undefined });
      expect(await waits.erase(filterOf(id), { by: "dpo", reason: "asked" })).toEqual({ erased: 1 });
      expect(await waits.erase(filterOf(id), { by: "another" })).toEqual({ erased: 0 });

      const [wait, history] = [await q.waits.get(id), await q.waits.history(id)];
      const times = { parkedAt: iso(START), deadline: iso(START + HOUR) };
      expect(wait).toMatchObject({ id, status: "done", erased: true, signals: [], ...times });
      expect(JSON.stringify([wait, history])).not.toMatch(/private|paid|charge/);
      expect(history.map(({ event }) => event)).toEqual(["parked", "heard", "started", "done", "erased"]);
      expect(history.at(-1)).toEqual({ event: "erased", at: iso(START + 5), by: "dpo", reason: "asked" });
      expect(await q.park()).toMatchObject({ id, duplicate: true, status: "done" });
      expect(await q.waits.get(bystander.id)).toEqual(bystander);
      expect([await all(waits.list(ADDRESS)), await all(waits.list({ sessionId: "s" }))]).toEqual([[], []]);
    },
  );
});

describeSetups(
  ({ open }) => {
    test.each([
      ["waiting", () => {}],
      ["past its deadline", (q) => (q.clock.now += HOUR)],
      ["ready", (q) => q.signal()],
      ["dead", async (q) => (await q.signal(), q.drain(fail, { maxAttempts: 1 }))],
    ])("a wait that is %s is cancelled, frees its quota and never runs", async (_, reach) => {
      const q = open({ quotaPerSession: 1 });
      const { id } = await q.park();
      await reach(q);
      expect(await q.waits.erase({ sessionId: "s" })).toEqual({ erased: 1 });
      expect(await q.signal()).toMatchObject({ released: 0 });
      q.clock.now += HOUR;
      expect([await q.waits.retry(id), await q.drain()]).toEqual([false, []]);
      expect((await events(q.waits, id)).slice(-2)).toEqual(["cancelled", "erased"]);
      expect(await q.park({ envelope: ofSession("s") })).toMatchObject({ parked: true });
    });

    test("an erased wait goes when its retention ends, which erasing does not put off", async () => {
      const q = open({ retentionMs: HOUR });
      const { id } = await q.park();
      await q.waits.cancel(id);
      q.clock.now += HOUR - 1;
      await q.waits.erase({ id });
      await q.drain();
      expect(await q.waits.get(id)).toMatchObject({ erased: true });
      q.clock.now += 1;
      await q.drain();
      expect([await q.waits.get(id), await q.waits.stats()]).toEqual([null, NONE]);
    });

    test.each(FILTERS)("erasing by %s forgets the signal, so that it can be sent anew", async (_, filterOf) => {
      const q = open();
      const { id } = await q.park();
      await q.signal({ data: "private" });
      await q.waits.erase(filterOf(id));
      expect(await probe(q)).toMatchObject({ status: "waiting" });
      expect(await q.signal({ data: "new" })).toMatchObject({ released: 1, duplicate: false });
      expect(await q.drain()).toMatchObject([{ data: "new" }]);
    });

    test("an address's signal is forgotten though no wait has heard it", async () => {
      const q = open();
      await q.signal();
      expect(await q.waits.erase(ADDRESS)).toEqual({ erased: 0 });
      expect(await probe(q)).toMatchObject({ status: "waiting" });
    });

    test("a signal stays whole while a wait that stays has heard it", async () => {
      const q = open();
      await Promise.all([q.park(), q.park(OTHER)]);
      await q.signal({ data: "shared", by: "bank" });
      await q.waits.erase({ sessionId: "s" });
      expect(await q.drain()).toMatchObject([{ data: "shared", signals: [{ by: "bank" }] }]);
      expect(await probe(q)).toMatchObject({ status: "ready", data: "shared" });
    });

    test("a veto loses its data and `by`, and stops later waits until its own address is erased", async () => {
      const q = open();
      await q.park(QUORUM);
      await q.signal({ ...REJECTED, data: "private", by: "private" });
      await q.waits.erase({ sessionId: "s" });
      const { id } = await q.park({ ...OTHER, ...QUORUM });
      const vetoes = [];
      expect(await q.drain(undefined, { onVeto: (wait) => void vetoes.push(wait) })).toEqual([]);
      expect(vetoes).toMatchObject([{ id, vetoed: true, ...REJECTED }]);
      expect(JSON.stringify(vetoes)).not.toContain("private");
      expect(await q.waits.erase(REJECTED)).toEqual({ erased: 1 });
      expect(await probe(q, QUORUM)).toMatchObject({ status: "waiting" });
    });

    test("an erased veto is no go-ahead for a wait that is on its address", async () => {
      const q = open();
      await q.park(QUORUM);
      await q.signal(REJECTED);
      await q.waits.erase({ sessionId: "s" });
      expect(await probe(q, REJECTED)).toMatchObject({ status: "waiting" });
      expect(await q.signal({ ...REJECTED, data: "again" })).toMatchObject({ released: 1 });
      expect(await q.drain()).toMatchObject([{ data: "again" }]);
    });

    test("erasing by status takes what ended before endedBefore, and leaves remembered signals", async () => {
      const q = open();
      const [early, onTheDot, cancelled] = await parkMany(q, 3, (at) => [ADDRESS, ANA, BO][at]);
      await q.waits.cancel(cancelled);
      for (const address of [ADDRESS, ANA]) {
        await q.signal({ ...address, data: "kept" });
        await q.drain();
        q.clock.now += 1;
      }
      const erasedIds = async () => idsOf((await all(q.waits.list())).filter(({ erased }) => erased));
      expect(await q.waits.erase({ status: "done", endedBefore: new Date(START + 1) })).toEqual({ erased: 1 });
      expect(await erasedIds()).toEqual([early]);
      expect(await q.waits.erase({ status: "done" })).toEqual({ erased: 1 });
      expect(await erasedIds()).toEqual([early, onTheDot].sort());
      expect(await q.waits.erase({ status: "cancelled", endedBefore: iso(START + 1) })).toEqual({ erased: 1 });
      expect(await probe(q)).toMatchObject({ status: "ready", data: "kept" });
    });

    test("an erased wait that is running is interrupted, and its result is not stored", async () => {
      const q = open();
      const id = await q.ready({ data: "private" });
      const run = await heldRun(q);
      await q.waits.erase({ id });
      expect(await q.waits.get(id)).toMatchObject({ status: "running", erased: true, interrupted: true });
      expect(await run.finish(({ data }) => data)).toMatchObject([{ data: "private" }]);
      const { status, result } = await q.waits.get(id);
      expect([status, result]).toEqual(["done", undefined]);
    });
  },
  { isBrief: true },
);

describeLarge(({ open }) => {
  test.each([{ sessionId: "s" }, ADDRESS, { status: "done" }])(
    "erase(%j) is finished by a repeat, after a crash between two batches",
    async (filter) => {
      const q = open();
      await parkMany(q, 100);
      await q.signal({ data: "private" });
      if (filter.status) await q.drain(undefined, { concurrency: 100 });
      await expect(
        q
          .reopen(
            {},
            afterFirstCommit(() => Promise.reject(new Error("the process died"))),
          )
          .waits.erase(filter),
      ).rejects.toThrow("the process died");
      const left = (await all(q.waits.list())).filter(({ erased }) => !erased);
      expect(new Set(left.map(({ data }) => data))).toEqual(new Set(["private"]));
      expect(left.length).toBeLessThan(100);

      const progress = [];
      const onProgress = (count) => progress.push(count);
      expect(await q.waits.erase(filter, { onProgress })).toEqual({ erased: left.length });
      expect(progress.at(-1)).toBe(left.length);
      expect((await all(q.waits.list())).filter(({ erased }) => erased)).toHaveLength(100);
      expect(await probe(q)).toMatchObject({ status: filter.status ? "ready" : "waiting" });
    },
  );

  const MOVES = {
    "a signal": (q) => q.signal(),
    "a deadline": (q) => ((q.clock.now += HOUR), q.drain(undefined, { concurrency: 64 })),
    "a reschedule": (q, ids) => Promise.all(ids.map((id) => q.waits.reschedule(id, { timeoutMs: 1 }))),
    "a defer": async (q) => {
      await q.signal({ retainMs: 0 });
      await q.drain((_, { defer }) => defer({ ...ADDRESS, timeoutMs: 1 }), { concurrency: 64 });
    },
  };
  test.each([{ sessionId: "s" }, ADDRESS].flatMap((filter) => Object.keys(MOVES).map((move) => [filter, move])))(
    "erase(%j) misses no wait that %s moves between two batches",
    async (filter, move) => {
      const q = open();
      const ids = await parkMany(q, 80);
      const { waits } = q.reopen(
        {},
        afterFirstCommit(() => MOVES[move](q, ids)),
      );
      expect(await waits.erase(filter)).toEqual({ erased: 80 });
      expect(await all(q.waits.list(filter))).toEqual([]);
    },
  );

  test("a wait that is parked after erase began is left alone", async () => {
    const q = open();
    await parkMany(q, 80);
    const { waits } = q.reopen(
      {},
      afterFirstCommit(() => q.park({ envelope: ofSession("s") })),
    );
    expect(await waits.erase({ sessionId: "s" })).toEqual({ erased: 80 });
    expect(await q.waits.stats()).toEqual({ ...NONE, waiting: 1, cancelled: 80 });
  });
});
