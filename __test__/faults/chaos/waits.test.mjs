import { once } from "node:events";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, test } from "vitest";
import { inconsistencies } from "../../support/consistency.mjs";
import { all } from "../../support/queue.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { startFleet } from "./fleet.mjs";
import { checkWaits } from "./waits-checker.mjs";

async function runChaos({ count, width, isUnfenced, faults }) {
  const { admin, spawn, disturb, collect } = await startFleet();
  const startWorker = (index) => spawn("waits-worker", index, { isUnfenced });
  const producers = [0, 1, 2].map((index) => spawn("waits-producer", index, { count, width, producers: 3 }));
  const produced = Promise.all(producers.map((child) => once(child, "message")));
  const disturbances = await disturb(produced, [0, 1, 2].map(startWorker), startWorker, faults);

  const waits = createWaits({ redis: admin });
  await expect
    .poll(waits.stats, { timeout: 100_000, interval: 100 })
    .toMatchObject({ waiting: 0, ready: 0, running: 0 });
  const verdict = checkWaits(await collect(), await all(waits.list()));
  const broken = await inconsistencies(admin, { key: (suffix) => `waits:{default}:${suffix}` });
  return { ...verdict, broken, disturbances, stats: await waits.stats() };
}

test("each acknowledged park has one outcome, with the right cause and data", async () => {
  const count = scaled(1800, 100_002);
  const figures = await runChaos({ count, width: scaled(3, 48) });
  report("Waits", figures);
  expect([figures.parks, figures.faults, figures.broken]).toEqual([count, {}, []]);
});

test("the checker finds stale results once the fence is taken out of the script", async () => {
  const { faults } = await runChaos({ count: 1800, width: 3, isUnfenced: true, faults: ["freeze"] });
  report("Waits without fencing", { stale: faults["stale result"]?.length });
  expect(faults).toHaveProperty("stale result");
});
