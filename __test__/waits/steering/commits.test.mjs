// Steering reads a wait and then commits. These come between the two.
import { expect, test } from "vitest";
import { inconsistencies } from "../../support/consistency.mjs";
import { HOUR, NONE, clockedQueue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { afterFirstScript, dyingAfter, events, parkMany } from "./scenes.mjs";

const [client, ...others] = [useClient(), useClient(), useClient()];
const view = ({ name, clock }, redis) => clockedQueue(redis, { name, clock });

test("a signal in the same turn as a cancel comes after it", async () => {
  const q = clockedQueue(client);
  const { id } = await q.park();
  expect(await Promise.all([q.waits.cancel(id), q.signal()])).toEqual([true, { released: 0, duplicate: false }]);
  expect(await events(q.waits, id)).toEqual(["parked", "cancelled"]);
});

test("a signal that is sent while a cancel is still reading comes after it", async () => {
  const q = clockedQueue(client);
  const { id } = await q.park();
  let signalled;
  const slow = view(
    q,
    afterFirstScript(async () => {
      signalled = slow.signal();
      // A signal that did not wait would reach Redis within these round trips.
      for (let trips = 0; trips < 5; trips++) await q.waits.stats();
    })(client),
  );
  expect([await slow.waits.cancel(id), await signalled]).toEqual([true, { released: 0, duplicate: false }]);
  expect(await events(q.waits, id)).toEqual(["parked", "cancelled"]);
});

test("30 calls at once on one wait, from three queue objects, all land", async () => {
  const q = clockedQueue(client);
  const { id } = await q.park();
  const views = [client, ...others].map((redis) => view(q, redis));
  const names = Array.from({ length: 30 }, (_, at) => `${at}`);
  const move = (by, at) => views[at % 3].waits.reschedule(id, { timeoutMs: 2 * HOUR + at }, { by });
  expect(await Promise.all(names.map(move))).toEqual(names.map(() => true));
  const moves = (await q.waits.history(id)).slice(1);
  expect(moves).toHaveLength(30);
  for (const own of [0, 1, 2]) {
    expect(moves.map(({ by }) => by).filter((by) => by % 3 === own)).toEqual(names.filter((by) => by % 3 === own));
  }
  expect((await q.waits.get(id)).deadline).toEqual(moves.at(-1).deadline);
  const cancels = await Promise.all(names.map((_, at) => views[at % 3].waits.cancel(id)));
  expect([cancels.filter(Boolean), await inconsistencies(client, q)]).toEqual([[true], []]);
});

test("a commit loses to a signal whose fan-out has not reached the wait", async () => {
  const q = clockedQueue(client, { quotaPerSession: Infinity });
  const last = (await parkMany(q, 1000)).sort().at(-1);
  const crash = async () => {
    await Promise.allSettled([view(q, dyingAfter(1)(client)).signal({ retainMs: 0 })]);
    expect(await client.zScore(q.key("waiting"), last)).not.toBe(null);
  };
  const { waits } = view(q, afterFirstScript(crash)(client));
  expect(await waits.reschedule(last, { timeoutMs: 2 * HOUR })).toBe(false);
  expect(await inconsistencies(client, q)).toEqual([]);
  await q.drain(undefined, { concurrency: 64 });
  expect(await q.waits.stats()).toEqual({ ...NONE, done: 1000 });
  expect(await events(q.waits, last)).toEqual(["parked", "heard", "started", "done"]);
});

test("a commit loses to a deadline that has just passed", async () => {
  const q = clockedQueue(client);
  const { id } = await q.park();
  const { waits } = view(q, afterFirstScript(() => (q.clock.now += HOUR))(client));
  expect(await waits.reschedule(id, { timeoutMs: 2 * HOUR })).toBe(false);
  expect(await q.drain()).toMatchObject([{ id, cause: "timeout" }]);
});
