// A bad condition, deadline or note gets a coded error that names the field, and writes nothing.
import { describe, expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { ADDRESS, ANA, BO, HOUR, QUORUM, REJECTED, queue, voteOf } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();

const [TYPE, VALUE] = ["ERR_INVALID_ARG_TYPE", "ERR_INVALID_ARG_VALUE"];
const [RANGE, LIMIT] = ["ERR_OUT_OF_RANGE", "ERR_LIMIT_EXCEEDED"];
const refusal = (field, code) => expect.objectContaining({ code, message: expect.stringContaining(field) });

const long = "é".repeat(513);
const many = (length) => Array.from({ length }, (_, at) => voteOf(`${at}`));
const quorum = (changes) => ({ ...QUORUM, timeoutMs: HOUR, ...changes });
const single = (changes) => ({ ...ADDRESS, timeoutMs: HOUR, ...changes });
const until = (deadline) => ({ ...ADDRESS, deadline });

const CONDITIONS = [
  ...[undefined, null, true, [2]].map((need) => ["need", TYPE, quorum({ need })]),
  ...["most", "", "ALL"].map((need) => ["need", VALUE, quorum({ need })]),
  ...[4, 0, -1, 1.5, NaN, Infinity].map((need) => ["need", RANGE, quorum({ need })]),
  ["need", VALUE, single({ need: 1, unless: [REJECTED] })],
  ["need", VALUE, single({ need: 1 })],
  ["signal", VALUE, single({ signal: "" })],
  ["correlationId", VALUE, single({ correlationId: "" })],
  ["unles", VALUE, single({ unles: [REJECTED] })],
  ["on", TYPE, quorum({ on: ANA })],
  ["on", VALUE, quorum({ on: [], need: "all" })],
  ["on", VALUE, quorum(ADDRESS)],
  ["on[1]", TYPE, quorum({ on: [ANA, undefined] })],
  ["on[1]", TYPE, quorum({ on: [ANA, "bo"] })],
  ["on[1].correlationId", TYPE, quorum({ on: [ANA, { signal: "approved" }] })],
  ["on[1].correlationId", VALUE, quorum({ on: [ANA, voteOf("")] })],
  ["on[1].correlationId", LIMIT, quorum({ on: [ANA, voteOf(long)] })],
  ["weight", VALUE, quorum({ on: [ANA, { ...BO, weight: 2 }] })],
  ["on[2]", VALUE, quorum({ on: [ANA, BO, { ...ANA }] })],
  ["on[1]", VALUE, quorum({ on: [voteOf(7), voteOf("7")] })],
  ["unless", TYPE, quorum({ unless: REJECTED })],
  ["unless[0]", VALUE, quorum({ unless: [BO] })],
  ["unless[0]", VALUE, single({ unless: [ADDRESS] })],
  ["unless[1]", VALUE, quorum({ unless: [REJECTED, REJECTED] })],
  ["unless[0].signal", VALUE, single({ unless: [{ ...REJECTED, signal: "" }] })],
  ["correlationId", VALUE, single({ correlationId: "", unless: [REJECTED] })],
  ["on and unless", LIMIT, quorum({ on: many(33), unless: undefined })],
  ["on and unless", LIMIT, quorum({ on: many(32) })],
  ["on and unless", LIMIT, quorum({ on: many(5000), need: "all" })],
  ["on and unless", LIMIT, single({ unless: many(32) })],
  ["unles", VALUE, quorum({ unles: [] })],
  [String.raw`"un\u009b\u202eless"`, VALUE, quorum({ "un\u009b\u202eless": [] })],
  ["timeoutMs", TYPE, quorum({ timeoutMs: undefined })],
  ...[
    "2030-01-31T17:00:00",
    "2030-01-31",
    "2030-02-30T00:00:00Z",
    "2030-01-31T25:00:00Z",
    "soon",
    "",
    new Date(NaN),
  ].map((deadline) => ["deadline", VALUE, until(deadline)]),
  ["deadline", TYPE, until(1_900_000_000_000)],
  ["deadline", RANGE, until("2999-01-01T00:00:00Z")],
  ["timeout", VALUE, { ...until(new Date(0)), timeout: 5 }],
];

describe.each(CONDITIONS)("a bad %s (%#)", (field, code, args) => {
  test("is refused by park", async () => {
    const redis = intercepted(client);
    await expect(queue(redis).park(args)).rejects.toEqual(refusal(field, code));
    expect(redis.sent).toEqual([]);
  });

  test("is refused by defer, which fails the attempt", async () => {
    const { waits, ready, drain } = queue(client);
    const id = await ready();
    await drain((_, { defer }) => defer(args));
    expect(await waits.get(id)).toMatchObject({ status: "ready", cycle: 1 });
    expect((await waits.history(id)).at(-1).error).toEqual(refusal(field, code));
  });
});

const ID = "0".repeat(32);
const NOTED = {
  cancel: (waits, note) => waits.cancel(ID, note),
  retry: (waits, note) => waits.retry(ID, note),
  reschedule: (waits, note) => waits.reschedule(ID, { timeoutMs: 1 }, note),
  erase: (waits, note) => waits.erase({ id: ID }, note),
  signal: (waits, args) => waits.signal({ ...ADDRESS, ...args }),
  history: (waits, { id }) => waits.history(id),
};

test.each([
  ...["cancel", "retry", "reschedule", "erase"].flatMap((call) => [
    [call, "reason", LIMIT, { reason: long }],
    [call, "reason", TYPE, { reason: new Error("why") }],
    [call, "who", VALUE, { who: "ops" }],
  ]),
  ...["cancel", "retry", "reschedule", "erase", "signal"].flatMap((call) => [
    [call, "by", LIMIT, { by: long }],
    [call, "by", TYPE, { by: { name: "ops" } }],
    [call, "by", VALUE, { by: "" }],
  ]),
  ["signal", "waitId", TYPE, { waitId: 7 }],
  ["signal", "waitId", VALUE, { waitId: "" }],
  ["signal", "retainMs", VALUE, { waitId: ID, retainMs: 5 }],
  ["signal", "correlationId", VALUE, { waitId: ID, correlationId: "" }],
  ["signal", "date", VALUE, { waitId: ID, date: 1 }],
  ["history", "id", TYPE, {}],
])("%s refuses a bad %s (%#)", async (call, field, code, args) => {
  const redis = intercepted(client);
  await expect(NOTED[call](queue(redis).waits, args)).rejects.toEqual(refusal(field, code));
  expect(redis.sent).toEqual([]);
});

test("an onVeto that is no function is refused", async () => {
  await expect(queue(client).drain(undefined, { onVeto: "tell" })).rejects.toEqual(refusal("onVeto", TYPE));
});

test("a signal that its wait cannot hear stores nothing", async () => {
  const { park, signal, key } = queue(client);
  const { id } = await park(QUORUM);
  await signal(ANA);
  const stored = async () => [
    (await client.keys(key("*"))).sort(),
    await client.hGetAll(key("records")),
    await client.zRange(key("index"), 0, -1),
  ];
  const before = await stored();
  for (const args of [{ waitId: ID }, { waitId: id }, { ...ANA, waitId: id }]) await signal({ ...args, data: 1 });
  expect(await stored()).toEqual(before);
});

test("a signal for an unknown wait creates no queue", async () => {
  const { signal, key } = queue(client);
  await signal({ waitId: ID, data: 1 });
  expect((await client.keys(key("*"))).filter((name) => !name.includes("receipt"))).toEqual([]);
});
