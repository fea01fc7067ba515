// Plays one seeded history on real Redis, whose clock it moves, and compares it with the model after every step.
import { expect } from "vitest";
import { withClock, withRewrittenScripts } from "../../../scripts/rewritten-scripts.mjs";
import { intercepted } from "../../support/clients.mjs";
import { inconsistencies, leftovers } from "../../support/consistency.mjs";
import { HOUR, START, queue } from "../../support/queue.mjs";
import { seeded } from "../../support/random.mjs";
import { calls } from "./calls.mjs";
import { choices } from "./choices.mjs";
import { reads } from "./reads.mjs";
import { SteeredModel } from "./steering.mjs";
import { workers } from "./workers.mjs";

const STEPS = 40;

const weighted = (weights) => Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));

/** Fails if the script has no such text, so that a change to the Lua cannot quietly undo a rewrite. */
export function replaced(source, text, replacement) {
  const result = source.replace(text, replacement);
  if (result === source) throw new Error(`The script has no ${text}`);
  return result;
}

/**
 * Batches of two give small histories long fan-outs. With a small budget, a script leaves most work for the next. Unless
 * it is tidy, it leaves its chores to workers, as on a queue that has too many.
 */
export function servers(client, rewrite = (source) => source) {
  const adapter = (isThrifty, isTidy) =>
    withRewrittenScripts(client, (source) => {
      source = replaced(rewrite(source), "local limit = math.floor(max(budget, 16))", "local limit = 2");
      source = replaced(source, /local budget = \d+/, `local budget = ${isThrifty ? 6 : 1e6}`);
      return isTidy ? source : replaced(source, /do_chores\(16 [^)]+\)/, "");
    });
  const adapters = [false, true].map((isThrifty) => [false, true].map((isTidy) => adapter(isThrifty, isTidy)));
  return { client, having: ({ isThrifty = false, isTidy = false }) => adapters[+isThrifty][+isTidy] };
}

/** Whether a script's arguments ask only for further batches of fan-outs. */
export const isFanOut = ([, { arguments: args }]) => JSON.parse(args[0]).calls.every(([name]) => name === "fan_out");

function setUp({ client, having }, seed, { isWide, met }) {
  const random = seeded(seed);
  const { pick, below, chance } = random;
  const profile = { isCut: chance(0.7), isDoubled: chance(0.25), isThrifty: chance(0.2), isTidy: chance(0.4), isWide };
  const options = {
    quotaPerSession: 2 + below(5),
    maxCycles: isWide ? 4 : 1 + below(4),
    retentionMs: pick([3000, 70_000]),
  };
  const sealKeys = chance(0.3) ? ["k".repeat(32)] : undefined;

  const clock = { now: START };
  let cuts = 0;
  const faulty = intercepted(having(profile), async (_, send, args) => {
    if (profile.isCut && isFanOut(args)) throw new Error(`Cut off ${++cuts}`);
    return profile.isDoubled ? send().then(send) : send();
  });
  const redis = withClock(faulty, clock);
  const subject = queue(redis, { ...options, sealKeys });
  const model = new SteeredModel(clock, options);
  return {
    subject,
    waits: subject.waits,
    model,
    clock,
    random,
    profile,
    met,
    cuts: () => cuts,
    choose: choices(random, clock, profile.isWide),
    /** The same queue, on a connection whose commands go through `intercept`. */
    open: (intercept) => queue(intercepted(redis, intercept), { ...options, sealKeys, name: subject.name }).waits,
    /** Mostly that of a wait with this status. */
    someId: (status) =>
      ((chance(0.8) && pick(model.having(status))) || pick([...model.waits.values()]))?.id ?? "0".repeat(32),
    isLagging: async () => (await client.zRange(subject.key("chores"), 0, -1)).some((chore) => chore.startsWith("s")),
  };
}

/** `met` collects what the history came across. */
export async function play(redis, seed, { stalls = false, steers = false, isWide = false, met = new Set() } = {}) {
  const history = setUp(redis, seed, { isWide, met });
  const { subject, model, clock, random, profile } = history;
  const [call, worker, read] = [calls(history), workers(history), reads(history)];

  const callNames = weighted({
    park: 8,
    signal: 7,
    signalOne: 2,
    cancel: 1,
    retry: 1,
    signalMany: profile.isWide ? 40 : 0,
    ...(steers && { reschedule: 2, interrupt: stalls ? 2 : 1, pause: 1 }),
  });
  async function inOneTurn(names) {
    // Chores follow each script, and the model does not know which calls share one.
    if (profile.isTidy && names.length > 1 && model.expired().length > 0) await steps.sweep();
    const comparisons = await Promise.all(names.map((name) => call[name](names.length === 1)));
    for (const rest of comparisons.map((compare) => compare())) if (typeof rest === "function") rest();
    for (const wait of profile.isTidy ? model.expired() : []) {
      const fields = await redis.client.hmGet(subject.key("records"), [`w:${wait.id}`, `t:${wait.id}`]);
      if (fields[model.find(wait.id) ? 0 : 1] !== null) continue;
      model.remove(wait);
      met.add("removed by a call");
    }
  }
  const steps = {
    ...worker.steps,
    ...read.steps,
    call: () => inOneTurn([random.pick(callNames)]),
    // One script takes 32 calls, and only the calls of one script keep their order.
    calls() {
      const singles = callNames.filter((name) => name !== "signalMany");
      return inOneTurn(Array.from({ length: 2 + random.below(6) }, () => random.pick(singles)));
    },
    /** Enough waits for a fan-out of several batches, and then signals. */
    crowd: () => inOneTurn(weighted({ park: 5, signal: 1 + random.below(3) })),
    // An erasure may take several scripts, so it has no one place among other calls.
    erase: () => inOneTurn(["erase"]),
    tick: () => (clock.now += random.pick([1, 999, 1000, 1000, 2000, 29_000, 30_000])),
  };
  const stepNames = weighted({
    call: 8,
    calls: 3,
    crowd: 2,
    tick: 4,
    drain: profile.isWide ? 5 : 2,
    list: 2,
    stats: 1,
    ...(stalls && { stall: 3, thaw: 1 }),
    ...(steers && { erase: 2, page: 2 }),
  });

  async function take(name) {
    if (await history.isLagging()) met.add(`${name} during a fan-out`);
    await steps[name]();
    if (!(name in read.steps)) await read.compare();
  }
  const expectConsistent = async () => expect(await inconsistencies(redis.client, subject), "stored").toEqual([]);

  let count = 1;
  try {
    for (; count <= STEPS; count++) {
      await take(count === 1 ? "crowd" : random.pick(stepNames));
      if (count % 10 === 0) await expectConsistent();
    }
    while (worker.hasStalled()) await take("thaw");

    for (const { id } of model.waits.values()) expect(await subject.waits.cancel(id)).toBe(model.cancel(id));
    clock.now += 48 * HOUR;
    await take("sweep");
    expect(await leftovers(redis.client, subject), "left after retention").toEqual([]);
  } catch (error) {
    await worker.abandon();
    throw Object.assign(error, {
      message: `seed ${seed}, step ${count}, ${JSON.stringify(profile)}: ${error.message}`,
    });
  }
}
