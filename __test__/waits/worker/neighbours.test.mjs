// The processes of a queue may have different options.
import { expect, test } from "vitest";
import { withClock } from "../../../scripts/rewritten-scripts.mjs";
import { HOUR, NONE, START, queue } from "../../support/queue.mjs";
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
