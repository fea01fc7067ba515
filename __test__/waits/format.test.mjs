// Format 2, as docs/waits-format.md describes it. Released queues hold exactly this, so it may only gain fields.
import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { envelopeFor, sha256 } from "../support/envelopes.mjs";
import { HOUR, NONE, START, all, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { dump, restore } from "../support/stored-queue.mjs";

const client = useClient();
const KEY = "k".repeat(32);
const [DEADLINE, EXPIRY] = [START + HOUR, START + 14 * 24 * HOUR];
const digest = (value) => sha256(JSON.stringify(value)).slice(0, 32);
const [ENVELOPE, SESSION] = [envelopeFor(), digest("s")];
const BODY = JSON.stringify({ envelope: ENVELOPE });
const ID = digest([ENVELOPE.intentHash, "paid", "charge-1"]);

const address = (signal) => ({ signal, correlationId: "charge-1" });
const named = (signal) => ({ name: JSON.stringify([signal, "charge-1"]), digest: digest([signal, "charge-1"]) });
const PAID = named("paid");
const round = (it, number) => it.digest + `${number}`.padStart(10, "0");
const entry = (it, number, deadline, id) => `a${round(it, number)}0${deadline}${id}`;
const members = (...names) => Object.fromEntries(names.map((name) => [name, 0]));
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, it]) => [key, map(it, key)]));

/** The queue with its named records parsed, since their fields come in any order. */
async function stored({ name }) {
  const { records, ...sets } = await dump(client, name);
  const parse = (text, field) => (/^(queue$|[saghl]:)/.test(field) ? JSON.parse(text) : text);
  return { records: mapValues(records, parse), ...sets };
}

function store({ name }, { records, ...sets }) {
  const encode = (record) => (typeof record === "string" ? record : JSON.stringify(record));
  return restore(client, name, { records: mapValues(records, encode), ...sets });
}

describe.each(["plain", "sealed"])("a %s queue", (sealing) => {
  const open = () => clockedQueue(client, { sealKeys: sealing === "sealed" ? [KEY] : undefined });

  /** The queue's own records and its seals, built from the description alone. */
  function described({ key }, seq) {
    const seal = (label, ...lines) =>
      createHmac("sha256", KEY)
        .update([label, JSON.stringify(key("records")), ...lines].join("\n"))
        .digest("hex");
    const ifSealed = (value) => (sealing === "sealed" ? value : undefined);
    return {
      own: {
        format: `2 ${sealing}`,
        queue: { seq, clock: START, keyIds: ifSealed([seal("adjudicate-key-v1").slice(0, 16)]) },
      },
      waitSeal: (id, condition) => ifSealed(seal("adjudicate-wait-v1", id, condition, BODY)),
      signalSeal({ name }, { waitId = "", by = "", data }) {
        const dataDigest = data ? sha256(data) : "";
        return ifSealed(seal("adjudicate-signal-v2", name, waitId, by, dataDigest) + dataDigest);
      },
    };
  }

  function signalled(q) {
    const { own, waitSeal, signalSeal } = described(q, 2);
    const [by, data] = ['"bank"', '{"n":2}'];
    const signal = { round: 1, seq: 2, at: START, size: data.length, by, seal: signalSeal(PAID, { by, data }) };
    const wait = { status: "ready", session: SESSION, seq: 1, parkedAt: START, deadline: DEADLINE, cause: "signal" };
    return {
      records: {
        ...own,
        [`s:${ID}`]: { ...wait, addresses: [{ ...PAID, ...signal }], seal: waitSeal(ID, PAID.name) },
        [`b:${ID}`]: BODY,
        [`a:${PAID.digest}`]: { ...signal, expiry: EXPIRY },
        [`d:${round(PAID, 1)}`]: data,
      },
      index: members(entry(PAID, 1, DEADLINE, ID), `s${SESSION}0${DEADLINE}${ID}`, `i${ID}`),
      ready: { [ID]: START },
    };
  }

  test("writes and reads a signalled wait in the described form", async () => {
    const [written, read] = [open(), open()];
    await written.park();
    await written.signal({ data: { n: 2 }, by: "bank" });
    expect(await stored(written)).toEqual(signalled(written));
    for (const key of ["records", "index", "ready"]) expect(await client.ttl(written.key(key))).toBe(-1);

    await store(read, signalled(read));
    expect(await read.drain()).toMatchObject([{ envelope: ENVELOPE, data: { n: 2 }, signals: [{ by: "bank" }] }]);
  });

  test("stores a running wait with its claim, and a done one with its chore and no history", async () => {
    const q = open();
    const { records } = signalled(q);
    await store(q, signalled(q));
    let running;
    await q.drain(async () => ((running = await stored(q)), [3]), { leaseMs: HOUR, maxAttempts: 7 });

    const started = { ...records[`s:${ID}`], attempt: 1, startedAt: START };
    const [lease, worker, number] = running.records[`s:${ID}`].lease.match(/^(.+)-(\d+)$/);
    expect(running.records[`s:${ID}`]).toEqual({ ...started, status: "running", lease, maxAttempts: 7 });
    expect(running.records[`l:${worker}`]).toEqual({ number: Number(number), ids: [ID] });
    expect([running.running, running.chores]).toEqual([{ [ID]: START + HOUR }, { [`l${worker}`]: START + 25 * HOUR }]);

    expect(await stored(q)).toEqual({
      records: {
        ...records,
        queue: { ...records.queue, upkeepAt: expect.any(Number) },
        [`s:${ID}`]: { ...started, status: "done", endedAt: START, removeAt: EXPIRY },
        [`r:${ID}`]: "[3]",
      },
      index: members(entry(PAID, 1, DEADLINE, ID), `s${SESSION}z${ID}`, `i${ID}`),
      chores: { [`rdone:${START}:${EXPIRY}`]: EXPIRY },
      done: { [ID]: -START },
    });
  });

  test("stores a condition, a signal for one wait and a signal that is only remembered", async () => {
    const [q, id] = [open(), digest([ENVELOPE.intentHash])];
    const [ana, bo, no, other] = ["ana", "bo", "no", "other"].map(named);
    const condition = { on: [address("ana"), address("bo")], need: 2, unless: [address("no")] };
    await q.waits.park({ envelope: ENVELOPE, timeoutMs: HOUR, ...condition });
    await q.signal({ signal: "ana", waitId: id, data: 1 });
    await q.signal({ signal: "other" });

    const { own, waitSeal, signalSeal } = described(q, 3);
    const vote = { round: 0, seq: 2, at: START, size: 1, seal: signalSeal(ana, { waitId: id, data: "1" }) };
    expect(await stored(q)).toEqual({
      records: {
        ...own,
        [`s:${id}`]: {
          status: "waiting",
          session: SESSION,
          seq: 1,
          parkedAt: START,
          deadline: DEADLINE,
          need: 2,
          addresses: [
            { ...ana, ...vote },
            { ...bo, round: 1 },
            { ...no, round: 1, veto: true },
          ],
          seal: waitSeal(id, `{"on":[${ana.name},${bo.name}],"need":2,"unless":[${no.name}]}`),
        },
        [`b:${id}`]: BODY,
        [`d:${id}0000000002`]: "1",
        [`a:${other.digest}`]: { round: 1, seq: 3, at: START, expiry: EXPIRY, seal: signalSeal(other, {}) },
      },
      index: members(
        entry(ana, 0, DEADLINE, id),
        entry(bo, 1, DEADLINE, id),
        entry(no, 1, DEADLINE, id),
        `s${SESSION}0${DEADLINE}${id}`,
        `i${id}`,
      ),
      chores: { [`f${other.digest}`]: EXPIRY },
      waiting: { [id]: DEADLINE },
    });
  });

  test("keeps the fields, records and chores that it does not know", async () => {
    const [q, later] = [open(), { later: { list: [1, "two"], flag: true } }];
    const { records, ...sets } = signalled(q);
    const [wait, signal] = [records[`s:${ID}`], records[`a:${PAID.digest}`]];
    for (const record of [records.queue, wait, wait.addresses[0], signal]) Object.assign(record, later);
    delete signal.expiry;
    await store(q, { records: { ...records, "x:later": "text" }, ...sets, chores: { xlater: START } });

    await q.drain((_, { defer }) => defer({ ...address("paid"), timeoutMs: HOUR }));
    await q.signal();
    expect(await q.drain()).toMatchObject([{ cycle: 2 }]);
    expect(await stored(q)).toMatchObject({
      records: {
        queue: later,
        [`s:${ID}`]: { status: "done", ...later, addresses: [{}, later] },
        [`g:${round(PAID, 1)}`]: later,
        "x:later": "text",
      },
      chores: { xlater: START + 24 * HOUR },
    });
  });
});

test("a deferred wait keeps its earlier signal, and from then on stores its history", async () => {
  const q = clockedQueue(client);
  await q.park();
  await q.signal({ retainMs: 0 });
  await q.drain((_, { defer }) => defer({ ...address("paid"), timeoutMs: 2 * HOUR }));
  await q.signal({ retainMs: 0 });
  const { records, index } = await stored(q);
  const [first, second] = [
    { round: 1, seq: 2, at: START },
    { round: 2, seq: 4, at: START },
  ];
  expect(records).toEqual({
    format: "2 plain",
    queue: { seq: 4, clock: START, upkeepAt: expect.any(Number) },
    [`s:${ID}`]: {
      status: "ready",
      session: SESSION,
      seq: 1,
      movedSeq: 3,
      cycle: 2,
      cause: "signal",
      logged: 5,
      parkedAt: START,
      startedAt: START,
      listenedAt: START,
      deadline: DEADLINE + HOUR,
      addresses: [
        { ...PAID, ...second },
        { ...PAID, ...first, deadline: DEADLINE, earlier: true, past: true },
      ],
    },
    [`b:${ID}`]: BODY,
    [`g:${round(PAID, 1)}`]: first,
    [`a:${PAID.digest}`]: second,
    [`h:${ID}1`]: { event: "parked", at: START, address: PAID.name, deadline: DEADLINE },
    [`h:${ID}2`]: { event: "heard", at: START, address: PAID.name },
    [`h:${ID}3`]: { event: "started", at: START, attempt: 1 },
    [`h:${ID}4`]: { event: "deferred", at: START, address: PAID.name, deadline: DEADLINE + HOUR },
    [`h:${ID}5`]: { event: "heard", at: START, address: PAID.name },
  });
  expect(index).toMatchObject(members(entry(PAID, 1, DEADLINE, ID), entry(PAID, 2, DEADLINE + HOUR, ID)));
});

test("a dead wait keeps its error, and an erased one only its state", async () => {
  const q = clockedQueue(client);
  await q.park({ timeoutMs: 1 });
  const now = (q.clock.now += 1);
  await q.drain(() => Promise.reject(new Error("no")), { maxAttempts: 1 });
  const dead = await stored(q);
  expect(dead).toMatchObject({ records: { [`e:${ID}`]: '"no"' }, dead: { [ID]: -now } });
  expect(dead.index).toEqual(members(entry(PAID, 0, now, ID), `s${SESSION}0${now}${ID}`, `i${ID}`));
  expect(JSON.parse(dead.records[`h:${ID}4`].error)).toMatchObject({ name: "Error", message: "no" });

  await q.waits.erase({ id: ID }, { by: "ops" });
  const { records, index } = await stored(q);
  expect(records[`s:${ID}`]).toEqual({
    status: "cancelled",
    erased: {},
    addresses: {},
    seq: 1,
    cause: "timeout",
    attempt: 1,
    logged: 7,
    parkedAt: START,
    deadline: now,
    startedAt: now,
    endedAt: now,
    removeAt: EXPIRY + 1,
  });
  expect([records[`h:${ID}4`], records[`h:${ID}7`], index]).toEqual([
    { event: "failed", at: now, attempt: 1 },
    { event: "erased", at: now, by: '"ops"' },
    members(`i${ID}`),
  ]);
});

test("a removed wait leaves a tombstone while a signal that it heard is remembered", async () => {
  const q = clockedQueue(client, { retentionMs: 1 });
  await q.park();
  await q.signal({ retainMs: HOUR });
  await q.drain();
  q.clock.now += 1;
  await q.drain();
  const { records, ...sets } = await stored(q);
  expect(Object.keys(records)).toEqual([`a:${PAID.digest}`, "format", "queue", `t:${ID}`]);
  expect(records[`t:${ID}`]).toBe("done");
  expect(sets).toEqual({ chores: { [`f${PAID.digest}`]: START + HOUR, [`t${ID}`]: START + HOUR } });
});

test("after retention a queue holds only its own two records and its dead waits", async () => {
  const q = clockedQueue(client, { retentionMs: 1000, quotaPerSession: Infinity });
  const dead = await q.ready();
  await q.drain(() => Promise.reject(new Error("no")), { maxAttempts: 1 });
  for (let count = 0; count < 150; count++) await q.ready({ data: count });
  await q.signal({ correlationId: "unheard" });
  await q.waits.cancel((await q.park()).id);
  await q.drain(
    ({ cycle }, { defer }) => cycle > 1 || defer({ signal: "paid", correlationId: "unheard", timeoutMs: 1 }),
  );
  q.clock.now += 999;
  await q.drain();
  expect(await q.waits.stats()).toEqual({ ...NONE, done: 150, cancelled: 1, dead: 1 });
  q.clock.now += 1;
  await q.drain();
  expect(await all(q.waits.list())).toMatchObject([{ id: dead, cause: "signal" }]);
  await q.waits.cancel(dead);
  q.clock.now += 1000;
  await q.drain();
  expect(await stored(q)).toEqual({ records: { format: "2 plain", queue: expect.any(Object) } });
  const receipts = await client.keys(q.key("receipt:*"));
  expect(await client.ttl(receipts[0])).toSatisfy((seconds) => seconds > 0 && seconds <= 60);
});

test.each([
  [undefined, [KEY], /is not sealed/],
  [[KEY], undefined, /is sealed/],
])(
  "a process that disagrees on sealing writes nothing, but may read and steer (%#)",
  async (first, second, message) => {
    const owner = queue(client, { sealKeys: first });
    const id = await owner.ready();
    const before = await dump(client, owner.name);
    const { waits, park, signal, drain, work, lines } = queue(client, { name: owner.name, sealKeys: second });
    for (const call of [park, signal, drain]) {
      await expect(call()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT", message: expect.stringMatching(message) });
    }
    work(() => {});
    await expect.poll(() => lines[0]?.[2].err).toMatch(message);
    expect(await dump(client, owner.name)).toEqual(before);
    expect([await waits.get(id), await all(waits.list()), await waits.stats()]).toMatchObject([{ id }, [{ id }], {}]);
    expect([await waits.retry(id), await waits.cancel(id)]).toEqual([false, true]);
  },
);

test("a queue in a later format is refused by every call", async () => {
  const { waits, key, park } = queue(client);
  await client.hSet(key("records"), "format", "3 plain");
  for (const call of [park, waits.stats, () => waits.get("x"), () => waits.cancel("x"), () => all(waits.list())]) {
    await expect(call()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT" });
  }
});

test("reading and an idle worker write nothing, and every key goes through rk", async () => {
  const { waits, name, drain, ready } = queue(client, { rk: (raw) => `app:${raw}` });
  await Promise.all([waits.get("x"), all(waits.list()), waits.stats(), drain()]);
  expect(await client.keys(`*${name}*`)).toEqual([]);
  await ready();
  await drain();
  const starts = (await client.keys(`*${name}*`)).map((key) => key.split(name)[0]);
  expect(new Set(starts)).toEqual(new Set(["app:waits:{"]));
});
