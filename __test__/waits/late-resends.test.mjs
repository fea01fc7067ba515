// A client sends a script again, after the queue has moved on.
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { memoryQueue } from "../support/memory.mjs";
import { NONE, queue } from "../support/queue.mjs";

test("a claim that is sent again after another worker has finished the wait runs nothing", async () => {
  const { redis, name, clock, ready, drain } = memoryQueue();
  await ready();
  let overtake = () => ((clock.now += 30_000), drain());
  const late = intercepted(redis, async (_, send) => {
    await send();
    await overtake();
    overtake = () => {};
    return send();
  });
  expect(await queue(late, { name }).drain()).toEqual([]);
});

test("a park that is sent again after its wait has been done and removed makes no second wait", async () => {
  const { waits, redis, name, signal, drain } = memoryQueue({ retentionMs: 0 });
  const late = intercepted(redis, (_, send) =>
    send()
      .then(() => signal())
      .then(() => drain())
      .then(() => drain())
      .then(send),
  );
  expect(await queue(late, { name, retentionMs: 0 }).park()).toMatchObject({ parked: true });
  expect(await waits.stats()).toEqual(NONE);
});

test("a call that is given the reply to another script rejects, and does not take it for its own", async () => {
  const { redis, waits, name, park } = memoryQueue();
  await park();
  let earlier;
  const confused = queue(
    intercepted(redis, async (_, send) => (earlier ??= await send())),
    { name },
  );
  expect(await confused.park({ correlationId: "sent" })).toMatchObject({ parked: true });
  await expect(confused.park({ correlationId: "never sent" })).rejects.toThrow("did not resolve to the script's reply");
  expect(await waits.stats()).toEqual({ ...NONE, waiting: 2 });
});

test.each([
  [59_000, true],
  [61_000, false],
])("a cancel that is sent again after %i ms answers %s, and has cancelled once", async (delayMs, answer) => {
  const { redis, waits, name, clock, park } = memoryQueue();
  const { id } = await park();
  const late = intercepted(redis, (_, send) => send().then(() => ((clock.now += delayMs), send())));
  expect(await queue(late, { name }).waits.cancel(id)).toBe(answer);
  expect((await waits.history(id)).map(({ event }) => event)).toEqual(["parked", "cancelled"]);
});
