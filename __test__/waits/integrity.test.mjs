// What happens to records that someone has changed in Redis.
import { describe, expect, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR, NONE, all, clockedQueue, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];
const TAMPERED = { status: "dead", error: "park_blob_tampered" };

/** Rewrites the one field of the queue's records that starts so. */
async function edit({ key }, start, change) {
  const [[field, value]] = Object.entries(await client.hGetAll(key("records"))).filter(([f]) => f.startsWith(start));
  const changed = change(value);
  expect(changed).not.toBe(value);
  await (changed === null ? client.hDel(key("records"), field) : client.hSet(key("records"), field, changed));
}

const forged = JSON.stringify({ envelope: envelopeFor({ payload: { amount: 1e6 } }) });

const DAMAGE = [
  ["an edited payload", "b:", (body) => body.replace("1200", "9900")],
  ["a truncated body", "b:", (body) => body.slice(0, -1)],
  ["a body without an envelope", "b:", () => "[]"],
  ["a missing body", "b:", () => null],
  ["a state that is junk", "w:", () => "junk"],
  ["a missing state", "w:", () => null],
  ["a record that is junk", "w:", (state) => state.slice(0, -1)],
  ["another address", "w:", (state) => state.replace('"paid"', '"sent"')],
  ["a state without a cause", "w:", (state) => state.replace(" s ", "  ")],
  ["data that is not JSON", "d:", (signal) => `${signal}}`],
  ["a missing signal", "d:", () => null],
];

const FORGERY = [
  ["a forged envelope with a true hash", "b:", () => forged],
  ["edited meta", "b:", (body) => body.replace("m-1", "m-2")],
  ["edited data", "d:", (signal) => signal.replace(/5$/, "6")],
  ["a signal without its seal", "w:", (state) => state.replace(/\{"seal":"\w+"\}\t/, "\t")],
  ["a wait without its seal", "w:", (state) => state.replace(/,"seal":"\w+"\}$/, "}")],
];

describe.each([
  ["unsealed", undefined, DAMAGE],
  ["sealed", [OLD], [...DAMAGE, ...FORGERY]],
])("%s", (_, sealKeys, cases) => {
  test.each(cases)("%s makes the wait dead, unseen by the handler, and stops no other", async (_, field, change) => {
    const q = queue(client, { sealKeys });
    const id = await q.ready({ meta: "m-1", data: 5 });
    await edit(q, field, change);
    const healthy = await q.ready();
    expect(await q.drain()).toMatchObject([{ id: healthy }]);
    expect(await q.waits.get(id)).toMatchObject(TAMPERED);
    expect(await all(q.waits.list())).toHaveLength(2);
    expect(await q.waits.cancel(id)).toBe(true);
    expect(await q.waits.stats()).toEqual({ ...NONE, done: 1, cancelled: 1 });
  });
});

test("get and list give an unreadable record with an error and no envelope", async () => {
  const q = queue(client);
  const { id } = await q.park();
  await edit(q, "b:", () => "{");
  const wait = await q.waits.get(id);
  expect(wait).toMatchObject({ id, status: "waiting", signal: "paid", error: TAMPERED.error });
  expect(wait).not.toHaveProperty("envelope");
  expect(await all(q.waits.list({ status: "waiting" }))).toEqual([wait]);
});

test("a body and a signal with another writer's spacing and escapes read as they were meant", async () => {
  const q = queue(client);
  await q.ready({ envelope: envelopeFor(), data: [1] });
  await edit(q, "b:", (body) => JSON.stringify(JSON.parse(body), null, 2).replace("é", "\\u00E9"));
  await edit(q, "d:", () => " [ 1.0 ]\n");
  expect(await q.drain()).toMatchObject([{ envelope: envelopeFor(), data: [1] }]);
});

test("a sealed signal or body cannot be moved to another address, wait or queue", async () => {
  const [source, target] = [queue(client, { sealKeys: [OLD] }), queue(client, { sealKeys: [OLD] })];
  await source.park();
  await source.signal({ data: 1 });
  for (const suffix of ["records", "index", "ready"]) await client.copy(source.key(suffix), target.key(suffix));
  await expect(target.drain()).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT" });
  // The ids of a queue's keys are its own too, so the forger puts in those that the target would have.
  await client.del(target.key("records"));
  await target.signal({ correlationId: "another" });
  const { format: _, ...copied } = await client.hGetAll(source.key("records"));
  await client.hSet(target.key("records"), copied);
  expect([await target.drain(), await target.waits.stats()]).toEqual([[], { ...NONE, dead: 1 }]);

  const before = await client.hGetAll(source.key("records"));
  const stolen = (start) => Object.entries(before).find(([field]) => field.startsWith(start))[1];
  for (const start of ["d:", "b:"]) {
    const id = await source.ready({ envelope: envelopeFor({ nonce: start }), data: 2 });
    const fields = await client.hKeys(source.key("records"));
    const field = fields.find((name) => name.startsWith(start) && !(name in before));
    await client.hSet(source.key("records"), field, stolen(start));
    if (start === "d:") {
      // The data's seal goes with it.
      const [seal] = /"seal":"\w+"/.exec(stolen("w:"));
      await edit(source, `w:${id}`, (state) => state.replace(/"seal":"\w+"/, seal));
    }
    for (const name of fields) before[name] ??= "";
  }
  expect(await source.drain()).toHaveLength(1);
  expect(await source.waits.stats()).toEqual({ ...NONE, done: 1, dead: 2 });
});

test("keys rotate: any opens, and a deferral is sealed by the first", async () => {
  const { name, ready, clock } = clockedQueue(client, { sealKeys: [OLD] });
  const withKeys = (...sealKeys) => queue(client, { name, clock, sealKeys });
  const id = await ready();
  await withKeys(NEW, OLD).drain((_, { defer }) => defer({ signal: "s", correlationId: "c", timeoutMs: HOUR }));
  const unrotated = await ready();
  clock.now += HOUR;
  expect(await withKeys(NEW).drain()).toMatchObject([{ id, cause: "timeout" }]);
  expect(await withKeys(NEW).waits.get(unrotated)).toMatchObject(TAMPERED);
  await withKeys(NEW).waits.retry(unrotated);
  expect(await withKeys(NEW, OLD).drain()).toMatchObject([{ id: unrotated }]);
});

test("the kernel's form of an envelope is taken, and comes back as it was", async () => {
  const { actorPrincipal: principal, ...flat } = envelopeFor();
  const envelope = { ...flat, actor: { sessionId: "s", principal } };
  const { park, signal, drain } = queue(client);
  const { id } = await park({ envelope });
  expect(await park()).toMatchObject({ id, duplicate: true });
  await signal();
  expect((await drain())[0].envelope).toStrictEqual(envelope);
});
