// What a worker does when it is given no special option.
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { ANA, BO, HOUR, QUORUM, REJECTED, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();

test.each([
  undefined,
  null,
  {},
  { onTimeout: undefined },
  { onTimeout: null },
  { onTimeout: "ignore" },
  { onVeto() {} },
])("work and drain refuse the options %o, show the fix, and claim nothing", async (options) => {
  const { waits, ready } = queue(client);
  const id = await ready();
  const refusal = (call) =>
    expect.objectContaining({
      code: "ERR_INVALID_ARG_TYPE",
      message: expect.stringContaining(`${call}(handler, { onTimeout:`),
    });
  expect(() => waits.work(() => {}, options)).toThrow(refusal("work"));
  await expect(waits.drain(() => {}, options)).rejects.toEqual(refusal("drain"));
  const aborted = { ...options, abortSignal: AbortSignal.abort() };
  await expect(waits.drain(() => {}, aborted)).rejects.toEqual(refusal("drain"));
  expect(await waits.get(id)).toMatchObject({ status: "ready", attempt: 0 });
});

test("a drain that is aborted already sends nothing", async () => {
  const redis = intercepted(client);
  expect(await queue(redis).drain(undefined, { abortSignal: AbortSignal.abort() })).toEqual([]);
  expect(redis.sent).toEqual([]);
});

test.each([
  ["no vote", [], "onTimeout"],
  ["one vote of two", [ANA], "onTimeout"],
  ["both votes", [ANA, BO], "handler"],
  ["a veto", [ANA, REJECTED], "onVeto"],
])("a wait with %s by its deadline goes to one function alone", async (_, signals, expected) => {
  for (const call of ["work", "drain"]) {
    const q = clockedQueue(client);
    const { id } = await q.park(QUORUM);
    for (const address of signals) await q.signal(address);
    q.clock.now += HOUR;
    const ran = [];
    const named = (name) => () => (ran.push(name), name);
    await q[call](named("handler"), { onTimeout: named("onTimeout"), onVeto: named("onVeto") });
    expect([(await q.reaches(id, "done")).result, ran]).toEqual([expected, [expected]]);
  }
});

test("an onTimeout that keeps failing gets 12 attempts, and a retry goes to it again", async () => {
  const { waits, park, drain, clock } = clockedQueue(client);
  const { id } = await park();
  const attempts = [];
  function onTimeout({ attempt }) {
    attempts.push(attempt);
    throw new Error("down");
  }
  for (let round = 0; round < 14; round++) {
    clock.now += 2 * HOUR;
    expect(await drain(undefined, { onTimeout })).toEqual([]);
  }
  expect(attempts).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
  expect(await waits.get(id)).toMatchObject({ status: "dead", error: "down" });
  await waits.retry(id);
  expect(await drain(undefined, { onTimeout: () => "released" })).toEqual([]);
  expect(await waits.get(id)).toMatchObject({ status: "done", result: "released" });
});

test("onTimeout can defer, and a signal in the next cycle goes to the handler", async () => {
  const { park, signal, drain, clock } = clockedQueue(client);
  await park();
  clock.now += HOUR;
  const onTimeout = (_, { defer }) => defer({ ...ANA, timeoutMs: HOUR });
  expect(await drain(undefined, { onTimeout })).toEqual([]);
  await signal(ANA);
  expect(await drain(undefined, { onTimeout })).toMatchObject([{ cause: "signal", cycle: 2 }]);
});

test("a handler that tests the cause itself needs only { onTimeout: handler }", async () => {
  function handler(wait, { defer }) {
    if (wait.cause === "signal") return "confirmed";
    return wait.cycle === 1 ? defer({ ...wait, timeoutMs: HOUR }) : "released";
  }
  const { waits, park, ready, clock } = clockedQueue(client);
  const [paid, { id: unpaid }] = [await ready({ meta: 1 }), await park({ meta: 1 })];
  for (let round = 0; round < 2; round++) {
    clock.now += HOUR;
    await waits.drain(handler, { onTimeout: handler });
  }
  expect(await waits.get(paid)).toMatchObject({ status: "done", cycle: 1, result: "confirmed" });
  expect(await waits.get(unpaid)).toMatchObject({ status: "done", cycle: 2, result: "released" });
});
