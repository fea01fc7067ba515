// One kind of work must not starve another, nor fill Redis or the process.
import { expect, onTestFinished, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR, NONE, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { scaled } from "../support/scale.mjs";
import { useServer } from "../support/servers.mjs";
import { dyingAfter, parkMany } from "./steering/scenes.mjs";

const [client, server] = [useClient(), useServer()];
const CROWD = scaled(2000, 50_000);
const UNLIMITED = { quotaPerSession: Infinity };
const times = (length, act) => Promise.all(Array.from({ length }, (_, at) => act(at)));

test.each([1, 16])(
  "timeouts take at most half of the claims while other waits are ready (%i at a time)",
  async (concurrency) => {
    const q = clockedQueue(client, UNLIMITED);
    await parkMany(q, CROWD);
    q.clock.now += HOUR;
    await q.waits.pause();
    await q.drain();
    q.clock.now += 1;
    await times(20, () => q.ready());
    expect(await q.waits.stats()).toEqual({ ...NONE, ready: CROWD + 20 });
    await q.waits.unpause();
    const causes = [];
    const worker = q.work(({ cause }) => void causes.push(cause), { concurrency });
    await expect.poll(() => causes.length).toBeGreaterThan(40);
    await worker.close();
    expect(causes.slice(0, 40).filter((cause) => cause === "signal")).toHaveLength(20);
  },
);

test("removal keeps up with 256 producers and a busy worker on one queue object", async () => {
  const q = clockedQueue(client, { retentionMs: 1000, ...UNLIMITED });
  let [handled, mostKept] = [0, 0];
  // The retention is as long as 200 waits take.
  q.work(() => void (handled++, (q.clock.now += 5)), { concurrency: 128, leaseMs: HOUR });
  const rounds = scaled(16, 160);
  await times(256, async (producer) => {
    for (let round = 0; round < rounds; round++) {
      await q.ready({ timeoutMs: 24 * HOUR });
      if (producer === 0) mostKept = Math.max(mostKept, (await q.waits.stats()).done);
    }
  });
  await expect.poll(() => handled).toBe(256 * rounds);
  expect(Math.max(mostKept, (await q.waits.stats()).done)).toBeLessThan(1000);
});

test("with no worker, calls that write remove expired signals, even from a full Redis", async () => {
  const { admin } = server;
  const q = clockedQueue(admin);
  const send = (at) => q.signal({ correlationId: `${at}`, data: "x".repeat(20_000), retainMs: 1000 });
  const used = async () => Number(/used_memory:(\d+)/.exec(await admin.info("memory"))[1]);
  for (let at = 0; at < 300; at++) await send(at);
  onTestFinished(() => admin.configSet("maxmemory", "0"));
  await admin.configSet("maxmemory", `${(await used()) - 1_000_000}`);
  await expect(q.park()).rejects.toThrow("OOM");
  q.clock.now += 1000;
  expect(await q.park()).toMatchObject({ parked: true });
  for (let at = 300; at < 700; at++) await send(at).then(() => (q.clock.now += 100));
  expect((await admin.hKeys(q.key("records"))).filter((field) => field.startsWith("d:")).length).toBeLessThan(20);
});

test("a brief page of large waits is full, and reads no payload", async () => {
  const q = queue(client, UNLIMITED);
  const payload = "x".repeat(scaled(300_000, 1_000_000));
  await parkMany(q, 26, (at) => ({ envelope: envelopeFor({ nonce: `${at}`, payload }) }));
  let bytes = 0;
  const measured = intercepted(client, (_, send) => send().then((reply) => ((bytes += reply.join("").length), reply)));
  const { waits } = await queue(measured, { name: q.name }).waits.page({ limit: 25, brief: true });
  expect(waits.map(({ envelope }) => envelope.kind)).toEqual(Array(25).fill("charge.capture"));
  expect(bytes).toBeLessThan(100_000);
});

test("parks of an envelope over the limit are refused before it is hashed or sent", async () => {
  const redis = intercepted(client);
  // A park that had hashed it would complain of the hash.
  const envelope = { ...envelopeFor(), payload: "x".repeat(4_300_000) };
  const { park } = queue(redis);
  const codes = await times(scaled(20, 200), () => park({ envelope }).catch(({ code }) => code));
  expect([new Set(codes), redis.sent]).toEqual([new Set(["ERR_LIMIT_EXCEEDED"]), []]);
});

test.each([
  ["that is under way", (q) => q, true],
  ["that is sent in the same turn", (q) => q, false],
  ["whose sender died", (q) => queue(dyingAfter(1)(client), { name: q.name, clock: q.clock }), true],
])("a small signal is not held up by a large fan-out %s", async (_, senderOf, isLater) => {
  const q = clockedQueue(client, UNLIMITED);
  await parkMany(q, 2 * CROWD);
  const { id } = await q.park({ correlationId: "small" });
  const large = Promise.allSettled([senderOf(q).signal()]);
  if (isLater) while ((await client.zCard(q.key("ready"))) === 0);
  expect(await q.signal({ correlationId: "small" })).toEqual({ released: 1, duplicate: false });
  const [wait, { waiting }] = await Promise.all([q.waits.get(id), q.waits.stats()]);
  expect([wait.status, waiting > 0]).toEqual(["ready", true]);
  await large;
});
