// Work that takes more than one script: fan-outs, pages and large values.
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR, NONE, all, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();

async function crowded(count) {
  const q = clockedQueue(client, { quotaPerSession: Infinity });
  const parks = Array.from({ length: count }, (_, nonce) => q.park({ envelope: envelopeFor({ nonce: `${nonce}` }) }));
  return { ...q, ids: (await Promise.all(parks)).map(({ id }) => id).sort() };
}

test.each([150, 1000])("a signal releases all of %i waits before it resolves", async (count) => {
  const { waits, signal } = await crowded(count);
  expect(await signal()).toEqual({ released: count, duplicate: false });
  expect(await waits.stats()).toEqual({ ...NONE, ready: count });
});

test.each([
  ["at once", 0],
  ["after their deadlines", 2 * HOUR],
])("workers that come %s finish a fan-out whose sender died between batches", async (_, delay) => {
  const { waits, name, clock, park, drain, ids } = await crowded(700);
  let scripts = 0;
  const dying = intercepted(client, (_, send) => (scripts > 0 ? new Promise(() => {}) : send().then(counted)));
  const counted = (reply) => (scripts++, reply);
  queue(dying, { name, clock }).signal({ data: "restocked", retainMs: 0 });
  await expect.poll(async () => (await waits.stats()).ready).toBeGreaterThan(0);
  expect((await waits.stats()).waiting).toBeGreaterThan(0);
  await park({ envelope: envelopeFor({ nonce: "too late" }), timeoutMs: 3 * HOUR });
  clock.now += delay;
  const seen = await drain();
  expect(seen.map(({ id }) => id).sort()).toEqual(ids);
  expect(new Set(seen.map(({ data }) => data))).toEqual(new Set(["restocked"]));
  expect(await waits.stats()).toEqual({ ...NONE, done: 700, waiting: 1 });
});

test.each([{}, { status: "waiting" }, { sessionId: "s" }, { signal: "paid", correlationId: "charge-1" }])(
  "list %j misses none of 350 waits with one deadline, while each is cancelled as it is read",
  async (filter) => {
    const { waits, ids } = await crowded(350);
    const seen = new Set();
    for await (const { id } of waits.list(filter)) await waits.cancel(id).then(() => seen.add(id));
    expect([...seen].sort()).toEqual(ids);
  },
);

test("values at the limit of 4 MiB go all the way through, a few to a reply", async () => {
  const { waits, ready, drain } = queue(client);
  const full = "x".repeat((4 << 20) - 2);
  const payload = full.slice(300);
  for (const nonce of "abc") await ready({ envelope: envelopeFor({ payload, nonce }), meta: full, data: full });
  expect(await drain(({ data }) => data)).toHaveLength(3);
  const isWhole = (wait) => wait.meta === full && wait.result === full && wait.envelope.payload === payload;
  expect((await all(waits.list())).map(isWhole)).toEqual([true, true, true]);
});
