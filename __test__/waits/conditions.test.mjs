// Waits for a decision: any, all, a quorum and a veto.
import { describe, expect, test } from "vitest";
import { CANCELED, HEARD, UNHEARD, VERIFIED, decisions, deferTo, namesIn, other } from "../support/conditions.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import {
  ADDRESS,
  ANA,
  BO,
  CY,
  HOUR,
  NONE,
  QUORUM,
  REJECTED,
  START,
  all,
  iso,
  queue,
  voteOf,
} from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

describeSetups(({ open }) => {
  describe("a payments team's cases", () => {
    test("a payment that succeeds and is then cancelled takes one branch", async () => {
      const q = open();
      await q.park({ unless: [CANCELED] });
      expect([await q.signal(), await q.signal(CANCELED)]).toEqual([HEARD, UNHEARD]);
      expect(await decisions(q)).toMatchObject({ handled: [ADDRESS], vetoed: [] });
    });

    test("with no webhook, the timeout of a wait for either outcome runs once", async () => {
      const q = open();
      await q.park({ on: [ADDRESS, CANCELED], need: "any" });
      q.clock.now += HOUR;
      expect(await decisions(q)).toMatchObject({ handled: [{ cause: "timeout" }], vetoed: [] });
      expect(await q.waits.stats()).toEqual({ ...NONE, done: 1 });
    });

    test("the votes yes, no, yes end vetoed", async () => {
      const q = open();
      await q.park(QUORUM);
      for (const address of [ANA, REJECTED, CY]) await q.signal(address);
      const vetoed = [{ ...REJECTED, condition: { heard: [ANA] }, signals: [ANA, REJECTED] }];
      expect(await decisions(q)).toMatchObject({ handled: [], vetoed });
    });

    test("a payment's data outlives a deferral to the identity check", async () => {
      const { park, signal, drain } = open();
      await park();
      await signal({ data: { amount: 5 } });
      await drain(deferTo({ ...VERIFIED, unless: [REJECTED] }));
      await signal({ ...VERIFIED, data: "passport" });
      const signals = [{ data: { amount: 5 } }, { data: "passport" }];
      expect(await drain()).toMatchObject([{ cycle: 2, data: "passport", signals }]);
    });

    test("a rejection that comes before the payment is heard, by one wait for both or after a deferral", async () => {
      const q = open();
      const both = await q.park({ on: [ADDRESS, VERIFIED], need: "all", unless: [REJECTED] });
      const inTurn = await q.park({ envelope: other("in turn") });
      for (const address of [REJECTED, VERIFIED, ADDRESS]) await q.signal(address);
      const { handled, vetoed } = await decisions(q, deferTo({ ...VERIFIED, unless: [REJECTED] }));
      expect(handled).toMatchObject([{ id: inTurn.id, cycle: 1 }]);
      expect(vetoed.map(({ id }) => id).sort()).toEqual([both.id, inTurn.id].sort());
    });

    test("two tool approvals of one turn resume the agent once, with both answers", async () => {
      const { waits, park, signal, drain } = open();
      const calls = ["call-1", "call-2"].map(voteOf);
      const { id } = await park({ on: calls, need: "all" });
      await signal({ ...calls[1], data: false, waitId: id });
      expect(await drain()).toEqual([]);
      await signal({ ...calls[0], data: true, waitId: id });
      expect(await drain(({ signals }) => signals.map((it) => [it.correlationId, it.data]))).toHaveLength(1);
      expect(Object.fromEntries((await waits.get(id)).result)).toEqual({ "call-1": true, "call-2": false });
    });
  });

  describe("one decision", () => {
    test.each([
      ["any", 1],
      [1, 1],
      [2, 2],
      [3, 3],
      ["all", 3],
    ])("need %j is met by signal %i, and the wait then hears no more", async (need, count) => {
      const { waits, park, signal, drain } = open();
      const { id } = await park({ ...QUORUM, need });
      const order = [CY, ANA, BO];
      for (const [at, address] of order.entries()) {
        expect(await signal(address)).toEqual(at < count ? HEARD : UNHEARD);
        expect((await waits.get(id)).status).toBe(at + 1 < count ? "waiting" : "ready");
      }
      expect(await signal(REJECTED)).toEqual(UNHEARD);
      const heard = order.slice(0, count);
      expect(await drain()).toMatchObject([{ ...heard.at(-1), condition: { need: count, heard }, signals: heard }]);
    });

    test("an address counts once, however often and in whatever way it is signalled", async () => {
      const { waits, park, signal, clock } = open();
      const { id } = await park(QUORUM);
      expect(await signal({ ...ANA, data: "first", retainMs: 0 })).toEqual(HEARD);
      for (const again of [{ retainMs: 0 }, { retainMs: 1 }, { waitId: id }, {}]) {
        expect((await signal({ ...ANA, data: "again", ...again })).released).toBe(0);
        clock.now += 1;
      }
      expect(await waits.get(id)).toMatchObject({ status: "waiting", signals: [{ data: "first" }] });
    });

    test.each([
      ["vote", BO, HOUR - 1, { handled: [{ cause: "signal", signals: [ANA, BO] }], vetoed: [] }],
      ["vote", BO, HOUR, { handled: [{ cause: "timeout", signals: [ANA] }], vetoed: [] }],
      ["veto", REJECTED, HOUR - 1, { handled: [], vetoed: [{ cause: "signal", signals: [ANA, REJECTED] }] }],
      ["veto", REJECTED, HOUR, { handled: [{ cause: "timeout", signals: [ANA] }], vetoed: [] }],
    ])("a %s counts only before the deadline, however late a worker comes (%#)", async (_, address, delay, outcome) => {
      const q = open();
      await q.park(QUORUM);
      await q.signal(ANA);
      q.clock.now += delay;
      expect(await q.signal(address)).toEqual(delay < HOUR ? HEARD : UNHEARD);
      q.clock.now += 24 * HOUR;
      expect(await decisions(q)).toMatchObject(outcome);
    });

    test("all of 32 addresses are needed and listed", async () => {
      const { park, signal, drain } = open();
      const on = Array.from({ length: 32 }, (_, at) => voteOf(`${at}`));
      await park({ on, need: "all" });
      await Promise.all(on.slice(1).map(signal));
      expect(await drain()).toEqual([]);
      await signal(on[0]);
      const [wait] = await drain();
      expect([wait.correlationId, wait.condition.on, new Set(namesIn(wait)).size]).toEqual(["0", on, 32]);
    });
  });

  describe("a deadline", () => {
    test("is a Date or an ISO string with its offset, and timeoutMs wins over it", async () => {
      const { waits, park } = open();
      const forms = [
        { deadline: new Date(START + 2 * HOUR) },
        { deadline: "2030-01-01T02:00:00.000Z" },
        { deadline: "2030-01-01T07:30:00+05:30" },
        { deadline: "2029-12-31T23:00-03:00" },
        { deadline: new Date(START + 1), timeoutMs: 2 * HOUR },
      ];
      for (const [at, form] of forms.entries()) {
        const { id } = await park({ envelope: other(`${at}`), ...form });
        expect((await waits.get(id)).deadline).toBe(iso(START + 2 * HOUR));
      }
    });

    test("that has passed still hears the remembered signals that came before it", async () => {
      const { park, signal, drain, clock } = open();
      await signal(ANA);
      clock.now += 10;
      await signal(BO);
      clock.now += HOUR;
      const outcomes = [];
      for (const ms of [0, 10, 11]) {
        await park({ ...QUORUM, envelope: other(`${ms}`), deadline: new Date(START + ms) });
        outcomes.push(...(await drain()).map((wait) => [wait.cause, ...namesIn(wait)]));
      }
      expect(outcomes).toEqual([["timeout"], ["timeout", "ana"], ["signal", "ana", "bo"]]);
    });

    test("ends a deferral too", async () => {
      const { ready, drain, clock } = open();
      await ready();
      await drain((_, { defer }) => defer({ ...QUORUM, deadline: iso(START + 50) }));
      clock.now += 49;
      expect(await drain()).toEqual([]);
      clock.now += 1;
      expect(await drain()).toMatchObject([{ cause: "timeout", cycle: 2, deadline: iso(START + 50) }]);
    });
  });

  test.each([
    [[CY, ANA, REJECTED, BO], [CY, ANA], undefined],
    [[CY, REJECTED, ANA, BO], [CY, REJECTED], true],
    [[REJECTED, ANA, BO, CY], [REJECTED], true],
  ])("signals of one millisecond count in their order, wherever the park falls (%#)", async (order, heard, vetoed) => {
    const q = open();
    for (const [at, address] of [...order, undefined].entries()) {
      await q.park({ ...QUORUM, envelope: other(`${at}`) });
      if (address) await q.signal({ ...address, data: at });
    }
    const seen = Object.values(await decisions(q)).flat();
    const signals = heard.map((address, data) => ({ ...address, data, at: iso(START) }));
    expect(seen.map((wait) => [wait.vetoed, wait.data, wait.signals])).toEqual(
      Array(5).fill([vetoed, heard.length - 1, signals]),
    );
  });

  describe("the wait", () => {
    test("has the first address and no data until it is decided, and then the deciding signal's", async () => {
      const { waits, park, signal, drain, clock } = open();
      const { id } = await park(QUORUM);
      const times = { parkedAt: iso(START), deadline: iso(START + HOUR) };
      const wait = { id, envelope: envelopeFor(), ...ANA, ...times, cycle: 1, attempt: 0, status: "waiting" };
      expect(await waits.get(id)).toStrictEqual({ ...wait, condition: { ...QUORUM, heard: [] }, signals: [] });
      clock.now += 1;
      await signal({ ...CY, data: "fine", by: "cy@example.com" });
      const first = { ...CY, data: "fine", by: "cy@example.com", at: iso(START + 1) };
      expect(await waits.get(id)).toStrictEqual({ ...wait, condition: { ...QUORUM, heard: [CY] }, signals: [first] });
      clock.now += 1;
      await signal({ ...BO, data: null });
      const signals = [first, { ...BO, data: null, at: iso(START + 2) }];
      const decided = { ...BO, cause: "signal", data: null, condition: { ...QUORUM, heard: [CY, BO] }, signals };
      expect(await drain()).toStrictEqual([{ ...wait, ...decided, status: "running", attempt: 1 }]);
    });

    test("has the first address and no data on a timeout, and shows the votes that it had", async () => {
      const { park, signal, drain, clock } = open();
      await park(QUORUM);
      await signal({ ...CY, data: "fine" });
      clock.now += HOUR;
      const [wait] = await drain();
      expect(wait).toMatchObject({ ...ANA, cause: "timeout", condition: { heard: [CY] }, signals: [{ data: "fine" }] });
      expect(wait).not.toHaveProperty("data");
    });

    test.each([
      [{}, undefined],
      [{ on: [ANA], need: "all" }, undefined],
      [{ unless: [CANCELED] }, { on: [ADDRESS], need: 1, unless: [CANCELED], heard: [] }],
      [
        { on: [ANA, BO], need: "all" },
        { on: [ANA, BO], need: 2, unless: [], heard: [] },
      ],
    ])("has a condition unless it is on one address alone (%#)", async (args, condition) => {
      const { waits, park } = open();
      expect((await waits.get((await park(args)).id)).condition).toStrictEqual(condition);
    });
  });

  test("an intent parked with a condition is a duplicate under any other", async () => {
    const { waits, park, signal, drain } = open();
    const { id, ...parked } = await park(QUORUM);
    expect(parked).toEqual({ parked: true, status: "waiting", duplicate: false });
    const before = await waits.get(id);
    const changed = [{ on: [CY, BO], need: "all" }, { on: [ADDRESS], need: 1 }, { unless: [CANCELED] }, { unless: [] }];
    for (const args of changed) expect(await park(args)).toMatchObject({ id, status: "waiting", duplicate: true });
    expect(await waits.get(id)).toEqual(before);
    expect(await signal()).toEqual(UNHEARD);
    for (const address of [ANA, BO]) await signal(address);
    expect(await drain()).toHaveLength(1);
    expect(await park(changed[0])).toMatchObject({ id, status: "done", duplicate: true });
    await expect(park()).rejects.toMatchObject({ code: "ERR_KEY_CONFLICT", id });
    expect((await park({ ...QUORUM, envelope: other("another") })).id).not.toBe(id);
  });

  test("released counts the waits that heard a signal, decided by it or not", async () => {
    const { waits, park, signal } = open();
    const conditions = [QUORUM, ANA, { ...BO, unless: [ANA] }, { on: [ANA, CY], need: "any" }, QUORUM];
    const ids = [];
    for (const [at, args] of conditions.entries()) ids.push((await park({ ...args, envelope: other(`${at}`) })).id);
    await waits.cancel(ids[4]);
    expect(await signal({ ...CY, waitId: ids[3] })).toEqual(HEARD);
    expect(await signal(ANA)).toEqual({ released: 3, duplicate: false });
    expect(await waits.stats()).toEqual({ ...NONE, waiting: 1, ready: 3, cancelled: 1 });
  });

  test("list finds a wait once by each address of its cycle, heard or not, and by none of an earlier one", async () => {
    const { waits, park, signal, drain } = open();
    const { id } = await park(QUORUM);
    const addresses = [ANA, BO, CY, REJECTED, ADDRESS];
    const counts = () => Promise.all(addresses.map(async (address) => (await all(waits.list(address))).length));
    await signal({ ...ANA, waitId: id });
    expect(await counts()).toEqual([1, 1, 1, 1, 0]);
    await signal(BO);
    expect(await counts()).toEqual([1, 1, 1, 1, 0]);
    await drain(deferTo({ ...ADDRESS, unless: [ANA] }));
    expect(await counts()).toEqual([1, 0, 0, 0, 1]);
    await waits.cancel(id);
    expect(await counts()).toEqual([1, 0, 0, 0, 1]);
  });
});

describe("in Redis", () => {
  const client = useClient();

  test("a signal that comes after the decision is not kept for the wait", async () => {
    const { park, signal, key } = queue(client);
    await park({ ...QUORUM, need: "any" });
    await signal({ ...ANA, data: "in time", retainMs: 0 });
    await signal({ ...BO, data: "too late", retainMs: 0 });
    const stored = Object.values(await client.hGetAll(key("records"))).join();
    expect([stored.includes("in time"), stored.includes("too late")]).toEqual([true, false]);
  });
});
