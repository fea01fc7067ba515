// Format 3, as docs/waits-format.md describes it. Released queues hold exactly this.
import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { inconsistencies, leftovers } from "../support/consistency.mjs";
import { envelopeFor, sha256 } from "../support/envelopes.mjs";
import { HOUR, NONE, START, all, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const KEY = "k".repeat(32);
const [DEADLINE, EXPIRY] = [START + HOUR, START + 14 * 24 * HOUR];
const digest = (json, digits) => sha256(json).slice(0, digits);
const ENVELOPE = envelopeFor();
const BODY = JSON.stringify({ envelope: ENVELOPE });
const ID = digest(JSON.stringify([ENVELOPE.intentHash, "paid", "charge-1"]), 32);
const NAME = '["paid","charge-1"]';
const ADDRESS = digest('"charge-1"', 8) + digest(NAME, 32);
const [SESSION, INTENT_KEY] = [digest('"s"', 16), digest('"n-1"', 11) + digest('"s""charge.capture""n-1"', 16)];

const recordsOf = ({ key }) => client.hGetAll(key("records"));
const scoresOf = async ({ key }, set) =>
  Object.fromEntries((await client.zRangeWithScores(key(set), 0, -1)).map(({ value, score }) => [value, score]));

describe.each(["plain", "sealed"])("a %s queue", (sealing) => {
  const isSealed = sealing === "sealed";

  test("stores a wait in the described form, when it is signalled and when it is done", async () => {
    const q = clockedQueue(client, isSealed ? { sealKeys: [KEY] } : {});
    const seal = (label, ...lines) =>
      createHmac("sha256", KEY)
        .update([label, JSON.stringify(q.key("records")), ...lines].join("\n"))
        .digest("hex");
    const sealed = (value) => (isSealed ? { seal: value } : {});
    const data = '{"n":2}';
    const note = {
      by: "bank",
      ...sealed(seal("adjudicate-signal-v2", NAME, "", '"bank"', sha256(data)) + sha256(data)),
    };
    const stamp = ` 2 ${START} ${data.length} 2 ${JSON.stringify(note)}`;
    const record = { on: [JSON.parse(NAME)], ...sealed(seal("adjudicate-wait-v1", ID, NAME, BODY)) };
    const wait = (status, version, attempt, log) =>
      [
        `${status} ${version} 1  ${START} ${DEADLINE} 0 ${attempt} s  ${EXPIRY}  ${SESSION} ${INTENT_KEY}`,
        `o${ADDRESS}${stamp}\t`,
        log,
        JSON.stringify(record),
      ].join("\n");
    const index = (place) =>
      [`c${ADDRESS.slice(0, 16)}2:`, "i", `k${INTENT_KEY}`, `u${SESSION}${place}`].map((it) => it + ID);
    const records = {
      format: isSealed ? `3 sealed ${seal("adjudicate-key-v1").slice(0, 16)} ` : "3 plain",
      state: expect.stringContaining(`[2,0,${START},`),
      [`w:${ID}`]: wait("ready", 2, 0, "p0 h0:2 "),
      [`b:${ID}`]: BODY,
      [`a:${ADDRESS.slice(8)}`]: `${EXPIRY} n${stamp}`,
      "d:2": data,
    };

    await q.park();
    await q.signal({ data: { n: 2 }, by: "bank" });
    expect(await recordsOf(q)).toEqual(records);
    expect(Object.keys(await scoresOf(q, "index"))).toEqual(index(DEADLINE));
    expect(await scoresOf(q, "ready")).toEqual({ [ID]: START });
    for (const key of ["records", "index", "ready"]) expect(await client.ttl(q.key(key))).toBe(-1);

    await q.drain(() => [3]);
    const done = { [`w:${ID}`]: wait("done", 4, 1, "p0 h0:2 s0 d0 "), [`r:${ID}`]: "[3]" };
    expect(await recordsOf(q)).toMatchObject({ ...records, ...done });
    expect(Object.keys(await scoresOf(q, "index"))).toEqual(index("z"));
    expect(await scoresOf(q, "done")).toEqual({ [ID]: -START * 1000 });
    expect(await scoresOf(q, "chores")).toMatchObject({ [`x${ID}`]: EXPIRY });
    expect(await inconsistencies(client, q)).toEqual([]);
  });
});

test("a removed wait leaves a tombstone while a signal that it heard is remembered", async () => {
  const q = clockedQueue(client, { retentionMs: 1 });
  await q.park();
  await q.signal({ retainMs: HOUR });
  await q.drain();
  q.clock.now += HOUR - 1;
  await q.drain();
  const signal = ADDRESS.slice(8);
  expect((await leftovers(client, q)).sort()).toEqual([
    `a:${signal}`,
    `chores e${signal}2`,
    `chores t${ID}`,
    `t:${ID}`,
  ]);
  expect(await q.park()).toMatchObject({ id: ID, status: "done", duplicate: true });
});

test("after retention a queue holds nothing but its dead waits", async () => {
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
  expect(await inconsistencies(client, q)).toEqual([]);
  q.clock.now = EXPIRY;
  await q.drain();
  expect(await leftovers(client, q)).toEqual([]);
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
    const before = await recordsOf(owner);
    const { waits, park, signal, drain, work, lines } = queue(client, { name: owner.name, sealKeys: second });
    for (const call of [park, signal, drain]) {
      await expect(call()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT", message: expect.stringMatching(message) });
    }
    work(() => {});
    await expect.poll(() => lines[0]?.[2].err).toMatch(message);
    expect(await recordsOf(owner)).toEqual(before);
    expect([await waits.get(id), await all(waits.list()), await waits.stats()]).toMatchObject([{ id }, [{ id }], {}]);
    expect([await waits.retry(id), await waits.cancel(id)]).toEqual([false, true]);
  },
);

test("a queue in a later format is refused by every call", async () => {
  const { waits, key, park } = queue(client);
  await client.hSet(key("records"), "format", "4 plain");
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
