// `handlerTimeoutMs`, and handlers that block the event loop.
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { NONE, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";

const client = useClient();
const block = (ms) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test.each([
  ["blocks for 15 ms", () => block(15)],
  ["blocks for 15 ms after an await", async () => block(await Promise.resolve(15))],
  ["blocks for 15 ms, and then needs one turn", () => (block(15), setImmediate())],
])("of 16 handlers, each of which %s, none is timed out for the others' time", async (_, handler) => {
  const { waits, ready } = queue(client);
  await Promise.all(Array.from({ length: 16 }, () => ready()));
  expect(await waits.drain(handler, { onTimeout() {}, handlerTimeoutMs: 100, backoffMs: 0 })).toEqual({
    handled: 16,
    failed: 0,
  });
  expect(await waits.stats()).toEqual({ ...NONE, done: 16 });
});

test("a handler that blocks past its limit and returns is done", async () => {
  const { waits, ready, drain } = queue(client);
  const id = await ready();
  await drain(() => (block(50), "paid"), { handlerTimeoutMs: 5 });
  expect(await waits.get(id)).toMatchObject({ status: "done", attempt: 1, result: "paid" });
});

test("drain counts as failed the runs that threw or timed out, and no others", async () => {
  const { waits, ready } = queue(client);
  const endings = {
    returns: () => 1,
    isUnstorable: () => 1n,
    defers: ({ defer }) => defer({ signal: "a", correlationId: "b", timeoutMs: 60_000 }),
    throws: () => Promise.reject(new Error("no")),
    hangs: () => new Promise(() => {}),
  };
  const ids = await Promise.all(Object.keys(endings).map((data) => ready({ data })));
  const handler = ({ data }, context) => endings[data](context);
  expect(await waits.drain(handler, { onTimeout() {}, handlerTimeoutMs: 10, maxAttempts: 1 })).toEqual({
    handled: 5,
    failed: 2,
  });
  const { error } = (await waits.history(ids.at(-1))).find(({ event }) => event === "failed");
  expect(error).toEqual({ name: "Error", message: "handler_timeout", code: "ERR_HANDLER_TIMEOUT" });
});
