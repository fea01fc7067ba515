// Seeded histories on real Redis, whose clock the test moves, compared with the model after every step.
import { expect, test } from "vitest";
import { inFlight } from "../../../bench/timing.mjs";
import { withRewrittenScripts } from "../../../scripts/rewritten-scripts.mjs";
import { intercepted } from "../../support/clients.mjs";
import { inconsistencies } from "../../support/consistency.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, NONE, all, clockedQueue, gate } from "../../support/queue.mjs";
import { seeded } from "../../support/random.mjs";
import { useClient } from "../../support/redis.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { Model } from "./model.mjs";

const client = useClient();
const ENVELOPES = [..."aaabbc"].map((sessionId, at) => envelopeFor({ actor: { sessionId }, nonce: `${at}` }));
const inOrder = (waits) =>
  waits.toSorted((a, b) => a.id.localeCompare(b.id) || a.cycle - b.cycle || a.attempt - b.attempt);

// Batches of two give small histories unfinished fan-outs.
const batching = withRewrittenScripts(client, (source) => source.replace(/FAN_OUT_BATCH = \d+/, "FAN_OUT_BATCH = 2"));
const doubling = intercepted(batching, (_, send) => send().then(send));

const someAddress = ({ pick }) => ({ signal: "paid", correlationId: pick(["x", "x", "y", "z"]) });
const someListen = (random) => ({ ...someAddress(random), timeoutMs: random.pick([1000, 2000, 40_000, HOUR]) });

/** What the handler does, which depends only on the run. */
function conduct({ id, cycle, attempt }) {
  const random = seeded(parseInt(id.slice(0, 7), 16) + cycle * 31 + attempt);
  return random.pick([{ error: "no" }, { error: "no" }, { defer: someListen(random) }, { result: [cycle, attempt] }]);
}

async function play(seed, met) {
  const random = seeded(seed);
  const { pick, below } = random;
  const options = { quotaPerSession: 2 + below(4), maxCycles: 1 + below(3), retentionMs: pick([3000, 70_000]) };
  const work = { maxAttempts: 1 + below(3), leaseMs: 30_000, backoffMs: 0, concurrency: 64, pollMs: HOUR };
  const isDoubled = random.chance(0.3);
  const subject = clockedQueue(isDoubled ? doubling : batching, options);
  const { waits, clock } = subject;
  const model = new Model(clock, { ...options, ...work });
  const someId = () => pick([...model.waits.values()])?.id ?? "0";
  const stalled = [];

  const steps = {
    async park() {
      const args = { envelope: pick(ENVELOPES), ...someListen(random) };
      const result = await waits.park(args);
      const expected = model.park(args, result.id);
      expect(result).toEqual(isDoubled && result.duplicate ? { ...expected, duplicate: true } : expected);
    },
    async signal() {
      const args = { ...someAddress(random), data: below(1000), retainMs: pick([undefined, 0, 0, 1000]) };
      expect(await waits.signal(args)).toEqual(model.signal(args));
    },
    tick: () => (clock.now += pick([1, 999, 1000, 1000, 2000, 29_000, 30_000])),
    cancel: async (id = someId()) => expect(await waits.cancel(id)).toBe(model.cancel(id)),
    retry: async (id = someId()) => expect(await waits.retry(id)).toBe(model.retry(id)),
    async drain() {
      const seen = await subject.drain((wait, { defer }) => {
        const ending = conduct(wait);
        return ending.error ? Promise.reject(new Error(ending.error)) : (ending.result ?? defer(ending.defer));
      }, work);
      const expected = [];
      model.upkeep();
      for (let wait; ([wait] = model.having("ready")).length > 0;) {
        model.claim(wait, "drain");
        expected.push(Model.view(wait));
        model.finish(wait, "drain", conduct(wait));
      }
      expect(inOrder(seen)).toEqual(inOrder(expected));
    },
    /** A worker claims once, and its handlers hang until `thaw`. */
    async stall() {
      const [began, thaw, stop, ids] = [gate(), gate(), new AbortController(), []];
      const handler = ({ id }) => (ids.push(id), stop.abort(), began.open(), thaw.opened);
      const ended = waits.drain(handler, { ...work, abortSignal: stop.signal });
      await Promise.race([began.opened, ended]);
      model.upkeep();
      const ready = model.having("ready");
      // Waits that lost a lease may be kept apart.
      const held = ready.filter(({ id }) => ids.includes(id));
      expect([held.length, held.length > 0]).toEqual([ids.length, ready.length > 0]);
      for (const wait of held) model.claim(wait, thaw);
      if (held.length > 0) stalled.push({ thaw, ended, held });
    },
    async thaw() {
      if (stalled.length === 0) return;
      const [{ thaw, ended, held }] = stalled.splice(below(stalled.length), 1);
      const result = below(1000);
      thaw.open(result);
      await ended;
      for (const wait of held) {
        if (wait.holder !== thaw) met.add("stale outcome");
        model.finish(wait, thaw, { result });
      }
      model.upkeep();
    },
    async list() {
      const filter = { sessionId: pick([undefined, "a"]), status: pick([undefined, ...Object.keys(NONE)]) };
      const address = pick([{}, someAddress(random)]);
      const matches = ({ envelope, status, correlationId }) =>
        (filter.sessionId ?? envelope.actor.sessionId) === envelope.actor.sessionId &&
        (filter.status ?? status) === status &&
        (address.correlationId ?? correlationId) === correlationId;
      const expected = [...model.waits.values()].filter(matches).map(Model.view);
      expect(inOrder(await all(waits.list({ ...filter, ...address })))).toEqual(inOrder(expected));
      const counts = Object.keys(NONE).map((status) => [status, model.having(status).length]);
      expect(await waits.stats()).toEqual(Object.fromEntries(counts));
    },
  };

  const choices = [...Object.keys(steps), "park", "park", "park", "signal", "tick"];
  for (let count = 0; count < 40 || stalled.length > 0; count++) {
    await steps[count < 40 ? pick(choices) : "thaw"]();
    const stored = await all(waits.list());
    expect(stored).toEqual(inOrder([...model.waits.values()].map(Model.view)));
    for (const { status, cause, error } of stored) met.add(status).add(cause).add(error);
  }
  expect(await inconsistencies(client, subject)).toEqual([]);
}

test("random histories of waits end as the model says", async () => {
  const [seeds, met] = [Array.from({ length: scaled(200, 10_000) }, (_, seed) => seed), new Set()];
  await inFlight(seeds, 8, (seed) =>
    play(seed, met).catch((error) =>
      Promise.reject(Object.assign(error, { message: `seed ${seed}: ${error.message}` })),
    ),
  );
  const rare = ["signal", "timeout", "lease_lost", "cycle_cap_exceeded", "stale outcome"];
  expect([...met]).toEqual(expect.arrayContaining([...Object.keys(NONE), ...rare]));
  report("Histories", { agreed: seeds.length });
});
