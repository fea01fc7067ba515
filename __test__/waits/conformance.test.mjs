// The life of a wait, on every client, alone and as a cluster, in memory, sealed, and with every script sent twice.
import { expect, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { ADDRESS, HOUR, NONE, START, all, iso } from "../support/queue.mjs";
import { describeEverySetup, stalledRun } from "../support/waits-setups.mjs";

const other = (nonce, sessionId = "s") => envelopeFor({ nonce, actor: { sessionId } });
const failing = () => Promise.reject(new Error("declined"));

describeEverySetup(({ open }) => {
  test("a wait is parked, signalled, handled once and kept with its result", async () => {
    const { waits, park, signal, drain } = open();
    const { id, ...parked } = await park({ meta: { trace: "t" } });
    expect(id).toMatch(/^[0-9a-f]{32}$/);
    expect(parked).toEqual({ parked: true, status: "waiting", duplicate: false });
    const times = { parkedAt: iso(START), deadline: iso(START + HOUR) };
    const wait = { id, envelope: envelopeFor(), ...ADDRESS, meta: { trace: "t" }, ...times, cycle: 1 };
    expect(await waits.get(id)).toStrictEqual({ ...wait, status: "waiting", attempt: 0, signals: [] });
    expect(await drain()).toEqual([]);

    expect(await signal({ data: { amount: 5 } })).toStrictEqual({ released: 1, duplicate: false });
    expect(await waits.stats()).toStrictEqual({ ...NONE, ready: 1 });
    const signals = [{ ...ADDRESS, data: { amount: 5 }, at: iso(START) }];
    const released = { ...wait, cause: "signal", data: { amount: 5 }, signals, attempt: 1 };
    expect(await drain(() => "booked")).toStrictEqual([{ ...released, status: "running" }]);
    expect(await waits.get(id)).toStrictEqual({ ...released, status: "done", result: "booked" });
    expect([await drain(), await waits.stats()]).toEqual([[], { ...NONE, done: 1 }]);
    expect(await waits.get("0".repeat(32))).toBeNull();
  });

  test("two waits of one session each get their own data", async () => {
    const { park, signal, drain } = open();
    for (const correlationId of ["a", "b"]) await park({ envelope: other(correlationId), correlationId });
    for (const correlationId of ["b", "a"]) await signal({ correlationId, data: correlationId });
    expect((await drain()).map(({ envelope, data }) => envelope.nonce + data).sort()).toEqual(["aa", "bb"]);
  });

  test("addresses that would merge as UTF-8, normalised or joined stay apart", async () => {
    const { waits, park, signal, drain } = open();
    const names = ["\ud800", "\ud801", "\ufffd", "\u00e9", "e\u0301", " ", "a\nb", "\0", '","', "{x}", "%s*"];
    const addresses = [
      ...names.map((correlationId) => ({ signal: "paid", correlationId })),
      { signal: "a:b", correlationId: "c" },
      { signal: "a", correlationId: "b:c" },
    ];
    for (const address of addresses) await park(address);
    for (const address of addresses) {
      expect(await all(waits.list(address))).toMatchObject([address]);
      expect(await signal(address)).toEqual({ released: 1, duplicate: false });
      expect(await drain()).toMatchObject([address]);
    }
  });

  test("parking again changes nothing in any status, even at a full quota", async () => {
    const { waits, park, signal, drain } = open({ quotaPerSession: 1 });
    const { id } = await park();
    async function expectDuplicate(status) {
      const before = await waits.get(id);
      expect(await park({ timeoutMs: 5, meta: 1 })).toEqual({ parked: true, id, status, duplicate: true });
      expect(await waits.get(id)).toEqual(before);
    }
    await expectDuplicate("waiting");
    await signal();
    await expectDuplicate("ready");
    await drain(failing, { maxAttempts: 1 });
    await expectDuplicate("dead");
    await waits.retry(id);
    await drain(() => expectDuplicate("running"));
    await expectDuplicate("done");
    const second = await park({ correlationId: "another" });
    expect(second.id).not.toBe(id);
    await waits.cancel(second.id);
    expect(await park({ correlationId: "another" })).toMatchObject({ status: "cancelled", duplicate: true });
  });

  test("a signal just before the park is remembered, and the first data wins", async () => {
    const { park, signal, drain } = open();
    expect(await signal({ data: "first" })).toEqual({ released: 0, duplicate: false });
    expect(await signal({ data: "second" })).toEqual({ released: 0, duplicate: true });
    for (const nonce of ["a", "b"]) expect((await park({ envelope: other(nonce) })).status).toBe("ready");
    expect((await drain()).map(({ cause, data }) => `${cause} ${data}`)).toEqual(["signal first", "signal first"]);
  });

  test("a signal is forgotten after retainMs, but its data lasts while a wait refers to it", async () => {
    const { waits, park, signal, drain, clock } = open();
    await signal({ data: "old", retainMs: 100 });
    clock.now += 99;
    const early = await park({ envelope: other("early") });
    clock.now += 1;
    const late = await park({ envelope: other("late") });
    expect([early.status, late.status]).toEqual(["ready", "waiting"]);
    await drain();
    expect(await signal({ data: "new" })).toEqual({ released: 1, duplicate: false });
    expect([(await waits.get(early.id)).data, (await waits.get(late.id)).data]).toEqual(["old", "new"]);
  });

  test("retainMs 0 releases only those waiting now, and leaves a remembered signal alone", async () => {
    const { park, signal, drain } = open();
    expect(await signal({ retainMs: 0 })).toEqual({ released: 0, duplicate: false });
    for (const data of ["a", "b"]) {
      expect((await park({ envelope: other(data) })).status).toBe("waiting");
      expect(await signal({ data, retainMs: 0 })).toEqual({ released: 1, duplicate: false });
    }
    await signal({ data: "c" });
    expect(await signal({ data: "d", retainMs: 0 })).toEqual({ released: 0, duplicate: false });
    await park({ envelope: other("c") });
    expect((await drain()).map(({ envelope, data }) => envelope.nonce + data).sort()).toEqual(["aa", "bb", "cc"]);
  });

  test.each([
    [HOUR - 1, 1, { cause: "signal", data: "paid" }],
    [HOUR, 0, { cause: "timeout", data: undefined }],
  ])("a signal %i ms after the park releases %i, however late a worker comes", async (delay, released, outcome) => {
    const { waits, park, signal, drain, clock } = open();
    const { id } = await park();
    clock.now += delay;
    expect((await signal({ data: "paid" })).released).toBe(released);
    clock.now += 24 * HOUR;
    expect((await drain()).map(({ cause, data }) => ({ cause, data }))).toEqual([outcome]);
    expect(await all(waits.list(ADDRESS))).toMatchObject([{ id, cause: outcome.cause }]);
  });

  test("a wait that timed out neither swallows a later one's signal nor takes it along when it is removed", async () => {
    const { waits, park, signal, drain, clock } = open({ retentionMs: 1000 });
    const old = await park({ timeoutMs: 0.5 });
    expect(await drain()).toEqual([]);
    clock.now += 1;
    expect(await drain()).toMatchObject([{ cause: "timeout" }]);
    const { id } = await park({ envelope: other("later") });
    clock.now += 1000;
    await drain();
    expect(await waits.get(old.id)).toBeNull();
    expect((await signal({ data: 1 })).released).toBe(1);
    expect(await drain()).toMatchObject([{ id, cause: "signal", data: 1 }]);
  });

  test("values come back as JSON would give them", async () => {
    const { waits, park, signal, drain } = open();
    const value = { n: 12_345_678_901_234_568, f: 0.1 + 0.2, a: [], o: {}, s: "\udc00 e\u0301 \0 😀", z: null };
    const envelope = envelopeFor({ payload: value });
    const { id } = await park({ envelope, meta: value });
    await signal({ data: value });
    await drain(() => value);
    const { envelope: stored, meta, data, result } = await waits.get(id);
    expect([stored, meta, data, result]).toStrictEqual([envelope, value, value, value]);
  });

  test.each([null, false, 0, "", undefined])("%j is kept as meta, as data and as a result", async (value) => {
    const { waits, ready, drain } = open();
    const id = await ready({ meta: value, data: value });
    await drain(() => value);
    const { meta, data, result, error } = await waits.get(id);
    expect([meta, data, result, error]).toStrictEqual([value, value, value, undefined]);
  });

  test("defer has the same wait listen again, with fresh attempts and past its quota", async () => {
    const { waits, park, signal, drain, ready, clock } = open({ quotaPerSession: 1 });
    const id = await ready({ timeoutMs: 10, data: "first" });
    await drain(failing);
    clock.now += 2000;
    await park({ envelope: other("takes the slot") });
    const next = { signal: "approved", correlationId: "r-1" };
    await drain((_, { defer }) => defer({ ...next, timeoutMs: 500 }));
    const { cause, data, error, ...wait } = await waits.get(id);
    expect([cause, data, error]).toEqual([undefined, undefined, undefined]);
    expect(wait).toMatchObject({ status: "waiting", ...next, cycle: 2, attempt: 0, deadline: iso(START + 2500) });
    await signal({ ...next, data: "second" });
    expect(await drain()).toMatchObject([{ id, cycle: 2, attempt: 1, data: "second", parkedAt: iso(START) }]);
  });

  test("a remembered signal releases a deferral at once, until the cycle cap", async () => {
    const { waits, park, signal, drain } = open();
    const { id } = await park();
    await signal();
    const again = (_, { defer }) => defer({ ...ADDRESS, timeoutMs: HOUR });
    expect((await drain(again)).map(({ cycle }) => cycle)).toEqual([1, 2, 3]);
    expect(await waits.get(id)).toMatchObject({ status: "dead", error: "cycle_cap_exceeded" });
    await waits.retry(id);
    expect(await drain()).toMatchObject([{ cycle: 1, attempt: 1 }]);
  });

  test("a failing handler backs off, doubling, and the wait is dead until it is retried", async () => {
    const { waits, ready, drain, clock } = open();
    const id = await ready();
    const attempt = async () => (await drain(failing, { maxAttempts: 3 })).map((wait) => wait.attempt);
    expect(await attempt()).toEqual([1]);
    for (const [backoff, next] of [
      [1000, 2],
      [2000, 3],
    ]) {
      expect(await waits.get(id)).toMatchObject({ status: "ready", error: "declined" });
      clock.now += backoff - 1;
      expect(await attempt()).toEqual([]);
      clock.now += backoff / 4 + 1;
      expect(await attempt()).toEqual([next]);
    }
    clock.now += 10_000 * HOUR;
    expect(await attempt()).toEqual([]);
    expect(await waits.get(id)).toMatchObject({ status: "dead", attempt: 3, error: "declined" });
    expect([await waits.retry(id), await waits.retry(id)]).toEqual([true, false]);
    await drain(failing);
    clock.now += 2000;
    await drain(() => "ok");
    const { status, result, error } = await waits.get(id);
    expect([status, result, error]).toEqual(["done", "ok", undefined]);
  });

  test("cancel takes a waiting, ready or dead wait, and no other", async () => {
    const { waits, park, signal, ready, drain, clock } = open();
    const dead = await ready();
    await drain(failing, { maxAttempts: 1 });
    const done = await ready();
    await drain(({ id }) => waits.cancel(id));
    expect((await waits.get(done)).result).toBe(false);
    const ids = [(await park()).id, await ready(), dead];
    for (const id of ids) expect([await waits.cancel(id), await waits.cancel(id)]).toEqual([true, false]);
    for (const id of [done, "unknown"]) expect([await waits.cancel(id), await waits.retry(id)]).toEqual([false, false]);
    expect((await signal()).released).toBe(0);
    clock.now += 2 * HOUR;
    expect([await drain(), await waits.stats()]).toEqual([[], { ...NONE, done: 1, cancelled: 3 }]);
  });

  test("the quota counts a session's open waits until their deadlines", async () => {
    const { waits, park, ready, drain, clock } = open({ quotaPerSession: 2 });
    const refusal = { parked: false, reason: "quota_exceeded", observed: 3, limit: 2 };
    const another = (nonce) => park({ envelope: other(nonce) });
    await park({ timeoutMs: 100 });
    await ready();
    expect(await another("a")).toStrictEqual(refusal);
    expect((await park({ envelope: other("a", "another session") })).parked).toBe(true);
    await drain();
    await waits.cancel((await another("a")).id);
    await ready();
    await drain(failing, { maxAttempts: 1 });
    clock.now += 99;
    expect(await another("b")).toEqual(refusal);
    clock.now += 1;
    expect((await another("b")).parked).toBe(true);
    expect(await open({ quotaPerSession: 0 }).park()).toEqual({ ...refusal, observed: 1, limit: 0 });
  });

  test("a lost lease is a new attempt, and the stalled holder's outcome is refused", async () => {
    const { waits, ready, drain, clock, reopen } = open();
    const id = await ready();
    const { finish, lines } = await stalledRun(reopen);
    clock.now += 29_999;
    expect(await drain()).toEqual([]);
    clock.now += 1;
    // The old holder reports while the new one runs.
    const seen = await drain(async () => (await finish("stale"), "fresh"));
    expect(seen).toMatchObject([{ attempt: 2, error: "lease_lost" }]);
    expect(await waits.get(id)).toMatchObject({ status: "done", result: "fresh" });
    expect(lines).toMatchObject([["warn", "[waits] lease lost", { id }]]);
  });

  test("list filters by session, status and address, in any combination", async () => {
    const { waits, park, signal } = open();
    const ids = {};
    for (const label of ["xa", "xb", "ya", "yb"]) {
      ids[(await park({ envelope: other(label, label[0]), correlationId: label[1] })).id] = label;
    }
    await signal({ correlationId: "a" });
    const labels = async (filter) => `${(await all(waits.list(filter))).map(({ id }) => ids[id]).sort()}`;
    expect(await labels()).toBe("xa,xb,ya,yb");
    expect(await labels({ sessionId: "x" })).toBe("xa,xb");
    expect(await labels({ status: "ready" })).toBe("xa,ya");
    expect(await labels({ sessionId: "y", status: "waiting" })).toBe("yb");
    expect(await labels({ signal: "paid", correlationId: "b" })).toBe("xb,yb");
    expect(await labels({ signal: "paid", correlationId: "b", sessionId: "x", status: "waiting" })).toBe("xb");
    expect(await labels({ sessionId: "z" })).toBe("");
  });
});
