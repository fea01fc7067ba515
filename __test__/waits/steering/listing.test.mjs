import { expect, test } from "vitest";
import { envelopeFor } from "../../support/envelopes.mjs";
import { ADDRESS, ANA, HOUR, all } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { describeLarge, dyingAfter, fail, idsOf, ofSession, parkMany } from "./scenes.mjs";

/** More than `list` reads at a time. */
const MANY = 120;

async function pagesOf(waits, args) {
  const pages = [];
  let cursor;
  do {
    const page = await waits.page({ ...args, cursor });
    pages.push(idsOf(page.waits));
    cursor = page.cursor;
  } while (cursor !== null);
  return pages;
}

describeSetups(
  ({ open }) => {
    test("by status, open waits come soonest due first and ended ones newest first", async () => {
      const q = open();
      const ids = await parkMany(q, 5, (at) => ({ timeoutMs: HOUR - at }));
      const [a, b, c, d, e] = ids;
      expect(await pagesOf(q.waits, { status: "waiting", limit: 2 })).toEqual([[e, d], [c, b], [a]]);
      for (const id of [b, e, a, c]) await q.waits.cancel(id).then(() => q.clock.now++);
      expect(await pagesOf(q.waits, { status: "cancelled", limit: 2 })).toEqual([
        [c, a],
        [e, b],
      ]);
      expect(await q.waits.page({ status: "waiting" })).toEqual({ waits: [await q.waits.get(d)], cursor: null });
      expect(await q.waits.page({ status: "dead" })).toEqual({ waits: [], cursor: null });
    });

    /** The ids that `list` yields, which must be those of the pages. */
    async function found({ waits }, filter) {
      const ids = idsOf(await all(waits.list(filter)));
      expect((await pagesOf(waits, { ...filter, limit: 1 })).flat()).toEqual(ids);
      return ids.sort();
    }

    test("a correlation id alone finds each wait that has it under any signal, once", async () => {
      const q = open();
      const sent = { ...ADDRESS, signal: "sent" };
      const conditions = [ADDRESS, sent, { on: [ADDRESS, sent], need: 2 }, { on: [ANA], need: 1, unless: [sent] }, ANA];
      const ids = await parkMany(q, 5, (at) => conditions[at]);
      const { correlationId } = ADDRESS;
      expect(await found(q, { correlationId })).toEqual(ids.slice(0, 4).sort());
      await q.signal();
      expect(await found(q, { correlationId })).toEqual(ids.slice(0, 4).sort());
      expect(await found(q, { correlationId, status: "ready" })).toEqual([ids[0]]);
      expect(await found(q, { correlationId, sessionId: "t" })).toEqual([]);
      expect(await found(q, { correlationId: "charge-" })).toEqual([]);
    });

    test("a key finds its waits of every session and kind, but not an erased one", async () => {
      const q = open();
      const fields = [{}, { kind: "refund" }, { actor: { sessionId: "t" } }, { nonce: "n-10" }];
      const ids = await parkMany(q, 4, (at) => ({ envelope: envelopeFor(fields[at]) }));
      expect(await found(q, { key: "n-1" })).toEqual(ids.slice(0, 3).sort());
      expect(await found(q, { key: "n-1", sessionId: "t" })).toEqual([ids[2]]);
      await q.waits.cancel(ids[1]);
      expect(await found(q, { key: "n-1", status: "cancelled" })).toEqual([ids[1]]);
      await q.waits.erase({ id: ids[0] });
      expect(await found(q, { key: "n-1", ...ADDRESS })).toEqual(ids.slice(1, 3).sort());
    });

    test.each([10, 100_000])("a brief wait has no payload, meta, data or result (%i bytes each)", async (bytes) => {
      const q = open();
      const text = "x".repeat(bytes);
      const id = await q.ready({ envelope: envelopeFor({ payload: text }), meta: text, data: text });
      await q.drain(() => text);
      const { envelope, meta: _, data: __, result: ___, signals, ...rest } = await q.waits.get(id);
      const { kind, nonce, intentHash, actor } = envelope;
      const listed = await all(q.waits.list({ brief: true }));
      expect(listed).toMatchObject([{ ...rest, signals: [{ at: signals[0].at }] }]);
      expect(listed[0].envelope).toEqual({ kind, nonce, intentHash, actor });
      expect(JSON.stringify(listed)).not.toContain("xxx");
      expect(await q.waits.page({ brief: true })).toEqual({ waits: listed, cursor: null });
    });
  },
  { isBrief: true },
);

describeLarge(({ open }) => {
  test("pages hold 50 by default, and add up to what list yields, under every filter", async () => {
    const q = open();
    const ids = await parkMany(q, MANY, (at) => (at % 3 ? {} : { envelope: ofSession("t", `${at}`), ...ANA }));
    await q.signal(ANA);
    expect((await pagesOf(q.waits)).map((page) => page.length)).toEqual([50, 50, 20]);
    expect(await pagesOf(q.waits, { limit: 500 })).toEqual([ids.toSorted()]);
    for (const [filter, count] of [
      [{ status: "waiting" }, 80],
      [{ sessionId: "t" }, 40],
      [ADDRESS, 80],
      [{ ...ANA, sessionId: "t", status: "ready" }, 40],
      [{ sessionId: "t", status: "waiting" }, 0],
    ]) {
      const paged = (await pagesOf(q.waits, { ...filter, limit: 30 })).flat();
      expect([paged, new Set(paged).size]).toEqual([idsOf(await all(q.waits.list(filter))), count]);
    }
    const idPrefix = ids[0][0];
    const matching = ids.filter((id) => id.startsWith(idPrefix));
    expect((await pagesOf(q.waits, { idPrefix, limit: 2 })).flat()).toEqual(matching.toSorted());
    expect(await pagesOf(q.waits, { idPrefix: ids[0].toUpperCase(), sessionId: "t" })).toEqual([[ids[0]]]);
    expect(await pagesOf(q.waits, { idPrefix: ids[0], status: "waiting" })).toEqual([[]]);
  });

  test("a cursor works in another process, after its wait has gone", async () => {
    const q = open();
    const ids = (await parkMany(q, 4)).sort();
    const { cursor } = await q.waits.page({ status: "waiting", limit: 2 });
    await q.waits.erase({ id: ids[1] });
    expect(idsOf((await q.reopen().waits.page({ status: "waiting", cursor })).waits)).toEqual(ids.slice(2));
  });

  test("a page by address shows the signal that a crashed fan-out has yet to bring", async () => {
    const q = open();
    await parkMany(q, 600);
    await Promise.allSettled([q.reopen({}, dyingAfter(1)).signal()]);
    expect((await q.waits.stats()).waiting).toBeGreaterThan(0);
    expect((await pagesOf(q.waits, { ...ADDRESS, status: "ready" })).flat()).toHaveLength(600);
    expect((await pagesOf(q.waits, { status: "waiting" })).flat()).toEqual([]);
  });

  /** Gives the ids that `list` yields while `act` is done to each. It gives up on a listing that does not end. */
  async function visit(q, filter, act) {
    const visited = [];
    for await (const { id } of q.waits.list(filter)) {
      if (visited.push(id) > 3 * MANY) break;
      await act(id, visited.length);
    }
    return visited.sort();
  }

  test.each([
    ["stands still", 0],
    ["goes on", 1],
    ["goes back", -1],
  ])("retrying each dead wait visits each once, though they die again and the clock %s", async (_, step) => {
    const q = open();
    const ids = await parkMany(q, MANY);
    const kill = () => q.drain(fail, { maxAttempts: 1, concurrency: 64 });
    await q.signal();
    await kill();
    const visited = await visit(q, { status: "dead" }, async (id, count) => {
      q.clock.now += step;
      await q.waits.retry(id);
      if (count % 50 === 0) await kill();
    });
    expect(visited).toEqual(ids.sort());
  });

  const ACTS = {
    "parking another": (q, id) => q.park({ envelope: ofSession("s", id), timeoutMs: 2 * HOUR }),
    "rescheduling it": (q, id) => q.waits.reschedule(id, { timeoutMs: 2 * HOUR }),
    "cancelling it": (q, id) => q.waits.cancel(id),
  };
  test.each(
    [{}, { status: "waiting" }, { sessionId: "s" }, ADDRESS].flatMap((filter) =>
      Object.keys(ACTS).map((act) => [filter, act]),
    ),
  )("list(%j) visits each wait once, when each visit is followed by %s", async (filter, act) => {
    const q = open();
    const ids = await parkMany(q, MANY);
    const acts = [];
    // The acts of one page share their scripts, and are all done before the next page is read.
    const visited = await visit(q, filter, (id, count) => {
      acts.push(ACTS[act](q, id));
      return count % 20 === 0 && Promise.all(acts);
    });
    expect(visited).toEqual(ids.sort());
  });
});

describeLarge(({ open }) => {
  test("a session's listing keeps a wait whose deadline is put off meanwhile", async () => {
    const q = open();
    const [ids, listed] = [await parkMany(q, MANY, (at) => ({ timeoutMs: HOUR + at })), []];
    for await (const { id } of q.waits.list({ sessionId: "s" })) {
      if (listed.push(id) === 1) await q.waits.reschedule(ids.at(-1), { timeoutMs: 2 * HOUR });
    }
    expect(listed).toEqual(ids);
  });
});
