// After `erase`, every key and value of a server is searched for the customer's text.
import { readFileSync } from "node:fs";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { inconsistencies, leftovers } from "../../support/consistency.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, all, clockedQueue } from "../../support/queue.mjs";
import { useServer } from "../../support/servers.mjs";
import { restore } from "../../support/stored-queue.mjs";
import { heldRun, ofSession, parkMany } from "./scenes.mjs";

const FORMAT_1 = JSON.parse(readFileSync(new URL("../../vectors/format1.json", import.meta.url), "utf8"));
const YEAR = 365 * 24 * HOUR;

const server = useServer();
beforeEach(() => server.admin.flushAll());

/** Every key's name, and every field, value and member, that matches. */
async function traces(pattern = /zelda/) {
  const { admin } = server;
  const readers = {
    string: async (key) => [await admin.get(key)],
    hash: async (key) => Object.entries(await admin.hGetAll(key)).map((entry) => entry.join(" ")),
    zset: (key) => admin.zRange(key, 0, -1),
  };
  const read = async (key) => [key, ...(await readers[await admin.type(key)](key))];
  return (await Promise.all((await admin.keys("*")).map(read))).flat().filter((text) => pattern.test(text));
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
    expect((await traces()).length).toBeGreaterThan(10);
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

describe.each(FORMAT_1)("on a $name queue of format 1, without keys", (fixture) => {
  const released = Object.values(fixture.waits);
  async function open() {
    await restore(server.admin, fixture.name, fixture.stored);
    return clockedQueue(server.admin, { name: fixture.name, clock: { now: fixture.now } });
  }

  test("erasing the session leaves only the signals on other addresses", async () => {
    const q = await open();
    const written = /café|label|paid|approved|"for"|"round":\d\}|to all|declined/;
    expect((await traces(written)).length).toBeGreaterThan(released.length);
    expect(await q.waits.erase({ sessionId: "s" })).toEqual({ erased: released.length });
    // Format 1 did not record what a wait heard before its last defer, so only its address finds that signal.
    const others = ["deferred", "expired", "remembered veto", "remembered"];
    expect((await traces(written)).map((text) => /"for":"(.*)"/.exec(text)?.[1]).sort()).toEqual(others.toSorted());
    expect(await q.waits.stats()).toMatchObject({ done: 3, running: 1, cancelled: released.length - 4 });
    const worker = clockedQueue(server.admin, { name: q.name, clock: q.clock, sealKeys: fixture.sealKeys });
    // The running wait's retention begins when its lease is found lost.
    for (let years = 0; years < 2; years++) {
      q.clock.now += YEAR;
      expect(await worker.drain()).toEqual([]);
    }
    expect(await leftovers(server.admin, q)).toEqual([]);
  });

  test.each(["tick", "crowd"])("erasing the address %s takes its waits of every round, and no other", async (name) => {
    const q = await open();
    const isOnIt = ({ correlationId }) => correlationId === name;
    const others = (await all(q.waits.list())).filter((wait) => !isOnIt(wait));
    expect(await q.waits.erase({ signal: "paid", correlationId: name })).toEqual({
      erased: released.filter(isOnIt).length,
    });
    expect(await traces(name === "tick" ? /tick|\{"round":\d\}$/ : /crowd|to all/)).toEqual([]);
    expect((await all(q.waits.list())).filter(({ erased }) => !erased)).toEqual(others);
  });

  test.each(["expired", "remembered veto"])("erasing the address %s takes its unheard signal", async (name) => {
    const q = await open();
    expect(await traces(new RegExp(name + '"}'))).toHaveLength(1);
    await q.waits.erase({ signal: "paid", correlationId: name });
    expect(await traces(new RegExp(name + '"}'))).toEqual([]);
  });

  test("its ended waits count as ended before the upgrade", async () => {
    const q = await open();
    await q.waits.pause();
    q.clock.now += HOUR;
    const eraseBefore = (ms) => q.waits.erase({ status: "done", endedBefore: new Date(ms) });
    expect([await eraseBefore(fixture.now - 1), await eraseBefore(fixture.now)]).toEqual([
      { erased: 0 },
      { erased: 3 },
    ]);
  });
});
