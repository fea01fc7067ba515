import { once } from "node:events";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, test } from "vitest";
import { inconsistencies } from "../../support/consistency.mjs";
import { all } from "../../support/queue.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { startFleet } from "./fleet.mjs";
import { checkWaits } from "./waits-checker.mjs";

/** Freezes a worker inside a handler until another has finished that wait, then lets its late result land. */
async function overtake(waits, worker) {
  worker.send("freeze");
  const [{ id, run }] = await once(worker, "message");
  const record = expect.poll(() => waits.get(id), { timeout: 20_000 });
  await record.toMatchObject({ status: "done" });
  worker.kill("SIGCONT");
  await record.toMatchObject({ result: run });
}

async function runChaos({ count, width, isUnfenced }) {
  const { admin, spawn, disturb, collect } = await startFleet();
  const waits = createWaits({ redis: admin });
  const played = isUnfenced ? { overtake: (workers, at) => overtake(waits, workers[at]) } : undefined;
  const startWorker = (index) => spawn("waits-worker", index, { isUnfenced });
  const workers = [0, 1, 2].map(startWorker);
  const producers = [0, 1, 2].map((index) => spawn("waits-producer", index, { share: Math.ceil(count / 3), width }));
  let sated = 0;
  for (const child of producers) child.on("message", (message) => (sated += message === "enough"));
  await Promise.all([...workers, ...producers].map((child) => once(child, "message")));
  const disturbances = await disturb(() => sated === 3, workers, startWorker, played);
  await Promise.all(producers.map((child) => (child.send("stop"), once(child, "exit"))));

  await expect
    .poll(waits.stats, { timeout: 100_000, interval: 100 })
    .toMatchObject({ waiting: 0, ready: 0, running: 0 });
  const verdict = checkWaits(await collect(), await all(waits.list()));
  const broken = await inconsistencies(admin, { key: (suffix) => `waits:{default}:${suffix}` });
  return { ...verdict, broken, disturbances, stats: await waits.stats() };
}

test("each acknowledged park has one outcome, with the right cause and data", async () => {
  const count = scaled(600, 100_000);
  const figures = await runChaos({ count, width: scaled(3, 48) });
  report("Waits", figures);
  expect([figures.parks >= count, figures.faults, figures.broken]).toEqual([true, {}, []]);
});

test("the checker finds stale results once the fence is taken out of the script", async () => {
  const { faults, parks, disturbances } = await runChaos({ count: 600, width: 3, isUnfenced: true });
  report("Waits without fencing", { parks, disturbances, stale: faults["stale result"]?.length });
  expect(faults).toHaveProperty("stale result");
});
