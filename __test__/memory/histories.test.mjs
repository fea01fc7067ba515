// Whatever the package sends in a random history runs on the store and on Redis, at the same time by their clocks.
// Nothing here knows what the scripts take, give or store.
import { parkDeferredIntent, resumeDeferredIntent } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { withClock } from "../../scripts/rewritten-scripts.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { clockedStore } from "../support/memory.mjs";
import { HOUR, NONE, START, all, gate, queue } from "../support/queue.mjs";
import { seeded } from "../support/random.mjs";
import { scaled } from "../support/scale.mjs";
import { dump, parsed } from "./dump.mjs";
import { useOwnServer } from "./own-server.mjs";

const server = useOwnServer();

const TAKE_EXPIRIES = `local lives = {}
for at, key in ipairs(KEYS) do lives[at] = redis.call('PTTL', key); redis.call('PERSIST', key) end
return lives`;

/** A client that sends each command to both, one at a time, and gives the store's reply. */
function twins(client, clock) {
  const [store, timed, expiries, log] = [clockedStore(clock), withClock(client, clock), new Map(), []];
  let last = Promise.resolve();
  const inTurn = (act) => (last = last.then(act, act));
  const settle = (reply) =>
    reply.then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
  const comparable = ({ value, error }) => (error ? { error: error.message.split(" ")[0] } : parsed(value));

  // Redis expires keys by the real time, so their expiry is taken from it and carried out by the test's clock.
  async function expireKeys() {
    for (const [key, at] of expiries) if (at <= clock.now && expiries.delete(key)) await client.del(key);
  }

  async function send(redis, method, args, keys) {
    await expireKeys();
    const [theirs, lives] = await Promise.all([settle(redis[method](...args)), client.eval(TAKE_EXPIRIES, { keys })]);
    if (theirs.error?.message.startsWith("NOSCRIPT")) throw theirs.error;
    for (const [at, ms] of lives.entries()) {
      if (ms > 0) expiries.set(keys[at], clock.now + Math.ceil(ms / 1000) * 1000);
    }
    const ours = await settle(store[method](...args));
    log.push({ sent: [method, ...args], ours: comparable(ours), theirs: comparable(theirs) });
    if (ours.error) throw ours.error;
    return ours.value;
  }

  const script = (method, redis) => (text, options) => inTurn(() => send(redis, method, [text, options], options.keys));
  const plain = (method) => [method, (...args) => inTurn(() => send(client, method, args, [args[0]]))];
  return {
    forWaits: { eval: script("eval", timed), evalSha: script("evalSha", timed) },
    // The drop-in's scripts take no clock.
    forDropIn: {
      ...Object.fromEntries(["get", "set", "del", "incr", "decr", "expire"].map(plain)),
      eval: script("eval", client),
      evalSha: script("evalSha", client),
    },
    tick: (ms) => inTurn(() => (clock.now += ms)),
    expectSameReplies() {
      for (const { sent, ours, theirs } of log.splice(0)) expect(ours, JSON.stringify(sent)).toEqual(theirs);
    },
    expectSameData: () =>
      inTurn(() => expireKeys().then(async () => expect(await dump(store)).toEqual(await dump(client)))),
  };
}

const VALUES = [undefined, null, 0.1 + 0.2, [], {}, { b: 1, a: [{}] }, 'é "/\\ \0\n 😀 \ud800'];
const ERRORS = ["no", 'a "b" / é\n😀', "{}"];

async function play(seed, met) {
  const { pick, below, chance } = seeded(seed);
  const both = twins(server.client, { now: START + below(1000) });
  const sealKeys = chance(0.3) ? ["k".repeat(32)] : undefined;
  const options = { quotaPerSession: 2 + below(4), maxCycles: 1 + below(3), retentionMs: pick([3000, 70_000]) };
  const { waits } = queue(both.forWaits, { ...options, sealKeys });
  const work = { maxAttempts: 1 + below(3), backoffMs: pick([0, 1000]), pollMs: HOUR };
  const [ids, stalled, thaw] = [["0".repeat(32)], [], gate()];
  const envelope = () => envelopeFor({ actor: { sessionId: pick("aab") }, nonce: `${below(12)}` });
  const address = () => ({ signal: "paid", correlationId: pick(["x", "x", "y", "é /"]) });
  const expiry = () => ({ timeoutMs: pick([1000, 40_000, HOUR, 80_000 * HOUR]) });
  const [x, y, veto] = ["x", "y", "é /"].map((correlationId) => ({ signal: "paid", correlationId }));
  const condition = () => ({ on: [x, y], need: pick(["any", "all"]), unless: [veto] });
  const listen = () => ({ ...pick([address, condition])(), ...expiry() });
  const note = () => ({ by: pick([undefined, ...ERRORS]) });
  const dropIn = { redis: both.forDropIn, rk: String, signal: "go", atomic: true };
  const endings = [() => pick(VALUES), (defer) => defer(listen()), () => Promise.reject(new Error(pick(ERRORS)))];

  const filters = [
    address,
    () => ({ sessionId: "a" }),
    () => ({ status: pick(Object.keys(NONE)) }),
    () => ({ correlationId: "x" }),
    () => ({ key: envelope().nonce }),
  ];

  const end = (_, { defer }) => pick(endings)(defer);
  const steps = {
    async park() {
      const conflict = (error) => (expect(error.code).toBe("ERR_KEY_CONFLICT"), met.add(error.code), error);
      const { id } = await waits.park({ envelope: envelope(), ...listen(), meta: pick(VALUES) }).catch(conflict);
      if (id) ids.push(id);
    },
    signal: () => waits.signal({ ...address(), data: pick(VALUES), retainMs: pick([undefined, 0, 1000]) }),
    signalOne: () => waits.signal({ ...address(), ...note(), data: pick(VALUES), waitId: pick(ids) }),
    tick: () => both.tick(pick([1, 999, 1000, 2000, 30_000, 60_000])),
    get: () => waits.get(pick(ids)),
    history: () => waits.history(pick(ids)),
    cancel: () => waits.cancel(pick(ids), { ...note(), interrupt: chance(0.5) }),
    reschedule: () => waits.reschedule(pick(ids), expiry(), note()),
    erase: () => waits.erase(pick([{ id: pick(ids) }, { status: "done" }, address()]), note()),
    retry: () => waits.retry(pick(ids)),
    stats: () => waits.stats(),
    list: () => all(waits.list({ ...pick(filters)(), brief: chance(0.3) })),
    drain: () => waits.drain(end, { ...work, onTimeout: end }),
    async stall() {
      const [began, stop] = [gate(), new AbortController()];
      const handler = () => (stop.abort(), began.open(), thaw.opened);
      stalled.push(waits.drain(handler, { ...work, onTimeout: handler, abortSignal: stop.signal }));
      await Promise.race([began.opened, stalled.at(-1)]);
    },
    async parkAndResume() {
      const parked = envelope();
      await parkDeferredIntent({ ...dropIn, envelope: parked, ttlSeconds: 3600 });
      const resume = () => resumeDeferredIntent({ ...dropIn, sessionId: parked.actor.sessionId });
      for (const { reason } of await Promise.all([resume(), resume()])) met.add(reason);
    },
  };

  const often = ["park", "park", "signal", "tick", "stall", "drain"];
  const choices = [...Object.keys(steps), ...often, ...often];
  for (let count = 1; count <= 60; count++) {
    await steps[pick(choices)]().finally(both.expectSameReplies);
    if (count % 5 > 0) continue;
    for (const { status, cause, error } of await all(waits.list())) met.add(status).add(cause).add(error);
    await both.expectSameData();
  }
  thaw.open("late");
  await Promise.all(stalled);
  both.expectSameReplies();
  await both.expectSameData();
}

test("random histories get the same replies, and leave the same data", async () => {
  const met = new Set();
  for (let seed = 0; seed < scaled(25, 2000); seed++) {
    await server.client.flushAll();
    await play(seed, met).catch((error) => {
      throw Object.assign(error, { message: `seed ${seed}: ${error.message}` });
    });
  }
  const rare = ["signal", "timeout", "lease_lost", "ERR_KEY_CONFLICT", "duplicate_resume_suppressed"];
  expect([...met]).toEqual(expect.arrayContaining([...Object.keys(NONE), ...rare]));
});
