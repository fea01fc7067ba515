// Redis's clock is set back or forward under a queue.
import { expect, test } from "vitest";
import { HOUR, NONE, clockedQueue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";

const client = useClient();

test("after a step back, a drain runs all that was ready, however much", async () => {
  const { waits, park, signal, drain, clock } = clockedQueue(client, { quotaPerSession: Infinity });
  await Promise.all(Array.from({ length: 600 }, (_, correlationId) => park({ correlationId })));
  await Promise.all(Array.from({ length: 600 }, (_, correlationId) => signal({ correlationId })));
  clock.now -= HOUR;
  expect(await drain(undefined, { concurrency: 100 })).toHaveLength(600);
  expect(await waits.stats()).toEqual({ ...NONE, done: 600 });
});

test("writes between two steps back hide no ready wait", async () => {
  const { ready, drain, clock } = clockedQueue(client);
  for (let step = 0; step < 2; step++) {
    await ready();
    clock.now -= HOUR;
  }
  await ready();
  expect(await drain()).toHaveLength(3);
});

test("a wait whose backoff had passed is not held up by a step back", async () => {
  const { ready, park, drain, clock } = clockedQueue(client);
  await ready();
  await drain(() => Promise.reject(new Error("once")));
  clock.now += 2000;
  await park();
  clock.now -= HOUR;
  expect(await drain()).toMatchObject([{ attempt: 2 }]);
});

test.each([-HOUR, HOUR])("an open worker goes on across a step of %i ms in the middle of a run", async (step) => {
  const { ready, work, reaches, clock } = clockedQueue(client);
  const ids = [await ready(), await ready(), await ready()];
  work(() => void (clock.now += step), { concurrency: 1 });
  for (const id of ids) expect(await reaches(id, "done")).toMatchObject({ attempt: 1 });
});
