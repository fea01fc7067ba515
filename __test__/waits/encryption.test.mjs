// What Redis holds of a queue with `encryptionKeys`, and what a process can do with other keys or none.
import { expect, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { memoryQueue } from "../support/memory.mjs";
import { HOUR, NONE, REJECTED, all, clockedQueue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const [OLD, NEW] = ["o".repeat(32), new Uint8Array(32).fill(7)];
const open = (options) => clockedQueue(client, { encryptionKeys: [OLD], ...options });
const reopen = ({ name, clock }, encryptionKeys) => open({ name, clock, encryptionKeys });
const secretsIn = (value) => [...new Set(JSON.stringify(value).match(/secret-[a-z]+/g))].sort();
const ONCE = { maxAttempts: 1 };

async function fail() {
  throw Object.assign(new Error("secret-error \ud800", { cause: new Error("secret-cause") }), { code: "secret-code" });
}

/** Every key of the queue, with its receipts. */
async function dump({ key }) {
  const reads = { string: ["GET"], hash: ["HGETALL"], zset: ["ZRANGE", "0", "-1"], list: ["LRANGE", "0", "-1"] };
  const read = async (key, [command, ...args]) => [key, await client.sendCommand([command, key, ...args])];
  return Promise.all((await client.keys(key("*"))).map(async (key) => read(key, reads[await client.type(key)])));
}

test.each([
  ["unsealed", open],
  ["sealed", () => open({ sealKeys: ["s".repeat(32)] })],
  ["in memory", () => memoryQueue({ encryptionKeys: [OLD] })],
])("%s: each text reads back, and none is in Redis after any call", async (_, open) => {
  const { waits, ...q } = open();
  async function hides(names, call) {
    const result = await call;
    if (!q.redis) expect(secretsIn(await dump(q))).toEqual([]);
    const read = await Promise.all((await all(waits.list())).map(async (it) => [it, await waits.history(it.id)]));
    expect(secretsIn(read)).toEqual(expect.arrayContaining(names.split(" ").map((name) => `secret-${name}`)));
    return result;
  }
  const envelope = (nonce) => envelopeFor({ nonce, payload: { note: "secret-payload", pad: "x".repeat(20_000) } });
  await q.signal({ data: "secret-early" });
  const { id } = await hides("payload meta early", q.park({ envelope: envelope("a"), meta: "secret-meta" }));
  await hides("error cause code", q.drain(fail, ONCE));
  await hides("retry", waits.retry(id, { reason: "secret-retry" }));
  const later = { signal: "paid", correlationId: "later", unless: [REJECTED], timeoutMs: HOUR };
  const defer = (_, context) => context.defer(later);
  await hides("payload meta", q.drain(defer));
  await hides("reschedule", waits.reschedule(id, { timeoutMs: 2 * HOUR }, { reason: "secret-reschedule" }));
  await hides("veto", q.signal({ ...REJECTED, data: "secret-veto" }));
  await hides("result", q.drain(fail, { onVeto: () => "secret-result" }));
  const direct = await q.park({ correlationId: "direct" });
  await hides("direct", q.signal({ correlationId: "direct", waitId: direct.id, data: "secret-direct" }));
  await hides("cancel", waits.cancel(direct.id, { reason: "secret-cancel" }));
  await hides("erase", waits.erase({ id: direct.id }, { reason: "secret-erase" }));

  const approval = { people: ["ana", "bo"], need: 2, editable: { note: "any" } };
  const asked = await waits.park({ envelope: envelope("b"), approval, timeoutMs: HOUR });
  const onNotice = ({ to }) => (to.person === "bo" ? Promise.reject(new Error("secret-notice")) : "secret-sent");
  await hides("notice", q.drain(fail, { onNotice, ...ONCE }));
  const answer = { by: "ana", revision: 1, comment: "secret-comment", edit: { note: "secret-edit" } };
  await hides("comment edit", waits.approve(asked.id, answer));
  expect(await waits.approve(asked.id, answer)).toMatchObject({ duplicate: true });
  await hides("reassign", waits.reassign(asked.id, { from: "bo", to: "cy", by: "dan", reason: "secret-reassign" }));
  await hides("reject", waits.reject(asked.id, { by: "cy", comment: "secret-reject" }));
});

test("a queue in use can be encrypted, and then have its key rotated", async () => {
  const plain = open({ encryptionKeys: undefined });
  const [old, both, fresh] = [[OLD], [NEW, OLD], [NEW]].map((keys) => reopen(plain, keys));
  await plain.park({ meta: "plain" });
  await old.signal({ data: "secret-old" });
  const id = await both.ready({ meta: "secret-new" });
  expect(await both.park({ meta: "plain" })).toMatchObject({ duplicate: true });
  expect(await old.waits.get(id)).toMatchObject({ encrypted: true });
  expect(await fresh.drain(() => "secret-result")).toMatchObject([{ id, meta: "secret-new" }]);
  plain.clock.now += HOUR;
  expect(await both.drain(() => "secret-result")).toMatchObject([{ meta: "plain", data: "secret-old", attempt: 1 }]);
  expect(secretsIn(await dump(plain))).toEqual([]);
});

test("a process with no key steers waits, but neither reads, writes nor runs their contents", async () => {
  const q = open();
  const id = await q.ready({ meta: "secret-meta", data: "secret-data" });
  await q.drain(fail, ONCE);
  const keyless = () => reopen(q, undefined);
  const { waits, drain } = keyless();
  await expect(keyless().park({ meta: "secret-park" })).rejects.toThrow(/encryptionKeys/);
  await expect(keyless().signal({ data: "secret-signal" })).rejects.toThrow(/encryptionKeys/);
  const [wait] = await all(waits.list());
  expect(wait).toMatchObject({ id, status: "dead", encrypted: true });
  for (const field of ["envelope", "meta", "data", "error"]) expect(wait).not.toHaveProperty(field);
  expect(await keyless().waits.retry(id, { reason: "secret-retry" })).toBe(true);
  await expect(drain()).rejects.toThrow(/encryptionKeys must be given/);
  const stranger = reopen(q, [NEW]);
  expect(await stranger.drain()).toEqual([]);
  expect(JSON.stringify(stranger.lines)).toMatch(/encrypted under a key that this process lacks/);
  expect(await q.waits.get(id)).toMatchObject({ status: "ready", attempt: 0, meta: "secret-meta" });
  expect(await keyless().waits.cancel(id, { reason: "secret-cancel" })).toBe(true);
  expect(secretsIn(await q.waits.history(id))).toEqual(["secret-cause", "secret-code", "secret-error"]);
  expect(await waits.stats()).toEqual({ ...NONE, cancelled: 1 });
  expect(await keyless().waits.erase({ id }, { reason: "secret-erase" })).toEqual({ erased: 1 });
  expect(secretsIn(await dump(q))).toEqual([]);
});

test.each([
  ["a handler's result", false, () => "secret-result"],
  ["a handler's error", false, fail],
  ["a notice's error", true, fail],
])("a worker with no key does not store %s if the queue was encrypted meanwhile", async (_, isNotice, end) => {
  const q = open({ encryptionKeys: undefined });
  const approval = { people: ["ana"] };
  await (isNotice ? q.waits.park({ envelope: envelopeFor(), approval, timeoutMs: HOUR }) : q.ready());
  const handler = () => reopen(q, [OLD]).signal().then(end);
  await expect(q.drain(handler, { onNotice: handler, ...ONCE })).rejects.toThrow(/encryptionKeys/);
  expect(secretsIn(await dump(q))).toEqual([]);
});

test.each([
  ["a body that is cut short", "b:", (text) => text.slice(0, -4)],
  ["another wait's body", "b:", (_, other) => other],
  ["data that is cut short", "d:", (text) => text.slice(0, -4)],
  ["another address's data", "d:", (_, other) => other],
])("%s makes the wait dead, unseen by the handler, and stops no other", async (_, start, change) => {
  const q = open();
  const stored = async () =>
    Object.entries(await client.hGetAll(q.key("records"))).filter(([f]) => f.startsWith(start));
  const id = await q.ready({ data: 1 });
  const [[field, text]] = await stored();
  const healthy = await q.ready({ data: 2 });
  await client.hSet(q.key("records"), field, change(text, (await stored()).find(([it]) => it !== field)[1]));
  expect(await q.drain()).toMatchObject([{ id: healthy }]);
  expect(await q.waits.get(id)).toMatchObject({ status: "dead", error: "park_blob_tampered" });
});

test("a repeated park or signal is a duplicate, and another payload under its key is refused", async () => {
  const q = open();
  const { id } = await q.park();
  expect(await q.park()).toMatchObject({ id, duplicate: true });
  await expect(q.park({ envelope: envelopeFor({ payload: 1 }) })).rejects.toMatchObject({ code: "ERR_KEY_CONFLICT" });
  await q.signal({ data: 1 });
  expect(await q.signal({ data: 1 })).toEqual({ released: 0, duplicate: true });
});

test.each([[[]], [["short"]], [[OLD, new Uint8Array(31)]], [[undefined]], [OLD]])("the keys %j are refused", (keys) => {
  expect(() => open({ encryptionKeys: keys })).toThrow(/encryptionKeys/);
});
