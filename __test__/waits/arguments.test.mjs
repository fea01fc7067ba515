// Bad input gets a coded error that names the field, and writes nothing.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { createMemoryRedis } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { Redis } from "ioredis";
import { RESP_TYPES } from "redis";
import { expect, onTestFinished, test } from "vitest";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { envelopeFor, nestedText } from "../support/envelopes.mjs";
import { all, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { useServer } from "../support/servers.mjs";

const client = useClient();
const server = useServer();

const [TYPE, VALUE] = ["ERR_INVALID_ARG_TYPE", "ERR_INVALID_ARG_VALUE"];
const [RANGE, LIMIT] = ["ERR_OUT_OF_RANGE", "ERR_LIMIT_EXCEEDED"];
const refusal = (field, code) => expect.objectContaining({ code, message: expect.stringContaining(field) });

const [long, huge, deep] = ["é".repeat(513), "x".repeat(4 << 20), JSON.parse(nestedText(3000))];

test.each([
  ["redis", undefined, TYPE],
  ["redis", new Redis({ lazyConnect: true }), TYPE],
  ["redis", { ...createMemoryRedis() }, "ERR_ATOMIC_UNAVAILABLE"],
  ...["", "a b", "{a}", "é", "x".repeat(65)].map((name) => ["name", name, VALUE]),
  ["name", 1, TYPE],
  ["rk", "prefix", TYPE],
  ["rk", () => undefined, TYPE],
  ...[-1, 1.5, NaN].map((quota) => ["quotaPerSession", quota, RANGE]),
  ["maxCycles", 0, RANGE],
  ["retentionMs", -1, RANGE],
  ["retentionMs", "14d", VALUE],
  ["sealKeys", [], VALUE],
  ["sealKeys", ["short"], VALUE],
  ["sealKeys", "k".repeat(32), TYPE],
  ["log", "verbose", TYPE],
])("createWaits refuses a bad %s (%#)", (field, value, code) => {
  expect(() => createWaits({ redis: client, [field]: value })).toThrow(refusal(field, code));
});

test.each([
  ["park", "envelope", undefined, TYPE],
  ["park", "envelope", { ...envelopeFor(), payload: "edited" }, VALUE],
  ["park", "envelope", { ...envelopeFor(), nonce: undefined }, TYPE],
  ["park", "envelope", envelopeFor({ payload: huge }), LIMIT],
  ["park", "envelope", envelopeFor({ actor: { sessionId: long } }), LIMIT],
  ...["park", "signal"].flatMap((call) => [
    [call, "signal", undefined, TYPE],
    [call, "signal", long, LIMIT],
    [call, "correlationId", undefined, TYPE],
    [call, "correlationId", 2 ** 53, TYPE],
    [call, "correlationId", long, LIMIT],
  ]),
  ["park", "timeoutMs", undefined, TYPE],
  ...[0, -1, NaN, Infinity, 3654 * 86_400_000].map((ms) => ["park", "timeoutMs", ms, RANGE]),
  ["park", "meta", 1n, VALUE],
  ["park", "meta", huge, LIMIT],
  ["park", "meta", deep, LIMIT],
  ["signal", "data", () => {}, TYPE],
  ["signal", "data", huge, LIMIT],
  ["signal", "data", deep, LIMIT],
  ["signal", "retainMs", -1, RANGE],
])("%s refuses a bad %s (%#)", async (call, field, value, code) => {
  const redis = intercepted(client);
  await expect(queue(redis)[call]({ [field]: value })).rejects.toEqual(refusal(field, code));
  expect(redis.sent).toEqual([]);
});

test.each([
  ["concurrency", 0],
  ["concurrency", 1001],
  ["leaseMs", 0],
  ["maxAttempts", 0],
  ["backoffMs", -1],
  ["pollMs", 0],
  ["handlerTimeoutMs", NaN],
])("work and drain refuse %s: %d", async (field, value) => {
  const { work, drain } = queue(client);
  expect(() => work(() => {}, { [field]: value })).toThrow(refusal(field, RANGE));
  await expect(drain(undefined, { [field]: value })).rejects.toEqual(refusal(field, RANGE));
});

test.each([
  ["id", TYPE, (waits) => waits.get()],
  ["id", TYPE, (waits) => waits.cancel(7)],
  ["id", TYPE, (waits) => waits.retry(null)],
  ["handler", TYPE, (waits) => waits.drain()],
  ["abortSignal", TYPE, (waits) => waits.drain(() => {}, { onTimeout() {}, abortSignal: true })],
  ["status", VALUE, (waits) => all(waits.list({ status: "pending" }))],
  ["correlationId", TYPE, (waits) => all(waits.list({ signal: "paid" }))],
])("a bad %s is refused (%#)", async (field, code, call) => {
  await expect(call(queue(client).waits)).rejects.toEqual(refusal(field, code));
});

test("a bad defer throws in the handler, which fails the attempt", async () => {
  const { waits, ready, drain } = queue(client);
  const id = await ready();
  await drain((_, { defer }) => defer({ signal: "s", correlationId: "c", timeoutMs: 0 }));
  expect(await waits.get(id)).toMatchObject({ status: "ready", error: expect.stringContaining("timeoutMs") });
});

test("numeric strings, a numeric correlation id and values at the limits are taken", async () => {
  const { park, signal, drain } = queue(client, { quotaPerSession: "1", retentionMs: "60000", maxCycles: null });
  const names = { signal: "x".repeat(1024), correlationId: 42 };
  await park({ ...names, timeoutMs: `${3653 * 86_400_000}`, meta: deep[0] });
  expect((await signal({ ...names, correlationId: "42", retainMs: "0", data: deep[0] })).released).toBe(1);
  expect(await drain(() => deep[0], { concurrency: "2", leaseMs: " 9000 " })).toHaveLength(1);
});

test("a refused park publishes the resource-limit event", async () => {
  const events = [];
  const listener = (event) => events.push(event);
  subscribe("adjudicate:resource-limit", listener);
  onTestFinished(() => unsubscribe("adjudicate:resource-limit", listener));
  await queue(client, { quotaPerSession: 0 }).park();
  expect(events).toEqual([{ resource: "defer_quota", subject: "s", limit: 0, observed: 1 }]);
});

test("a client that gives bytes for strings works", async () => {
  const { park, signal, drain } = queue(client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer }));
  await park();
  await signal({ data: "é" });
  expect(await drain()).toMatchObject([{ data: "é" }]);
});

test("a user who may not run scripts is told so, and a flushed script is loaded again", async () => {
  await server.admin.aclSetUser("plain", ["on", ">pw", "~*", "+@all", "-@scripting"]);
  const denied = queue(await forTest(clients[2].single(server.url.replace("//", "//plain:pw@"))));
  for (const call of [denied.park, denied.drain]) {
    await expect(call()).rejects.toEqual(refusal("allow EVALSHA and EVAL", "ERR_ATOMIC_UNAVAILABLE"));
  }
  const { waits, ready, drain } = queue(server.admin);
  const id = await ready();
  await drain(() => server.admin.scriptFlush());
  expect(await waits.get(id)).toMatchObject({ status: "done", attempt: 1 });
});
