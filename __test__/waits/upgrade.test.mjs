// Queues of format 1, as the release stored them. __test__/programs/make-format1-fixture.mjs makes the fixture.
import { readFileSync } from "node:fs";
import { createClient } from "redis";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startRedis } from "../../scripts/redis-server.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR, NONE, all, queue } from "../support/queue.mjs";
import { dump, restore } from "../support/stored-queue.mjs";

const [PLAIN, SEALED] = JSON.parse(readFileSync(new URL("../vectors/format1.json", import.meta.url), "utf8"));
const RETENTION = 14 * 24 * HOUR;
const APPROVED = { signal: "approved", correlationId: 'a "b" ç' };
/** The release called these waiting until their fan-out reached them. */
const UNREACHED = ["fan-out 3", "fan-out 4", "fan-out 5"];

// Seals cover a queue's key, so each test needs the fixture's own name, on a server that no other file uses.
let server, client;
beforeAll(async () => {
  server = await startRedis();
  client = await createClient({ url: server.url }).connect();
});
afterAll(() => (client.destroy(), server.stop()));

const paid = (correlationId) => ({ signal: "paid", correlationId });
const bySignal = (data) => ({ cause: "signal", data });
const byLabel = (waits, pick) => Object.fromEntries(waits.map((wait) => [wait.meta.label, pick(wait)]));
const echo = ({ cause, data }) => ({ cause, data });

function connect({ name, sealKeys, now }, { redis = client, ...options } = {}) {
  return queue(redis, { name, sealKeys, clock: { now }, quotaPerSession: 100, ...options });
}

async function open(fixture, options) {
  await restore(client, fixture.name, fixture.stored);
  return connect(fixture, options);
}

/** What the handler must be given for each wait that `finish` runs. */
const OUTCOMES = {
  ...Object.fromEntries(
    ["dead", "backing off", "lost lease", "running", "heard an expired signal"].map((it) => [
      it,
      bySignal({ for: it }),
    ]),
  ),
  ...Object.fromEntries(
    ["dead by timeout", "ready by timeout", "overdue", "too late"].map((it) => [it, { cause: "timeout" }]),
  ),
  ...Object.fromEntries([2, 3, 4].map((round) => [`round ${round}`, bySignal({ round })])),
  ...Object.fromEntries([1, 2, 3, 4, 5].map((count) => [`fan-out ${count}`, bySignal("to all")])),
  deferred: bySignal("yes"),
  waiting: bySignal("at last"),
  "ready without data": bySignal(undefined),
  "heard early": bySignal({ for: "early" }),
};

/** Takes every wait to its end, and is safe to repeat from any point. Gives the waits that the handler saw. */
async function finish(q) {
  const drain = () => q.drain(echo, { concurrency: 4, maxAttempts: 10 });
  await q.signal({ ...paid("waiting"), data: "at last" });
  await q.signal({ ...paid("tick"), data: { round: 4 }, retainMs: 0 });
  await q.signal({ ...APPROVED, data: "yes" });
  const seen = await drain();
  for (const { id } of await all(q.waits.list({ status: "dead" }))) await q.waits.retry(id);
  q.clock.now += 2 * HOUR;
  return [...seen, ...(await drain())];
}

async function expectFinished(q, fixture) {
  const before = byLabel(Object.values(fixture.waits), ({ status, result }) => ({ status, result }));
  const ran = Object.entries(OUTCOMES).map(([label, result]) => [label, { status: "done", result }]);
  const after = byLabel(await all(q.waits.list()), ({ status, result }) => ({ status, result }));
  expect(after).toEqual({ ...before, ...Object.fromEntries(ran) });
}

async function expectNothingAfterRetention(q, fixture) {
  q.clock.now += RETENTION;
  await q.drain();
  const { records, ...sets } = await dump(client, fixture.name);
  expect([Object.keys(records), sets]).toEqual([["format", "queue"], {}]);
}

describe.each([PLAIN, SEALED])("a $name queue of format 1", (fixture) => {
  const id = (label) => fixture.waits[label].id;
  const stored = () => dump(client, fixture.name);

  async function expectReadsAsReleased({ waits }) {
    for (const [label, released] of Object.entries(fixture.waits)) {
      const expected = UNREACHED.includes(label) ? { ...released, status: "ready", ...bySignal("to all") } : released;
      const { signal, correlationId, cause, data } = expected;
      const signals = cause === "signal" ? [{ signal, correlationId, data, at: expect.any(String) }] : [];
      expect(await waits.get(released.id), label).toEqual({ ...expected, signals });
    }
  }

  test("each wait reads as it did in the release, before the upgrade and after it", async () => {
    const q = await open(fixture);
    await expectReadsAsReleased(q);
    expect(await q.waits.stats()).toEqual(fixture.stats);
    await q.park();
    expect((await stored()).records.format).toBe(`2 ${fixture.name}`);
    await expectReadsAsReleased(q);
  });

  test("each filter lists its waits", async () => {
    const { waits } = await open(fixture);
    const labels = async (filter) => (await all(waits.list(filter))).map(({ meta }) => meta.label).sort();
    expect(await labels()).toEqual(Object.keys(fixture.waits).sort());
    expect(await labels({ sessionId: "s" })).toEqual(Object.keys(fixture.waits).sort());
    expect(await labels(paid("tick"))).toEqual(["round 1", "round 2", "round 3", "round 4"]);
    expect(await labels(APPROVED)).toEqual(["deferred"]);
    expect(await labels({ status: "dead" })).toEqual(["dead", "dead by timeout", "round 2"]);
    expect(await labels({ status: "cancelled" })).toEqual(["cancelled", "cancelled when ready"]);
  });

  test("reading never upgrades it", async () => {
    const q = await open(fixture);
    await expectReadsAsReleased(q);
    await Promise.all([all(q.waits.list()), q.waits.page({ status: "ready" }), q.waits.stats(), q.waits.health()]);
    await Promise.all([q.waits.history(id("fan-out 5")), q.waits.outcome(id("done"), { timeoutMs: 1 })]);
    expect(await stored()).toEqual(fixture.stored);
  });

  test("a call that changes nothing does not upgrade it", async () => {
    const q = await open(fixture);
    expect([await q.waits.cancel(id("done")), await q.waits.retry(id("round 4"))]).toEqual([false, false]);
    expect(await q.signal(paid("remembered"))).toEqual({ released: 0, duplicate: true });
    const parked = await q.park({ envelope: fixture.waits.done.envelope, ...paid("done") });
    expect(parked).toEqual({ parked: true, id: id("done"), status: "done", duplicate: true });
    expect(await stored()).toEqual(fixture.stored);
  });

  test("the first write converts only what it touches", async () => {
    await (await open(fixture)).waits.cancel(id("waiting"));
    const converted = Object.entries((await stored()).records).filter(([field, text]) =>
      /^[sag]:{/.test(field.slice(0, 2) + text),
    );
    expect(converted.map(([field]) => field)).toEqual([`s:${id("waiting")}`]);
  });

  test("each wait finishes its life in one run, and nothing is left after retention", async () => {
    const q = await open(fixture);
    const seen = await finish(q);
    expect(seen.map(({ meta }) => meta.label).sort()).toEqual(Object.keys(OUTCOMES).sort());
    const attempts = byLabel(seen, ({ attempt }) => attempt);
    expect(attempts).toMatchObject({ running: 2, "lost lease": 2, "backing off": 2, dead: 1, waiting: 1 });
    await expectFinished(q, fixture);
    await expectNothingAfterRetention(q, fixture);
  });

  test("a crash after any script of the upgrade loses nothing", async () => {
    // Scripts are atomic, so these are all the states that a crash can leave. The scripts run one at a time.
    const states = [];
    let last = Promise.resolve();
    const recorded = (method) => (script, options) => {
      const reply = last.then(() => client[method](script, options));
      last = reply.then(async () => states.push({ now: first.clock.now, stored: await stored() })).catch(() => {});
      return last.then(() => reply);
    };
    const first = await open(fixture, { redis: { eval: recorded("eval"), evalSha: recorded("evalSha") } });
    await finish(first);
    expect(states.length).toBeGreaterThan(10);
    for (const state of states) {
      const next = await open({ ...fixture, ...state });
      await finish(next);
      await expectFinished(next, fixture);
      await expectNothingAfterRetention(next, fixture);
    }
  });

  test("a worker finishes the fan-out that was left, long before its deadlines", async () => {
    const q = await open(fixture);
    // With these gone, the fan-out's chore is the first to read its signal.
    for (const label of ["overdue", "too late"]) await q.waits.cancel(id(label));
    expect((await q.drain()).map(({ meta }) => meta.label)).toEqual(expect.arrayContaining(UNREACHED));
  });

  test("a running wait is taken over when its lease ends, and not before", async () => {
    const q = await open(fixture);
    q.clock.now = fixture.stored.running[id("running")] - 1;
    await q.drain();
    q.clock.now += 1;
    expect(await q.drain()).toMatchObject([{ id: id("running"), attempt: 2 }]);
  });

  test("a remembered signal is heard until it expires, and an expired one is not", async () => {
    const q = await open(fixture);
    const park = async (correlationId, nonce) =>
      q.waits.get((await q.park({ correlationId, envelope: envelopeFor({ nonce }) })).id);
    expect(await park("remembered", "a")).toMatchObject({ status: "ready", data: { for: "remembered" } });
    for (const correlationId of ["expired", "heard an expired signal"]) {
      const { id: parked, status } = await park(correlationId, "b");
      expect(status).toBe("waiting");
      expect(await q.signal({ correlationId, data: "anew" })).toEqual({ released: 1, duplicate: false });
      expect(await q.waits.get(parked)).toMatchObject(bySignal("anew"));
    }
    await expectReadsAsReleased(q);
    q.clock.now += RETENTION;
    expect(await park("remembered", "c")).toMatchObject({ status: "waiting" });
  });

  test("its remembered signals count in a condition, and in one millisecond a veto comes first", async () => {
    const q = await open(fixture);
    const park = (nonce, condition) =>
      q.waits.park({ envelope: envelopeFor({ nonce }), timeoutMs: HOUR, ...condition });
    const vetoed = await park("a", { ...paid("remembered"), unless: [paid("remembered veto")] });
    const met = await park("b", { on: [paid("remembered"), paid("done")], need: "all" });
    await q.drain(() => "paid", { onVeto: () => "told" });
    expect(await q.waits.get(vetoed.id)).toMatchObject({ vetoed: true, result: "told" });
    expect(await q.waits.get(met.id)).toMatchObject({ signals: [paid("done"), paid("remembered")], result: "paid" });
  });

  test("a wait that defers keeps the signal that it heard in format 1", async () => {
    const q = await open(fixture);
    await q.drain((wait, { defer }) => wait.id !== id("heard early") || defer({ ...paid("next"), timeoutMs: HOUR }));
    await q.signal({ ...paid("next"), data: 2 });
    expect(await q.drain()).toMatchObject([{ cycle: 2, signals: [{ data: { for: "early" } }, { data: 2 }] }]);
  });

  test("its history begins with its first event in format 2", async () => {
    const q = await open(fixture);
    const events = async (label) => (await q.waits.history(id(label))).map(({ event }) => event);
    expect([await events("done"), await events("dead")]).toEqual([[], []]);
    await q.waits.retry(id("dead"));
    await q.drain();
    expect(await events("dead")).toEqual(["retried", "started", "done"]);
  });

  test("a wait can be rescheduled, and its session's quota still counts it", async () => {
    const q = await open(fixture, { quotaPerSession: 0 });
    const { observed } = await q.park();
    expect(await q.waits.reschedule(id("round 4"), { timeoutMs: 1 })).toBe(true);
    q.clock.now += 1;
    expect(await q.park()).toMatchObject({ parked: false, observed: observed - 1 });
    expect(byLabel(await q.drain(), echo)["round 4"]).toEqual({ cause: "timeout" });
  });

  test("its ended waits count as ended before the upgrade", async () => {
    const q = await open(fixture);
    await q.park();
    const erase = (time) => q.waits.erase({ status: "done", endedBefore: new Date(time) });
    expect([await erase(fixture.now - HOUR), await erase(fixture.now)]).toEqual([{ erased: 0 }, { erased: 3 }]);
  });

  test("erasing a session leaves none of its texts", async () => {
    const q = await open(fixture);
    expect(await q.waits.erase({ sessionId: "s" })).toEqual({ erased: Object.keys(fixture.waits).length });
    const texts = Object.entries((await stored()).records).filter(([field]) => /^[bred]:/.test(field));
    // The wait that was deferred left this address in format 1, and no wait is on the other three.
    const left = texts.map(([, text]) => JSON.parse(text.slice(text.indexOf(" "))).for).sort();
    expect(left).toEqual(["deferred", "expired", "remembered", "remembered veto"]);
    q.clock.now += HOUR;
    expect(await q.drain()).toEqual([]);
    await expectNothingAfterRetention(q, fixture);
  });

  test("an ended wait is removed when the release would have removed it", async () => {
    const q = await open(fixture, { retentionMs: 1 });
    q.clock.now = fixture.stored.done[id("done")] - 1;
    await q.drain();
    expect(await q.waits.get(id("done"))).toMatchObject({ status: "done" });
    q.clock.now += 1;
    await q.drain();
    expect(await q.waits.get(id("done"))).toBe(null);
  });
});

describe("a sealed queue of format 1 learns its key only from a seal that verifies", () => {
  const [KEY, OTHER] = [SEALED.sealKeys[0], "x".repeat(32)];

  async function expectRefused(sealKeys) {
    const [before, { park, signal, drain }] = [await dump(client, SEALED.name), connect(SEALED, { sealKeys })];
    for (const call of [park, signal, drain]) await expect(call()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT" });
    expect(await dump(client, SEALED.name)).toEqual(before);
  }

  test("a process with another key, or none, changes nothing even if it comes first", async () => {
    const q = await open(SEALED);
    for (const sealKeys of [[OTHER], undefined]) await expectRefused(sealKeys);
    await finish(q);
    await expectFinished(q, SEALED);
    await expectRefused([OTHER]);
  });

  test("an upgrade by steering, which needs no keys, teaches it none", async () => {
    const steering = await open(SEALED, { sealKeys: [OTHER] });
    expect(await steering.waits.retry(SEALED.waits.dead.id)).toBe(true);
    await expectRefused([OTHER]);
    const q = connect(SEALED);
    await finish(q);
    await expectFinished(q, SEALED);
  });

  test("a process in mid-rotation brings the new key with the old", async () => {
    const q = await open(SEALED, { sealKeys: [OTHER, KEY] });
    await finish(q);
    await expectFinished(q, SEALED);
    const rotated = connect(SEALED, { sealKeys: [OTHER], clock: q.clock });
    const id = await rotated.ready();
    expect(await rotated.drain()).toMatchObject([{ id }]);
  });

  test("a signal whose data was changed in format 1 reaches no handler", async () => {
    const q = await open(SEALED);
    const [field, text] = Object.entries(SEALED.stored.records).find(([, it]) => it.endsWith('"to all"'));
    await client.hSet(q.key("records"), field, text.replace("to all", "to me"));
    expect((await finish(q)).filter(({ correlationId }) => correlationId === "crowd")).toEqual([]);
    expect(await q.waits.stats()).toEqual({ ...NONE, done: 19, dead: 5, cancelled: 2 });
  });
});
