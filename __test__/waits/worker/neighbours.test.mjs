// What the queues of a process share, and what the processes of a queue do not.
import { expect, test } from "vitest";
import { withClock } from "../../../scripts/rewritten-scripts.mjs";
import { HOUR, NONE, START, gate, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { claimAndDie } from "./trouble.mjs";

const client = useClient();

function subjectQueue(options) {
  const clock = { now: START };
  const redis = withClock(client, clock);
  return { ...queue(redis, options), redis, clock };
}

/** A queue with this many waits that have lost a lease. */
async function withLostLeases(count, options) {
  const subject = subjectQueue();
  for (let made = 0; made < count; made++) await subject.ready();
  await claimAndDie(subject, options);
  return subject;
}

test("last attempts after a lost lease run one at a time across the queues of a process", async () => {
  const subjects = [await withLostLeases(2), await withLostLeases(2), await withLostLeases(2)];
  const company = [];
  async function handler() {
    const stats = await Promise.all(subjects.map(({ waits }) => waits.stats()));
    company.push(stats.reduce((sum, { running }) => sum + running, 0));
  }
  for (const { work } of subjects) work(handler, { maxAttempts: 2 });
  await expect.poll(() => company).toEqual([1, 1, 1, 1, 1, 1]);
});

test("drains that run side by side each take their turn with a last attempt", async () => {
  const subjects = [await withLostLeases(1), await withLostLeases(1), await withLostLeases(1)];
  const seen = await Promise.all(subjects.map(({ waits, drain }) => drain(() => waits.stats(), { maxAttempts: 2 })));
  expect(seen.map(({ length }) => length)).toEqual([1, 1, 1]);
});

test("a drain inside a last attempt leaves the waits that it holds up, after a lease", async () => {
  const [outer, inner] = [await withLostLeases(1), await withLostLeases(1)];
  const [{ id }] = await outer.drain(() => inner.drain(undefined, { maxAttempts: 2, leaseMs: 1500 }), {
    maxAttempts: 2,
  });
  expect([(await outer.waits.get(id)).result, await inner.waits.stats()]).toEqual([[], { ...NONE, ready: 1 }]);
});

test("a last attempt in one queue holds up only the waits of another that have lost a lease", async () => {
  const [first, second] = [await withLostLeases(1), await withLostLeases(1)];
  const [started, finish] = [gate(), gate()];
  first.work(() => (started.open(), finish.opened), { maxAttempts: 2 });
  await started.opened;
  second.work(() => {});
  await second.reaches(await second.ready(), "done");
  expect(await second.waits.stats()).toEqual({ ...NONE, ready: 1, done: 1 });
  finish.open();
  await expect.poll(() => second.waits.stats()).toEqual({ ...NONE, done: 2 });
});

test("a drain with maxAttempts 1 runs again the waits whose leases a worker with 10 has lost", async () => {
  const { waits, drain } = await withLostLeases(3, { maxAttempts: 10 });
  expect(await drain(undefined, { maxAttempts: 1 })).toMatchObject([{ attempt: 2 }, { attempt: 2 }, { attempt: 2 }]);
  expect(await waits.stats()).toEqual({ ...NONE, done: 3 });
});

test("a drain with maxAttempts 10 does not run again a wait whose lease a worker with 1 has lost", async () => {
  const { waits, drain } = await withLostLeases(1, { maxAttempts: 1 });
  expect(await drain(undefined, { maxAttempts: 10 })).toEqual([]);
  expect(await waits.stats()).toEqual({ ...NONE, dead: 1 });
});

test("after a drain with retentionMs 0, a repeated park is a duplicate while its signal is remembered", async () => {
  const { name, redis, clock, park, signal, drain } = subjectQueue();
  const hasty = queue(redis, { name, retentionMs: 0 });
  await park();
  await signal({ retainMs: HOUR });
  expect(await hasty.drain()).toHaveLength(1);
  for (const step of [1, HOUR - 2]) {
    clock.now += step;
    await hasty.drain();
    expect([await park(), await drain()]).toMatchObject([{ duplicate: true }, []]);
  }
  clock.now += 2;
  await hasty.drain();
  expect([await park(), await drain()]).toMatchObject([{ duplicate: false }, []]);
});
