// Processes whose `sealKeys` differ, by mistake or in a rotation.
import { expect, test } from "vitest";
import { NONE, clockedQueue, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { complaints, events } from "./trouble.mjs";

const client = useClient();
const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];
const REFUSED = { code: "ERR_QUEUE_FORMAT", message: expect.stringContaining("sealKeys") };

function fleet(sealKeys) {
  const first = clockedQueue(client, { sealKeys });
  return { ...first, member: (keys) => queue(client, { name: first.name, clock: first.clock, sealKeys: keys }) };
}

test.each([
  ["a newline after its key", [`${OLD}\n`]],
  ["no keys", undefined],
])("a worker with %s touches nothing, and says why", async (_, keys) => {
  const { waits, ready, drain, member } = fleet([OLD]);
  const ids = await Promise.all(Array.from({ length: 10 }, () => ready()));
  const wrong = member(keys);
  wrong.work(() => {});
  await expect.poll(() => complaints(wrong.lines)).toEqual([REFUSED.message]);
  await expect(wrong.drain()).rejects.toMatchObject(REFUSED);
  for (const id of ids) expect(await events(waits, id)).toEqual(["parked", "heard"]);
  expect(await drain()).toHaveLength(10);
  expect(JSON.stringify(wrong.lines)).not.toContain(OLD);
});

test("a park and a signal under a wrong key are refused, and the real ones then work", async () => {
  const { waits, park, signal, drain, member } = fleet([OLD]);
  await park();
  await expect(member([NEW]).signal({ data: "wrong" })).rejects.toMatchObject(REFUSED);
  await expect(member([NEW]).park({ correlationId: "other" })).rejects.toMatchObject(REFUSED);
  expect(await waits.stats()).toEqual({ ...NONE, waiting: 1 });
  expect(await signal({ data: "real" })).toEqual({ released: 1, duplicate: false });
  expect(await drain()).toMatchObject([{ data: "real" }]);
});

test("a worker with a wrong key that starts before the first park does not decide the queue's key", async () => {
  const { ready, drain, member } = fleet([OLD]);
  await member([NEW]).drain();
  await ready();
  expect(await drain()).toHaveLength(1);
});

test.each([[[NEW]], [undefined]])("steering needs no keys (%#)", async (keys) => {
  const { park, ready, drain, member } = fleet([OLD]);
  const [{ id }, dead] = [await park(), await ready()];
  await drain(() => Promise.reject(new Error("no")), { maxAttempts: 1 });
  const { waits } = member(keys);
  const steps = [
    () => waits.retry(dead),
    () => waits.reschedule(id, { timeoutMs: 5000 }),
    () => waits.cancel(id),
    waits.pause,
    waits.unpause,
  ];
  for (const step of steps) expect(await step()).toBe(true);
  expect(await drain()).toMatchObject([{ id: dead }]);
});

test("at each stage of a rotation, either version handles what the other has sealed", async () => {
  const { waits, member } = fleet([OLD]);
  const stages = [[OLD], [OLD, NEW], [NEW, OLD], [NEW]].map(member);
  for (let stage = 1; stage < stages.length; stage++) {
    const [before, after] = stages.slice(stage - 1);
    for (const [sealer, worker] of [
      [before, after],
      [after, before],
    ]) {
      const id = await sealer.ready();
      expect(await worker.drain()).toMatchObject([{ id }]);
    }
  }
  expect(await waits.stats()).toEqual({ ...NONE, done: 6 });
});

test.each([
  ["was left out of a rotation", [OLD]],
  ["has a newline after its new key", [`${NEW}\n`, OLD]],
])("a worker that %s leaves the waits under the new key to the others, and says why", async (_, keys) => {
  const { ready, member, clock } = fleet([OLD]);
  await ready();
  const [rotated, wrong] = [member([NEW, OLD]), member(keys)];
  await rotated.drain();
  const id = await rotated.ready();
  expect(await wrong.drain(undefined, { maxAttempts: 1 })).toEqual([]);
  expect(wrong.lines).toMatchObject([["warn", expect.stringContaining("a key that this process lacks"), { id }]]);
  clock.now += 5000;
  expect(await rotated.drain()).toMatchObject([{ id, attempt: 1 }]);
});

test("once a worker has dropped a key, a process that holds only that key is refused", async () => {
  const { name, ready } = queue(client, { sealKeys: [OLD] });
  const withKeys = (...sealKeys) => queue(client, { name, sealKeys });
  await ready();
  expect(await withKeys(NEW, OLD).drain()).toHaveLength(1);
  await ready();
  await withKeys(NEW, OLD).drain();
  await withKeys(NEW).drain();
  await withKeys(NEW, OLD).ready();
  await expect(ready()).rejects.toMatchObject(REFUSED);
  await withKeys(OLD, NEW).drain();
  await expect(ready()).resolves.toMatch(/^\w{32}$/);
});
