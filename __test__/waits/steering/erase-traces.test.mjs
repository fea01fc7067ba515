// After `erase`, every key and value of a server is searched for the customer's text.
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { inconsistencies, leftovers } from "../../support/consistency.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, clockedQueue } from "../../support/queue.mjs";
import { useServer } from "../../support/servers.mjs";
import { heldRun, ofSession, parkMany } from "./scenes.mjs";

const YEAR = 365 * 24 * HOUR;

const server = useServer();
beforeEach(() => server.admin.flushAll());

/** Every key's name, and every field, value and member, that has the customer's name. */
async function traces() {
  const { admin } = server;
  const readers = {
    string: async (key) => [await admin.get(key)],
    hash: async (key) => Object.entries(await admin.hGetAll(key)).map((entry) => entry.join(" ")),
    zset: (key) => admin.zRange(key, 0, -1),
  };
  const read = async (key) => [key, ...(await readers[await admin.type(key)](key))];
  return (await Promise.all((await admin.keys("*")).map(read))).flat().filter((text) => text.includes("zelda"));
}

const at = (name) => ({ signal: `zelda's ${name}`, correlationId: "zelda@example.com" });
const NOTE = { by: "zelda", reason: "zelda called" };
const SAID = { data: { name: "zelda" }, by: "zelda" };
const SESSION = { sessionId: "zelda-1" };
const CUSTOMER = { envelope: envelopeFor({ actor: SESSION, payload: { name: "zelda" } }), meta: "zelda" };
const decline = () => Promise.reject(new Error("zelda has no funds", { cause: new Error("zelda") }));

describe.each([
  ["plain", {}],
  ["sealed", { sealKeys: ["k".repeat(32)] }],
])("on a %s queue", (_, options) => {
  const open = () => clockedQueue(server.admin, options);
  const keyless = (q) => clockedQueue(server.admin, { name: q.name, clock: q.clock }).waits;

  async function expectNoTrace(q) {
    expect([await traces(), await inconsistencies(server.admin, q)]).toEqual([[], []]);
    q.clock.now += YEAR;
    await q.drain();
    expect(await leftovers(server.admin, q)).toEqual([]);
  }

  /** Takes one wait through all that stores a user's text, and leaves it ready. */
  async function live(q, signalOptions) {
    const { id } = await q.park({ ...CUSTOMER, on: [at("card"), at("link")], need: "all", unless: [at("veto")] });
    await q.waits.reschedule(id, { timeoutMs: HOUR }, NOTE);
    await q.signal({ ...at("card"), ...SAID, ...signalOptions });
    await q.signal({ ...at("link"), ...SAID, waitId: id });
    await q.drain(decline, { maxAttempts: 1 });
    await q.waits.retry(id, NOTE);
    await q.drain((_wait, { defer }) => defer({ ...at("parcel"), unless: [at("veto")], timeoutMs: HOUR }));
    await q.signal({ ...at("parcel"), ...SAID, ...signalOptions });
    await q.signal({ ...at("veto"), ...SAID, ...signalOptions });
    expect((await traces()).map((text) => text.slice(0, 2))).toEqual(expect.arrayContaining(["w:", "b:", "d:"]));
    return id;
  }

  const ENDS = {
    ready: () => {},
    done: (q) => q.drain(() => "zelda paid"),
    dead: (q) => q.drain(decline, { maxAttempts: 1 }),
    cancelled: (q, id) => q.waits.cancel(id, NOTE),
  };
  const FILTERS = { id: (id) => ({ id }), session: () => SESSION, address: () => at("parcel") };

  test.each(Object.keys(ENDS).flatMap((end) => Object.keys(FILTERS).map((filter) => [end, filter])))(
    "nothing is left of a %s wait that is erased by %s",
    async (end, filter) => {
      const q = open();
      const id = await live(q);
      await ENDS[end](q, id);
      expect(await keyless(q).erase(FILTERS[filter](id))).toEqual({ erased: 1 });
      await expectNoTrace(q);
    },
  );

  test.each(["done", "cancelled"])("nothing is left of a wait that is erased for being %s", async (status) => {
    const q = open();
    await ENDS[status](q, await live(q, { retainMs: 0 }));
    expect(await keyless(q).erase({ status })).toEqual({ erased: 1 });
    await expectNoTrace(q);
  });

  test.each([
    ["returns", () => "zelda paid", "done"],
    ["returns what cannot be stored", () => ({ toJSON: () => JSON.parse("zelda") }), "done"],
    ["throws", decline, "cancelled"],
    ["defers", (_wait, { defer }) => defer({ ...at("refund"), timeoutMs: HOUR }), "cancelled"],
  ])("of a running wait whose handler then %s, only the status is stored", async (_name, end, status) => {
    const q = open();
    const id = await live(q);
    const run = await heldRun(q);
    await keyless(q).erase(SESSION);
    expect(await traces()).toEqual([]);
    await q.waits.cancel(id, { interrupt: true, ...NOTE });
    await run.finish(end);
    expect(await q.waits.get(id)).toMatchObject({ status, erased: true });
    await expectNoTrace(q);
  });

  test.each([
    ["address", at("card")],
    ["session", SESSION],
  ])("erasing by %s takes a signal that has expired, though no worker has swept it", async (_name, filter) => {
    const q = open();
    await q.waits.cancel((await q.park({ ...CUSTOMER, ...at("card") })).id);
    await q.signal({ ...at("card"), ...SAID, retainMs: 10 });
    q.clock.now += 10;
    await q.waits.erase(filter);
    await expectNoTrace(q);
  });

  test("a signal that came too late for the wait is taken too", async () => {
    const q = open();
    await q.park({ ...CUSTOMER, ...at("card") });
    q.clock.now += HOUR;
    await q.signal({ ...at("card"), ...SAID });
    await q.waits.erase(SESSION);
    await expectNoTrace(q);
  });
});

test("erase works in a full Redis, and makes room for parks", async () => {
  const q = clockedQueue(server.admin, { quotaPerSession: 200 });
  await parkMany(q, 150, () => ({ meta: "zelda".repeat(8000) }));
  await q.signal();
  await q.drain(undefined, { concurrency: 64 });
  await q.park({ ...CUSTOMER, ...at("card") });
  const used = Number(/used_memory:(\d+)/.exec(await server.admin.info("memory"))[1]);
  onTestFinished(() => server.admin.configSet("maxmemory", "0"));
  await server.admin.configSet("maxmemory", `${used - 3_000_000}`);
  const park = () => q.park({ envelope: ofSession("next") });
  await expect(park()).rejects.toThrow("OOM");
  expect(await q.waits.erase(SESSION)).toEqual({ erased: 1 });
  expect(await q.waits.erase({ status: "done" })).toEqual({ erased: 150 });
  expect([await traces(), await park()]).toMatchObject([[], { parked: true }]);
});
