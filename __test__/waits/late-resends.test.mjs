// A client sends a script again, after the queue has moved on.
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { NONE, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();

test("a claim that is sent again after another worker has finished the wait runs nothing", async () => {
  const { name, clock, ready, drain } = clockedQueue(client);
  await ready();
  let overtake = () => ((clock.now += 30_000), drain());
  const late = intercepted(client, async (_, send) => {
    await send();
    await overtake();
    overtake = () => {};
    return send();
  });
  expect(await queue(late, { name, clock }).drain()).toEqual([]);
});

test("a park that is sent again after its wait has been done and removed makes no second wait", async () => {
  const { waits, name, clock, signal, drain } = clockedQueue(client, { retentionMs: 0 });
  const late = intercepted(client, (_, send) =>
    send()
      .then(() => signal())
      .then(() => drain())
      .then(send),
  );
  expect(await queue(late, { name, clock, retentionMs: 0 }).park()).toMatchObject({ parked: true });
  expect(await waits.stats()).toEqual(NONE);
});
