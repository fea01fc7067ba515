// The steps of a history in which a worker runs.
import { expect } from "vitest";
import { HOUR, gate } from "../../support/queue.mjs";
import { seeded } from "../../support/random.mjs";
import { choices } from "./choices.mjs";
import { waitView } from "./views.mjs";

const WORK = { leaseMs: 30_000, backoffMs: 0, pollMs: HOUR };

const inOrder = (runs) =>
  runs.toSorted((a, b) => a.id.localeCompare(b.id) || a.cycle - b.cycle || a.attempt - b.attempt);

const act = ({ error, defer, result }, context) =>
  error ? Promise.reject(new Error(error)) : defer ? context.defer(defer) : result;

export function workers({ waits, model, clock, random, choose, profile, open, met }) {
  const stalled = [];
  const someWork = () => ({ ...WORK, maxAttempts: 1 + random.below(3) });

  /** Has a worker do all its upkeep, and claim nothing. */
  async function sweep() {
    const hasPaused = await waits.pause();
    expect(await waits.drain(() => {}, { ...WORK, onTimeout() {} })).toEqual({ handled: 0, failed: 0 });
    if (hasPaused) await waits.unpause();
    model.upkeep();
  }

  async function thaw() {
    if (stalled.length === 0) return;
    const [[{ holder, ended, wait }], ending] = [stalled.splice(random.below(stalled.length), 1), choose.ending()];
    if (wait.holder !== holder || wait.status !== "running") met.add("stale outcome");
    holder.open(ending);
    await ended;
    model.finish(wait, holder, ending);
    // The worker's last exchange did upkeep only if the clock had not moved far.
    await sweep();
  }

  async function drain() {
    const [seen, expected, salt] = [[], [], random.below(1000)];
    // Runs come in any order, so what one does depends only on which run it is.
    const endingOf = ({ id, cycle, attempt }) =>
      choices(seeded(parseInt(id.slice(0, 7), 16) + salt * 997 + cycle * 31 + attempt), clock, profile.isWide).ending();
    const runner = (by) => (wait, context) => (seen.push({ ...wait, by }), act(endingOf(wait), context));
    const work = {
      ...someWork(),
      concurrency: random.pick([2, 64]),
      onTimeout: runner("onTimeout"),
      onVeto: random.pick([undefined, runner("onVeto")]),
    };
    const counts = await waits.drain(runner("handler"), work);

    for (let wait; model.upkeep(), ([wait] = model.claimable()), wait;) {
      const by = model.claim(wait, "drain", work);
      met.add(by ?? "veto with no onVeto");
      if (!by) continue;
      expected.push({ ...waitView(wait), by });
      model.finish(wait, "drain", endingOf(wait));
    }
    expect(inOrder(seen), "the runs of a drain").toEqual(inOrder(expected));
    expect(counts).toEqual({ handled: seen.length, failed: seen.filter((run) => endingOf(run).error).length });
  }

  /** A worker claims one wait. Then neither its handler nor its connection moves until `thaw`. */
  async function stall() {
    // One exchange only finds the lost leases, and with a small budget it does only a part of the other upkeep.
    if (profile.isThrifty || model.lapsed().length > 0) await sweep();
    const [began, holder, stop] = [gate(), gate(), new AbortController()];
    let frozen;
    async function handler(wait, context) {
      frozen = holder.opened;
      stop.abort();
      began.open(wait);
      return act(await holder.opened, context);
    }
    const work = { ...someWork(), concurrency: 1, onTimeout: handler, onVeto: handler, abortSignal: stop.signal };
    const ended = open(async (_, send) => (await frozen, send())).drain(handler, work);
    const seen = await Promise.race([began.opened, ended.then(() => undefined)]);
    model.upkeep();
    if (!seen) return expect(model.claimable(), "what a worker left unclaimed").toEqual([]);

    const wait = model.claimable().find(({ id }) => id === seen.id);
    stalled.push({ holder, ended, wait });
    if (wait) model.claim(wait, holder, work);
    expect(seen, "the run that stalls").toEqual(wait && waitView(wait));
  }

  return {
    steps: { drain, stall, thaw, sweep },
    hasStalled: () => stalled.length > 0,
    /** Ends the workers of a history that has failed. */
    abandon: () => Promise.allSettled(stalled.map(({ holder, ended }) => (holder.open({}), ended))),
  };
}
