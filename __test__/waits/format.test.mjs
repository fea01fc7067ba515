// Format 1, as docs/waits-format.md describes it. Released queues hold exactly this, so it must never change.
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { envelopeFor, sha256 } from "../support/envelopes.mjs";
import { HOUR, NONE, START, all, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const KEY = "k".repeat(32);
const digest = (value) => sha256(JSON.stringify(value)).slice(0, 32);

async function dump({ key }) {
  const keys = (await client.keys(key("*"))).filter((name) => !name.includes(":receipt:"));
  const read = async (name) =>
    name === key("records")
      ? { ...(await client.hGetAll(name)) }
      : Object.fromEntries((await client.zRangeWithScores(name, 0, -1)).map(({ value, score }) => [value, score]));
  for (const name of keys) expect(await client.ttl(name), name).toBe(-1);
  return Object.fromEntries(
    await Promise.all(keys.map(async (name) => [name.slice(key("").length), await read(name)])),
  );
}

/** A signalled wait, built from the description alone. */
function described({ key }, isSealed) {
  const envelope = envelopeFor();
  const [names, body, data] = ['["paid","charge-1"]', JSON.stringify({ envelope, meta: 1 }), '{"n":2}'];
  const id = digest([envelope.intentHash, "paid", "charge-1"]);
  const [session, address] = [digest("s"), digest(["paid", "charge-1"])];
  const [round, deadline, expiry] = [`${address}0000000001`, START + HOUR, START + 14 * 24 * HOUR];
  const seal = (label, ...lines) =>
    isSealed
      ? createHmac("sha256", KEY)
          .update([label, JSON.stringify(key("records")), ...lines].join("\n"))
          .digest("hex")
      : "-";
  const listening = `${seal("adjudicate-wait-v1", id, names, body)} ${names}`;
  return {
    records: {
      format: isSealed ? "1 sealed" : "1 plain",
      [`s:${id}`]: `ready ${session} ${address} 1 ${deadline} ${START} 1 0 signal - 0 ${listening}`,
      [`b:${id}`]: body,
      [`a:${address}`]: `1 ${expiry}`,
      [`g:${round}`]: `${START} `,
      [`d:${round}`]: `${seal("adjudicate-signal-v1", names, data)} ${data}`,
    },
    index: { [`a${round}0${deadline}${id}`]: 0, [`s${session}0${deadline}${id}`]: 0, [`i${id}`]: 0 },
    chores: { [`f${address}`]: expiry },
    ready: { [id]: START },
  };
}

test.each([false, true])("a queue is written and read in the described form (sealed: %s)", async (isSealed) => {
  const [written, read] = [0, 1].map(() => clockedQueue(client, { sealKeys: isSealed ? [KEY] : undefined }));
  await written.park({ meta: 1 });
  await written.signal({ data: { n: 2 } });
  expect(await dump(written)).toEqual(described(written, isSealed));

  const { records, ...sets } = described(read, isSealed);
  await client.hSet(read.key("records"), records);
  for (const [suffix, members] of Object.entries(sets)) {
    for (const [value, score] of Object.entries(members)) await client.zAdd(read.key(suffix), { value, score });
  }
  const [{ id, ...wait }] = await read.drain(() => [3]);
  expect(wait).toMatchObject({ envelope: envelopeFor(), meta: 1, data: { n: 2 } });
  expect((await dump(read)).records[`r:${id}`]).toBe("[3]");
});

test("after retention a queue holds only its format record and its dead waits", async () => {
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
  expect(await dump(q)).toEqual({ records: { format: "1 plain" } });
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
    const before = await dump(owner);
    const { waits, park, signal, drain, work, lines } = queue(client, { name: owner.name, sealKeys: second });
    for (const call of [park, signal, drain]) {
      await expect(call()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT", message: expect.stringMatching(message) });
    }
    work(() => {});
    await expect.poll(() => lines[0]?.[2].err).toMatch(message);
    expect(await dump(owner)).toEqual(before);
    expect([await waits.get(id), await all(waits.list()), await waits.stats()]).toMatchObject([{ id }, [{ id }], {}]);
    expect([await waits.retry(id), await waits.cancel(id)]).toEqual([false, true]);
  },
);

test("a queue in a later format is refused by every call", async () => {
  const { waits, key, park } = queue(client);
  await client.hSet(key("records"), "format", "2 plain");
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
