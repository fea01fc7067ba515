// A closing worker's `graceMs`.
import { FatalError } from "@adjudicate/runtime/waits";
import { expect, test } from "vitest";
import { HOUR, clockedQueue, gate, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { aborted, events } from "./trouble.mjs";

const client = useClient();

/** Closes a worker once its handler has started. The handler goes on with `then` when its signal fires. */
async function closeUnder({ work }, then, options) {
  const started = gate();
  const handler = async (_, context) => (started.open(), then(await aborted(context.abortSignal), context));
  const worker = work(handler, { graceMs: 0, backoffMs: HOUR, ...options });
  await started.opened;
  await worker.close();
}

const stop = (code) => Promise.reject(new Error(code));

test("a handler that ends within the grace is not aborted, and close does not wait the grace out", async () => {
  const { waits, ready, work } = queue(client);
  const [id, started, finish] = [await ready(), gate(), gate()];
  const worker = work(async (_, { abortSignal }) => (started.open(), await finish.opened, abortSignal.aborted), {
    graceMs: HOUR,
  });
  await started.opened;
  const closed = worker.close();
  await waits.stats();
  finish.open();
  await closed;
  expect(await waits.get(id)).toMatchObject({ status: "done", result: false });
});

test.each([
  ["returns", (code) => code, { status: "done", result: "ERR_WORKER_CLOSING" }],
  [
    "defers",
    (_, { defer }) => defer({ signal: "a", correlationId: "b", timeoutMs: HOUR }),
    { status: "waiting", cycle: 2 },
  ],
  ["throws a FatalError", () => Promise.reject(new FatalError("no")), { status: "dead", error: "no" }],
])("a handler that %s when the grace ends is recorded", async (_, then, expected) => {
  const subject = queue(client);
  const id = await subject.ready();
  await closeUnder(subject, then);
  expect(await subject.waits.get(id)).toMatchObject(expected);
});

test("a handler that throws when the grace ends is ready at once, and gets its attempt back once in a cycle", async () => {
  const subject = queue(client);
  const id = await subject.ready();
  await closeUnder(subject, stop, { maxAttempts: 1 });
  expect((await events(subject.waits, id)).at(-1)).toBe("handed_back");
  await closeUnder(subject, stop);
  const again = ({ cycle }, { defer }) => defer({ signal: "a", correlationId: `${cycle}`, timeoutMs: HOUR });
  expect(await subject.drain(again)).toMatchObject([{ attempt: 2, error: "ERR_WORKER_CLOSING" }]);
  await subject.signal({ signal: "a", correlationId: "1" });
  await closeUnder(subject, stop, { maxAttempts: 1 });
  expect(await subject.drain()).toMatchObject([{ cycle: 2, attempt: 1 }]);
});

test("a handler that goes on is left to its lease, and what it returns later is ignored", async () => {
  const subject = clockedQueue(client);
  const [id, finish] = [await subject.ready(), gate()];
  await closeUnder(subject, () => finish.opened);
  expect(await subject.drain()).toEqual([]);
  finish.open("late");
  subject.clock.now += 30_000;
  await subject.drain(() => "next");
  expect(await subject.waits.get(id)).toMatchObject({ attempt: 2, result: "next" });
});

test("a drain's grace begins with its abortSignal", async () => {
  const { waits, ready, drain } = queue(client);
  await ready();
  const controller = new AbortController();
  const handler = (_, { abortSignal }) => (controller.abort(), aborted(abortSignal).then(stop));
  expect(await waits.drain(handler, { onTimeout() {}, graceMs: 5, abortSignal: controller.signal })).toEqual({
    handled: 1,
    failed: 1,
  });
  expect(await drain()).toMatchObject([{ attempt: 1 }]);
});

test.each([-1, NaN, {}])("a graceMs of %s is refused", (graceMs) => {
  expect(() => queue(client).work(() => {}, { graceMs })).toThrow(/^graceMs /);
});
