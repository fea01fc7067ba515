// Queues of formats 1 and 2, as their releases stored them. __test__/programs/make-old-fixtures.mjs makes the fixtures.
import { readFileSync } from "node:fs";
import { createLinks } from "@adjudicate/runtime/web";
import { createClient } from "redis";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startRedis } from "../../scripts/redis-server.mjs";
import { inconsistencies, leftovers } from "../support/consistency.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { APPROVED, finish, paid, parkArgs } from "../support/old-queues.mjs";
import { HOUR, all, gate, queue } from "../support/queue.mjs";
import { dump, restore } from "../support/stored-queue.mjs";
import { SECRET, describeWait, visit } from "../support/web.mjs";

const [FORMAT_1, FORMAT_2] = [1, 2].map((format) => {
  const queues = JSON.parse(readFileSync(new URL(`../vectors/format${format}.json`, import.meta.url), "utf8"));
  return queues.map((fixture) => ({ ...fixture, format }));
});
const FIXTURES = [...FORMAT_1, ...FORMAT_2];
const RETENTION = 14 * 24 * HOUR;
const OTHER_KEY = "x".repeat(32);
/** With this, each phase of a migration takes several batches. */
const SMALL = { maxRequestBytes: 12_000 };

// Seals cover a queue's key, so each test needs the fixture's own name, on a server that no other file uses.
let server, client;
beforeAll(async () => {
  server = await startRedis();
  client = await createClient({ url: server.url }).connect();
});
afterAll(() => (client.destroy(), server.stop()));

function connect({ name, sealKeys, now }, { redis = client, ...options } = {}) {
  return queue(redis, { name, sealKeys, clock: { now }, quotaPerSession: 100, ...options });
}

async function open(fixture, options) {
  await restore(client, fixture.name, fixture.stored);
  return connect(fixture, options);
}

/** A client that gives each script's request, and the function that sends it, to `around`. */
function intercepted(around) {
  const via = (method) => (script, options) => around(options.arguments[0], () => client[method](script, options));
  return { eval: via("eval"), evalSha: via("evalSha") };
}

const isBatch = (request) => request.includes('["upgrade"');
const formatOf = (q) => client.hGet(q.key("records"), "format");
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, it]) => [key, map(it)]));
/** A write that needs no keys, and that changes nothing but the format. */
const migrate = (q) => q.waits.erase({ id: "0".repeat(32) });

/** Format 1 listed no signals, and called a wait waiting until its fan-out reached it. */
function withSignals(released) {
  const isUnreached = released.correlationId === "crowd" && released.status === "waiting";
  const wait = isUnreached ? { ...released, status: "ready", cause: "signal", data: "to all" } : released;
  const { signal, correlationId, cause, data } = wait;
  return { ...wait, signals: cause === "signal" ? [{ signal, correlationId, data, at: expect.any(String) }] : [] };
}

const waitsOf = (fixture) => (fixture.format === 1 ? mapValues(fixture.waits, withSignals) : fixture.waits);

async function expectReadsAsReleased({ waits }, fixture) {
  const kept = Object.entries(fixture.waits).filter(([, wait]) => wait);
  const readAll = async (read) =>
    Object.fromEntries(await Promise.all(kept.map(async ([label, { id }]) => [label, await read(id)])));
  const ofKept = (byLabel) => Object.fromEntries(kept.map(([label]) => [label, byLabel[label]]));
  expect(await readAll(waits.get)).toEqual(ofKept(waitsOf(fixture)));
  if (fixture.histories) expect(await readAll(waits.history)).toEqual(ofKept(fixture.histories));
  expect((await waits.health()).paused).toBe(fixture.format === 2);
}

async function expectFinishesAsReleased(q, fixture) {
  expect(await finish(q.waits, q.clock)).toEqual(fixture.finished);
  expect(await inconsistencies(client, q)).toEqual([]);
}

describe.each(FIXTURES)("a $name queue of format $format", (fixture) => {
  const released = Object.values(waitsOf(fixture)).filter(Boolean);
  const id = (label) => fixture.waits[label].id;
  const stored = () => dump(client, fixture.name);
  const upgraded = async (options) => {
    const q = await open(fixture, options);
    await migrate(q);
    return q;
  };

  test("has each wait that had ended in its feed, once", async () => {
    const [{ waits }, read] = [await upgraded(), []];
    for (let page = {}; (page = await waits.feed({ cursor: page.cursor, limit: 2 })).waits.length > 0;)
      read.push(...page.waits.map((wait) => wait.id));
    const ended = released.filter(({ status }) => ["done", "dead", "cancelled"].includes(status));
    expect(read.sort()).toEqual(ended.map((wait) => wait.id).sort());
  });

  async function expectListed({ waits }) {
    const isOn = (address) => (wait) =>
      [...(wait.condition?.on ?? [wait]), ...(wait.condition?.unless ?? [])].some(
        (it) => it.correlationId === address.correlationId,
      );
    const filters = [
      [{}, () => true],
      [{ sessionId: "s" }, (wait) => !wait.erased],
      [{ key: "waiting" }, (wait) => wait.envelope?.nonce === "waiting"],
      ...[paid("tick"), paid("bo"), APPROVED, { correlationId: "crowd" }].map((address) => [address, isOn(address)]),
      ...["dead", "done", "cancelled"].map((status) => [{ status }, (wait) => wait.status === status]),
    ];
    const brief = (found) => found.map((wait) => `${wait.id} ${wait.envelope?.nonce}`).sort();
    for (const [filter, matches] of filters) {
      const listed = await all(waits.list({ ...filter, brief: true }));
      expect(brief(listed), JSON.stringify(filter)).toEqual(brief(released.filter(matches)));
    }
  }

  test("it reads as it did in its release, and neither reading nor steering in vain changes it", async () => {
    const q = await open(fixture);
    await expectReadsAsReleased(q, fixture);
    await expectListed(q);
    expect(await q.waits.stats()).toEqual(fixture.stats);
    expect(await q.waits.outcome(id("done"), { timeoutMs: 1000 })).toMatchObject({ status: "done" });
    expect([await q.waits.cancel(id("done")), await q.waits.retry(id("round 4"))]).toEqual([false, false]);
    expect(await stored()).toEqual(fixture.stored);
  });

  test("a process without keys migrates it, and it reads the same", async () => {
    const q = await upgraded({ sealKeys: undefined });
    expect(await formatOf(q)).toMatch(fixture.sealKeys ? /^3 sealed / : /^3 plain$/);
    await expectReadsAsReleased(q, fixture);
    await expectListed(q);
    await expectFinishesAsReleased(connect(fixture), fixture);
  });

  test("each wait ends as it would have in the last release, and nothing is left after retention", async () => {
    const q = await open(fixture);
    await expectFinishesAsReleased(q, fixture);
    q.clock.now += RETENTION;
    await q.drain();
    expect(await leftovers(client, q)).toEqual([]);
  });

  test("after a crash at any batch it reads the same, and another process ends the migration alike", async () => {
    const states = [];
    const redis = intercepted(async (request, send) => {
      const reply = await send();
      if (isBatch(request)) states.push(await stored());
      return reply;
    });
    const first = await upgraded({ redis, ...SMALL });
    const unbroken = await stored();
    await expectFinishesAsReleased(first, fixture);
    const phases = states.map(({ records }) => records.format.split(" ")[1]).join(" ");
    expect(phases).toMatch(/^(waits ){3,}(chores )+(index ){3,}(plain|sealed)$/);
    for (const state of states) {
      const next = await open({ ...fixture, stored: state });
      await expectReadsAsReleased(next, fixture);
      await expectListed(next);
      await migrate(next);
      expect(await stored(), state.records.format).toEqual(unbroken);
    }
  });

  test("two processes migrate it at once, while a third reads it", async () => {
    await upgraded();
    const alone = await stored();
    const [first, second, reader] = [await open(fixture, SMALL), connect(fixture, SMALL), connect(fixture)];
    const migrations = Promise.all([migrate(first), migrate(second)]);
    do await expectReadsAsReleased(reader, fixture);
    while (!(await formatOf(reader)).startsWith("3 "));
    await migrations;
    expect(await stored()).toEqual(alone);
  });

  test("a batch that arrives late undoes nothing", async () => {
    const [held, late] = [gate(), gate()];
    const isHeld = (request) => isBatch(request) && request.includes("HDEL");
    const redis = intercepted(async (request, send) => (isHeld(request) && (held.open(), await late.opened), send()));
    const slow = migrate(await open(fixture, { redis }));
    await held.opened;
    await expectFinishesAsReleased(connect(fixture), fixture);
    const finished = await stored();
    late.open();
    await slow;
    expect(await stored()).toEqual(finished);
  });

  test("a park that is retried is a duplicate, and another payload under its key is a conflict", async () => {
    const { waits } = await open(fixture);
    for (const [label, name] of [
      ["waiting", "waiting"],
      ["same key", "waiting"],
      ["done", "done"],
      ["deferred", "deferred"],
    ]) {
      const { envelope, id, status } = fixture.waits[label];
      const parked = await waits.park(parkArgs(label, { ...paid(name), envelope }));
      expect(parked).toEqual({ parked: true, id, status, duplicate: true });
    }
    const other = parkArgs("done", {
      ...paid("done"),
      envelope: envelopeFor({ nonce: "done", payload: { amount: 1 } }),
    });
    await expect(waits.park(other)).rejects.toMatchObject({ code: "ERR_KEY_CONFLICT", id: id("done"), status: "done" });
  });

  test("the quota counts its open waits", async () => {
    const q = await open(fixture, { quotaPerSession: 0 });
    const counts = (wait) =>
      !wait.erased && !["done", "cancelled"].includes(wait.status) && Date.parse(wait.deadline) > fixture.now;
    expect(await q.park()).toMatchObject({ parked: false, observed: released.filter(counts).length + 1 });
  });

  test("a running wait is taken over when its lease ends, and not before", async () => {
    const q = await open(fixture);
    await q.waits.unpause();
    q.clock.now = fixture.stored.running[id("running")] - 1;
    await q.drain();
    q.clock.now += 1;
    expect(await q.drain()).toMatchObject([{ id: id("running"), attempt: 2 }]);
  });

  test("an ended wait is removed when its release would have removed it", async () => {
    const q = await open(fixture, { retentionMs: 1 });
    const score = fixture.stored.done[id("done")];
    q.clock.now = (score > 0 ? score : RETENTION - score) - 1;
    await q.drain();
    expect(await q.waits.get(id("done"))).toMatchObject({ status: "done" });
    q.clock.now += 1;
    await q.drain();
    expect(await q.waits.get(id("done"))).toBe(null);
  });

  test("a wait that defers keeps the signal that it heard before the migration", async () => {
    const q = await open(fixture);
    await q.waits.unpause();
    await q.drain((wait, { defer }) => wait.id !== id("heard early") || defer({ ...paid("next"), timeoutMs: HOUR }));
    await q.signal({ ...paid("next"), data: 2 });
    expect(await q.drain()).toMatchObject([{ cycle: 2, signals: [{ data: { for: "early" } }, { data: 2 }] }]);
  });

  test("erase tells the waits that ended before a time", async () => {
    const q = await open(fixture);
    const erase = async (time) => (await q.waits.erase({ status: "done", endedBefore: new Date(time) })).erased;
    expect([await erase(fixture.now - HOUR), await erase(fixture.now)]).toEqual([0, 3]);
  });

  test("a damaged wait stops no other, and an unreadable one reaches no handler", async () => {
    const q = await open(fixture);
    const [unreadable, impossible] = [id("heard an expired signal"), `s:${id("done")}`];
    const withLongTimes = fixture.stored.records[impossible].replaceAll(/\b\d{13}\b/g, "9".repeat(18));
    await client.hSet(q.key("records"), { [`s:${unreadable}`]: "{", [impossible]: withLongTimes });
    const { "heard an expired signal": _, ...others } = fixture.finished;
    const ends = await finish(q.waits, q.clock);
    expect(ends).toEqual({ ...others, [unreadable]: { status: "dead", events: expect.any(String) } });
  });
});

describe.each(FORMAT_2)("a $name queue of format 2", (fixture) => {
  test("a link that was sent before the migration gives the deciding vote", async () => {
    const { waits } = await open(fixture);
    const { handler } = createLinks({
      waits,
      secrets: [SECRET],
      baseUrl: "http://127.0.0.1/a/b",
      describe: describeWait,
    });
    expect((await visit(handler, fixture.link)).text).toMatch(/Refund\?.*Approve/);
    expect((await visit(handler, fixture.link, { choice: "0" })).text).toMatch(/is recorded.*is decided/);
    expect(await waits.get(fixture.waits["half met"].id)).toMatchObject({
      status: "ready",
      signals: [{}, { by: "bo" }],
    });
  });

  test("it stays paused", async () => {
    const q = await open(fixture);
    expect([await q.drain(), (await formatOf(q)).slice(0, 2)]).toEqual([[], "3 "]);
  });
});

test.each(FORMAT_2.slice(0, 2))("a tombstone in a $name queue keeps a park a duplicate", async (fixture) => {
  const { waits } = await open(fixture);
  expect(fixture.waits.removed).toBe(null);
  expect(await waits.park(parkArgs("removed", paid("removed")))).toMatchObject({ duplicate: true, status: "done" });
});

describe.each(FIXTURES.filter(({ sealKeys }) => sealKeys))(
  "the seals of a $name queue of format $format",
  (fixture) => {
    async function expectRefused(sealKeys) {
      const [before, { park, signal, drain }] = [await dump(client, fixture.name), connect(fixture, { sealKeys })];
      for (const call of [park, signal, drain])
        await expect(call()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT" });
      expect(await dump(client, fixture.name)).toEqual(before);
    }

    test("a process with another key, a retired one or none changes nothing, before the migration or after", async () => {
      const steering = await open(fixture, { sealKeys: [OTHER_KEY] });
      const wrong = [[OTHER_KEY], ["r".repeat(32)], undefined];
      for (const sealKeys of wrong) await expectRefused(sealKeys);
      await migrate(steering);
      for (const sealKeys of wrong) await expectRefused(sealKeys);
      await expectFinishesAsReleased(connect(fixture), fixture);
      await expectRefused([OTHER_KEY]);
    });

    test("a process in mid-rotation brings the new key with the old", async () => {
      const q = await open(fixture, { sealKeys: [OTHER_KEY, ...fixture.sealKeys] });
      await expectFinishesAsReleased(q, fixture);
      const rotated = connect(fixture, { sealKeys: [OTHER_KEY], clock: q.clock });
      const id = await rotated.ready();
      expect(await rotated.drain()).toMatchObject([{ id }]);
    });

    const [crowd, { id }] = [[1, 2, 3, 4, 5].map((count) => `fan-out ${count}`), fixture.waits["heard early"]];
    test.each([
      ["a signal's data", "d:", '"to all"', '"to me"', [...crowd, "on crowd", "unless crowd"]],
      ["a wait's meta", `b:${id}`, '"label"', '"to":"me","label"', ["heard early"]],
      ["a wait's cause", `s:${fixture.waits["dead by timeout"].id}`, "timeout", "signal", ["dead by timeout"]],
    ])("a forgery of %s reaches no handler", async (_, prefix, from, to, victims) => {
      const q = await open(fixture);
      const [field, text] = Object.entries(fixture.stored.records).find(
        ([name, it]) => name.startsWith(prefix) && it.includes(from),
      );
      await client.hSet(q.key("records"), field, text.replace(new RegExp(`(?<!by )${from}`), to));
      const ends = await finish(q.waits, q.clock);
      for (const label of victims) expect(ends[label]?.runs, label).toBeUndefined();
      expect(await q.waits.stats()).toMatchObject({ dead: victims.length });
    });
  },
);
