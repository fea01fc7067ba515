// What a handler says by throwing, and what is recorded of it.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { FatalError, RetryAfterError } from "@adjudicate/runtime/waits";
import { expect, test } from "vitest";
import { program } from "../../support/programs.mjs";
import { HOUR, clockedQueue, queue } from "../../support/queue.mjs";
import { redisUrl, useClient } from "../../support/redis.mjs";
import { events } from "./trouble.mjs";

const client = useClient();
const throwing = (thrown) => () => Promise.reject(thrown);

/** The wait's `error`, and that of its `failed` entry, after one run. */
async function recordOf(handler) {
  const { waits, ready, drain } = queue(client);
  const id = await ready();
  await drain(handler, { maxAttempts: 1 });
  const details = (await waits.history(id)).find(({ event }) => event === "failed").error;
  return { message: (await waits.get(id)).error, details };
}

async function closedPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test.each([FatalError, class Declined extends FatalError {}])(
  "a FatalError makes the wait dead at once (%#)",
  async (Fatal) => {
    const { waits, ready, drain } = queue(client);
    const id = await ready();
    expect(await waits.drain(throwing(new Fatal("declined")), { onTimeout() {}, backoffMs: 0 })).toEqual({
      handled: 1,
      failed: 1,
    });
    expect(await waits.get(id)).toMatchObject({ status: "dead", attempt: 1, error: "declined" });
    expect(await events(waits, id)).toEqual(["parked", "heard", "started", "failed", "dead"]);
    await waits.retry(id);
    expect(await drain()).toHaveLength(1);
  },
);

test("an error that is only named FatalError is an ordinary failure", async () => {
  const { ready, drain } = queue(client);
  await ready();
  const error = Object.assign(new Error("of another library"), { name: "FatalError", ms: HOUR });
  expect(await drain(throwing(error), { backoffMs: 0, maxAttempts: 2 })).toHaveLength(2);
});

test("a RetryAfterError costs an attempt, and the next comes after its time with the same cause and data", async () => {
  const { waits, ready, drain, clock } = clockedQueue(client);
  const id = await ready({ data: { amount: 5 } });
  const run = () => drain(throwing(new RetryAfterError("429", 3 * HOUR)), { backoffMs: 0, maxAttempts: 2 });
  expect(await run()).toHaveLength(1);
  clock.now += 3 * HOUR - 1;
  expect(await run()).toEqual([]);
  clock.now += 1;
  expect(await run()).toMatchObject([{ attempt: 2, cause: "signal", data: { amount: 5 }, error: "429" }]);
  expect(await waits.get(id)).toMatchObject({ status: "dead" });
});

test.each([0, -5000])("a RetryAfterError of %i ms is tried again at once, whatever backoffMs is", async (ms) => {
  const { ready, drain } = queue(client);
  await ready();
  expect(await drain(throwing(new RetryAfterError("429", ms)), { backoffMs: HOUR, maxAttempts: 2 })).toHaveLength(2);
});

test.each([NaN, Infinity, undefined, {}])("a RetryAfterError refuses %s as its time", (ms) => {
  const refusal = { code: expect.stringMatching(/^ERR_/), message: expect.stringMatching(/^ms /) };
  expect(() => new RetryAfterError("429", ms)).toThrow(expect.objectContaining(refusal));
});

test("a failed entry has the error's name, message, code, stack and cause", async () => {
  const error = Object.assign(new TypeError("outer", { cause: new RangeError("inner") }), { code: "E_CARD" });
  expect(await recordOf(throwing(error))).toEqual({
    message: "outer",
    details: {
      name: "TypeError",
      message: "outer",
      code: "E_CARD",
      stack: expect.stringMatching(/^TypeError: outer\n {4}at .*thrown\.test/),
      cause: { name: "RangeError", message: "inner", stack: expect.stringContaining("inner") },
    },
  });
});

test("a connection that is refused at each of its addresses records ECONNREFUSED", async () => {
  const addresses = [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ];
  const lookup = (_host, _options, answer) => answer(null, addresses);
  const options = { host: "localhost", port: await closedPort(), autoSelectFamily: true, lookup };
  expect(await recordOf(() => once(connect(options), "connect"))).toMatchObject({
    message: expect.stringContaining("ECONNREFUSED"),
    details: { name: "AggregateError", code: "ECONNREFUSED" },
  });
});

test("a refused fetch records ECONNREFUSED", async () => {
  const port = await closedPort();
  expect(await recordOf(() => fetch(`http://127.0.0.1:${port}`))).toMatchObject({
    message: "fetch failed",
    details: { cause: { code: "ECONNREFUSED" } },
  });
});

const circular = new Error("again");
circular.cause = circular;
const { proxy: revoked, revoke } = Proxy.revocable({}, {});
revoke();

test.each([
  ["a symbol", () => Symbol("gone"), "Symbol(gone)"],
  ["null", () => null, "null"],
  ["an error with only a code", () => Object.assign(new Error(), { code: 402 }), "Error: 402"],
  [
    "an object with only fields",
    () => ({ status: 503, request: { token: "t" } }),
    "{ status: 503, request: [Object] }",
  ],
  ["its own cause", () => circular, "again"],
  ["a revoked proxy", () => revoked, "the handler threw no message"],
  ["half of a surrogate pair", () => new Error("a\ud83d"), expect.stringMatching(/^a.$/)],
])("a thrown value that is %s is recorded by what it tells", async (_, make, message) => {
  const handler = () => {
    throw make();
  };
  expect((await recordOf(handler)).message).toEqual(message);
});

test.each(["x", "\u0001", "😀", '"'])(
  "a chain of long errors of %j is clipped to 8 KiB, and keeps a frame",
  async (unit) => {
    const long = `a${unit.repeat(50_000)}`;
    let error;
    for (let depth = 0; depth < 10; depth++) error = new Error(long, { cause: error });
    const { details } = await recordOf(throwing(error));
    expect(Buffer.byteLength(JSON.stringify(details))).toBeLessThanOrEqual(8 << 10);
    expect(details).toMatchObject({ message: expect.stringContaining(long.slice(0, 21)), cause: { name: "Error" } });
    expect(details.stack).toContain("\n    at ");
  },
);

test("150 errors of 4 MiB are not kept while their reports wait for Redis", async () => {
  const { dead, grownMegabytes } = await program("waits-large-errors.mjs", redisUrl());
  expect(dead).toBe(150);
  expect(grownMegabytes).toBeLessThan(200);
});
