// What a wait's history tells: who did what, when, and why.
import { expect, test } from "vitest";
import { ADDRESS, ANA, BO, HOUR, QUORUM, REJECTED, START, iso } from "../support/queue.mjs";
import { describeSetups, stalledRun } from "../support/waits-setups.mjs";

const entry = (ms, event, details) => ({ at: iso(START + ms), event, ...details });
const PARKED = entry(0, "parked", { ...ADDRESS, deadline: iso(START + HOUR) });
const eventsOf = async ({ waits }, id) => (await waits.history(id)).map(({ event }) => event).join(" ");
const throwing = (thrown) => () => Promise.reject(thrown);

describeSetups(({ open }) => {
  test("an ordinary life has an entry for each step as it happens, with no payload, data or result", async () => {
    const { waits, park, signal, drain, clock } = open();
    const { id } = await park({ meta: "secret" });
    const life = [
      PARKED,
      entry(1, "heard", { ...ADDRESS, by: "stripe" }),
      entry(2, "started", { attempt: 1 }),
      entry(3, "done", { attempt: 1 }),
    ];
    const seen = [await waits.history(id)];
    clock.now += 1;
    await signal({ data: "secret", by: "stripe" });
    seen.push(await waits.history(id));
    clock.now += 1;
    await drain(async () => (seen.push(await waits.history(id)), (clock.now += 1), "secret"));
    seen.push(await waits.history(id));
    expect(seen).toStrictEqual([1, 2, 3, 4].map((count) => life.slice(0, count)));
  });

  test("there is none for an unknown wait or a removed one, and a wait parked again begins anew", async () => {
    const q = open({ retentionMs: 10 });
    expect([await q.waits.history("0".repeat(32)), await q.waits.history("unknown")]).toEqual([null, null]);
    const { id } = await q.park();
    await q.waits.cancel(id);
    q.clock.now += 10;
    await q.drain();
    expect(await q.waits.history(id)).toBeNull();
    await q.park();
    expect(await eventsOf(q, id)).toBe("parked");
  });

  test("it tells who approved a wait, and why it ran twice", async () => {
    const { waits, park, signal, drain, clock } = open();
    const { id } = await park(QUORUM);
    await signal({ ...BO, by: "bo@example.com" });
    clock.now += 1;
    await signal({ ...ANA, by: "ana@example.com", waitId: id });
    const error = Object.assign(new RangeError("declined", { cause: new Error("reset") }), { code: "E_BANK" });
    await drain(throwing(error), { maxAttempts: 1 });
    clock.now += 1;
    await waits.retry(id, { by: "ops", reason: "the bank is back" });
    await drain();
    const stack = expect.stringContaining("history.test.mjs");
    const cause = { name: "Error", message: "reset", stack };
    expect(await waits.history(id)).toStrictEqual([
      entry(0, "parked", { deadline: iso(START + HOUR) }),
      entry(0, "heard", { ...BO, by: "bo@example.com" }),
      entry(1, "heard", { ...ANA, by: "ana@example.com" }),
      entry(1, "started", { attempt: 1 }),
      entry(1, "failed", {
        attempt: 1,
        error: { name: "RangeError", message: "declined", code: "E_BANK", stack, cause },
      }),
      entry(1, "dead", { attempt: 1 }),
      entry(2, "retried", { by: "ops", reason: "the bank is back" }),
      entry(2, "started", { attempt: 1 }),
      entry(2, "done", { attempt: 1 }),
    ]);
  });

  test("it tells who approved a wait after its deadline was moved", async () => {
    const { waits, park, signal } = open();
    const { id } = await park();
    await waits.reschedule(id, { timeoutMs: 2 * HOUR });
    await signal({ by: "ana@example.com" });
    expect((await waits.history(id)).at(-1)).toStrictEqual(entry(0, "heard", { ...ADDRESS, by: "ana@example.com" }));
  });

  test("a timeout, a deferral, a new deadline and a cancellation are recorded", async () => {
    const { waits, park, drain, clock } = open();
    const { id } = await park();
    clock.now += 2 * HOUR;
    await drain((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }));
    const note = { by: '"\n\ud800%s', reason: "é".repeat(512) };
    await waits.reschedule(id, { timeoutMs: 2 * HOUR }, note);
    await waits.cancel(id, note);
    expect(await waits.history(id)).toStrictEqual([
      PARKED,
      entry(HOUR, "timed_out"),
      entry(2 * HOUR, "started", { attempt: 1 }),
      entry(2 * HOUR, "deferred", { ...ANA, deadline: iso(START + 3 * HOUR) }),
      entry(2 * HOUR, "rescheduled", { ...note, deadline: iso(START + 4 * HOUR) }),
      entry(2 * HOUR, "cancelled", note),
    ]);
  });

  test("a remembered veto is heard at the park, and a worker without onVeto cancels", async () => {
    const { waits, park, signal, drain, clock } = open();
    await signal({ ...REJECTED, by: "cy" });
    clock.now += 5;
    const { id } = await park(QUORUM);
    await drain();
    const [, ...rest] = await waits.history(id);
    expect(rest).toStrictEqual([entry(5, "heard", { ...REJECTED, by: "cy" }), entry(5, "cancelled")]);
  });

  test("calls that change nothing leave no entry", async () => {
    const q = open();
    const { id } = await q.park();
    await q.waits.retry(id);
    await q.signal();
    for (const call of [q.park, q.signal, () => q.signal({ waitId: id })]) await call();
    await q.waits.reschedule(id, { timeoutMs: 1 });
    await q.drain(() => q.waits.cancel(id));
    await q.waits.cancel(id, { by: "ops" });
    expect(await eventsOf(q, id)).toBe("parked heard started done");
  });

  test("a lost lease is recorded, and the stalled holder's end is not", async () => {
    const q = open();
    const id = await q.ready();
    const { finish } = await stalledRun(q.reopen);
    q.clock.now += 30_000;
    await q.drain(() => finish());
    expect((await q.waits.history(id)).slice(2)).toStrictEqual([
      entry(0, "started", { attempt: 1 }),
      entry(30_000, "lease_lost", { attempt: 1 }),
      entry(30_000, "started", { attempt: 2 }),
      entry(30_000, "done", { attempt: 2 }),
    ]);
  });

  test("a run that its closing worker stopped is handed back", async () => {
    const q = open();
    const [id, closing] = [await q.ready(), new AbortController()];
    const stopped = (_, { abortSignal }) =>
      new Promise((_, reject) => {
        abortSignal.addEventListener("abort", () => reject(abortSignal.reason));
        closing.abort();
      });
    await q.drain(stopped, { abortSignal: closing.signal, graceMs: 0 });
    expect((await q.waits.history(id)).slice(3)).toStrictEqual([entry(0, "handed_back", { attempt: 1 })]);
  });

  test("an interruption and an erasure name who asked, and the erasure leaves no other name", async () => {
    const q = open();
    const { id } = await q.park();
    await q.signal({ by: "stripe" });
    await q.drain(() => q.waits.cancel(id, { interrupt: true, by: "ops", reason: "fraud" }));
    expect((await q.waits.history(id))[3]).toStrictEqual(entry(0, "interrupted", { by: "ops", reason: "fraud" }));
    await q.waits.erase({ id }, { by: "privacy", reason: "asked" });
    expect(await q.waits.history(id)).toStrictEqual([
      entry(0, "parked"),
      entry(0, "heard"),
      entry(0, "started", { attempt: 1 }),
      entry(0, "interrupted"),
      entry(0, "done", { attempt: 1 }),
      entry(0, "erased", { by: "privacy", reason: "asked" }),
    ]);
  });

  test("the first entry and the last 99 are kept", async () => {
    const { waits, park } = open();
    const { id } = await park();
    const move = (at) => waits.reschedule(id, { timeoutMs: HOUR + 1 + at }, { reason: `${at}` });
    const told = async () => (await waits.history(id)).map(({ event, reason }) => reason ?? event);
    const from = (first) => ["parked", ...Array.from({ length: 99 }, (_, at) => `${first + at}`)];
    for (let at = 0; at < 99; at++) await move(at);
    expect(await told()).toEqual(from(0));
    for (const at of [99, 100]) await move(at);
    expect(await told()).toEqual(from(2));
  });

  test("an error is clipped to 8 KiB in all, and keeps its name, code and frames", async () => {
    const { waits, ready, drain } = open();
    const id = await ready();
    const error = Object.assign(new TypeError("\0😀".repeat(100_000)), { code: 402 });
    error.cause = error;
    await drain(throwing(error));
    const { error: kept } = (await waits.history(id)).at(-1);
    expect(Buffer.byteLength(JSON.stringify(kept))).toBeLessThanOrEqual(8192);
    const stack = expect.stringContaining("history.test.mjs");
    expect(kept).toMatchObject({ name: "TypeError", code: 402, stack, cause: { name: "TypeError" } });
    expect(kept.message.slice(0, 30)).toBe(error.message.slice(0, 30));
  });

  test("wait.error is the message, or else what the thrown value does tell", async () => {
    const { waits, ready, drain } = open();
    const cases = [
      [new Error("declined"), /^declined$/],
      ["a string", /^a string$/],
      [undefined, /undefined/],
      [{ code: "ECONNRESET" }, /ECONNRESET/],
      [new AggregateError([new Error("refused")]), /AggregateError.*refused/],
      [Object.create(null), /no message/],
    ];
    for (const [thrown, expected] of cases) {
      const id = await ready();
      await drain(throwing(thrown));
      expect((await waits.get(id)).error).toMatch(expected);
      const error = { name: expect.any(String), message: expect.any(String) };
      expect((await waits.history(id)).at(-1)).toMatchObject({ event: "failed", error });
    }
  });
});
