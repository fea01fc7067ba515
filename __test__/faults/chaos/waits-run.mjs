// One chaos run on a queue of waits: it begins in format 1, is upgraded, is disturbed, drains, and is checked.
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, vi } from "vitest";
import { scaled } from "../../support/scale.mjs";
import { startFleet } from "./fleet.mjs";
import { insist } from "./insist.mjs";
import { checkWaits } from "./waits-checker.mjs";

const STALL_MS = 60_000;

/** The fleet's faults, and those that only a queue can have. */
function faultsFor({ faults, command }, waits, pauses) {
  return {
    ...faults,
    async restart() {
      const began = Date.now();
      await faults.restart();
      // Loading takes longer as the queue grows, and must not take up most of the run.
      await setTimeout(scaled(0, 5) * (Date.now() - began));
    },
    close: (workers) => workers.forEach((worker) => worker.send("close")),
    cutSubscribers: () => command("CLIENT", "KILL", "TYPE", "pubsub"),
    async pause() {
      const { ended } = await insist(waits.pause);
      await setTimeout(200);
      const { began } = await insist(waits.unpause);
      pauses.push({ began: ended + 1, ended: began - 1 });
    },
  };
}

/** Returns once no wait is open, or none has ended for a minute. The checker then names those that are left. */
async function drained(waits) {
  for (let [least, since] = [Infinity, Date.now()]; least > 0 && Date.now() - since < STALL_MS; await setTimeout(100)) {
    const { waiting, ready, running } = (await insist(waits.stats)).answer;
    if (waiting + ready + running < least) [least, since] = [waiting + ready + running, Date.now()];
  }
}

/** `planted` lists replacements in the script's text. `play` gives other faults than the usual ones. */
export async function runChaos({ count, width, workerCount = 3, planted, play }) {
  const fleet = await startFleet();
  const [{ admin, spawn, disturb, collect }, pauses] = [fleet, []];
  const waits = createWaits({ redis: admin });

  // The old release goes on parking while the new processes start, until the first of them upgrades the queue.
  const old = spawn("waits-format1", 2, { count });
  await once(old, "message");
  const startWorker = (index) => spawn("waits-worker", index, { planted });
  const workers = Array.from({ length: workerCount }, (_, index) => startWorker(index));
  const producers = [0, 1, 2].map((index) => spawn("waits-producer", index, { planted, count, width }));
  let sated = 0;
  for (const child of producers) child.on("message", (message) => (sated += message === "enough"));
  await Promise.all([...workers, ...producers].map((child) => once(child, "message")));

  let reader = spawn("waits-reader", 0);
  async function killReader() {
    reader.kill("SIGKILL");
    await once(reader, "exit");
    reader = spawn("waits-reader", 0);
  }
  const played = play?.(waits) ?? { ...faultsFor(fleet, waits, pauses), killReader };
  const disturbances = await disturb(() => sated === 3, workers, startWorker, played);
  await vi.waitUntil(() => old.exitCode === 0, STALL_MS);
  for (const child of producers) child.send("stop", () => {});
  await vi.waitUntil(() => producers.every(({ exitCode }) => exitCode !== null), 5 * STALL_MS);
  expect(producers.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
  await drained(waits);
  const hasCaughtUp = async () => (await waits.feed({ cursor: await admin.get("cursor") })).waits.length === 0;
  await vi.waitUntil(hasCaughtUp, STALL_MS);
  const verdict = await checkWaits(waits, await collect(), pauses);
  return { ...verdict, disturbances, stats: await waits.stats(), admin };
}
