import { once } from "node:events";
import { expect, test } from "vitest";
import { inconsistencies } from "../../support/consistency.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { runChaos } from "./waits-run.mjs";

const COUNT = scaled(600, Number(process.env.CHAOS_WAITS ?? 1_000_000));
if (!Number.isInteger(COUNT) || COUNT < 600) throw new RangeError("CHAOS_WAITS must be a whole number, at least 600");
/** The audit of the stored keys holds them all in memory. */
const MOST_AUDITED = 20_000;
/** What a run must have had, for its verdict to mean anything. */
const COVERED = ["format 1", "condition", "vetoed", "lost message", "outcome"].concat(
  ["timed_out", "failed", "lease_lost", "deferred", "rescheduled", "dead", "retried", "cancelled", "erased"].map(
    (event) => `event ${event}`,
  ),
);

/** By the fault that the checker must find, a piece of the script and what replaces it. */
const PLANTED = {
  "stale result": ["wait and wait.status == 'running' and wait.lease == lease", "wait"],
  "veto paid": ["(role == 'u' or signal.mark ~= 'e') and signal", "role ~= 'u' and signal"],
  "vote counted twice": ["and 'duplicate' or '0'\n  end\n  for role", "and '1' or '0'\n  end\n  for role"],
  "history is impossible": ["change(wait, 't', tonumber(wait.deadline))", "change(wait)"],
};

/** Freezes a worker inside a handler until another has finished that wait, then lets its late result land. */
async function overtake(waits, worker) {
  worker.send("freeze");
  const [{ id, run }] = await once(worker, "message");
  const record = expect.poll(() => waits.get(id), { timeout: 20_000, interval: 50 });
  await record.toMatchObject({ status: "done" });
  worker.kill("SIGCONT");
  await record.toMatchObject({ result: run });
}

test(
  "each acknowledged park has one outcome, decided by the right signals, and a history that agrees with the clients",
  { timeout: 120_000 + COUNT * 20 },
  async () => {
    const { admin, examples, ...figures } = await runChaos({ count: COUNT, width: scaled(12, 256) });
    const { faults, tallies, stats } = figures;
    report("Waits", figures);
    expect(faults, examples.join("\n")).toEqual({});
    expect(tallies.park).toBeGreaterThanOrEqual(COUNT);
    expect(stats.done + stats.cancelled).toBe(tallies.park);
    expect(COVERED.filter((name) => !tallies[name])).toEqual([]);
    const endings = await admin.lRange("endings", 0, -1);
    const closed = endings.filter((line) => !line.includes(" dead ")).map((line) => line.slice(0, 32));
    expect([new Set(endings).size, new Set(closed).size]).toEqual([endings.length, tallies.park]);
    expect(closed).toHaveLength(tallies.park);
    if (COUNT > MOST_AUDITED) return;
    expect(await inconsistencies(admin, { key: (suffix) => `waits:{default}:${suffix}` })).toEqual([]);
  },
);

test("the checker finds each fault that is planted in the script", async () => {
  const play = (waits) => ({ overtake: (workers, at) => overtake(waits, workers[at]) });
  const { faults, tallies } = await runChaos({
    count: 300,
    width: 12,
    workerCount: 2,
    planted: Object.values(PLANTED),
    play,
  });
  report("Waits with planted faults", { parks: tallies.park, faults });
  expect(Object.keys(faults)).toEqual(expect.arrayContaining(Object.keys(PLANTED)));
});
