// The test is the payment provider: it sends each webhook up to three times at once, and again until it is answered.
import { expect, test } from "vitest";
import { seeded } from "../../support/random.mjs";
import { isFull, report, scaled } from "../../support/scale.mjs";
import { startFleet } from "./fleet.mjs";
import { byNumber } from "./log.mjs";

async function runChaos(library) {
  const { spawn, disturb, collect } = await startFleet();
  const [random, orphaned] = [seeded(2), new Set()];
  let [tickets, count, isStopped] = [0, 0, false];

  function startWebhook(index) {
    const child = Object.assign(spawn("defer-webhook", index, { library }), { owed: new Map() });
    child.on("message", (ticket) => (child.owed.get(ticket)(true), child.owed.delete(ticket)));
    return child.on("exit", () => child.owed.forEach((settle) => settle(false)));
  }
  const webhooks = [0, 1, 2].map(startWebhook);

  async function request(job) {
    const [child, ticket] = [random.pick(webhooks), tickets++];
    child.send({ ticket, ...job }, () => {});
    if (await new Promise((settle) => child.owed.set(ticket, settle))) return;
    if (job.op === "resume") orphaned.add(job.number);
    await request(job);
  }

  /** It parks its next intent as soon as one delivery of the last has been answered. Four of these share a session. */
  async function converse(sessionId) {
    const deliveries = [];
    while (!isStopped) {
      const number = count++;
      await request({ op: "park", number, sessionId });
      const batch = Array.from({ length: 1 + random.below(3) }, () => request({ op: "resume", number, sessionId }));
      deliveries.push(...batch);
      await Promise.race(batch);
    }
    await Promise.all(deliveries);
  }

  const sessions = Array.from({ length: scaled(8, 64) }, (_, at) =>
    converse(`session-${library === "ours" ? at >> 2 : at}`),
  );
  const disturbances = await disturb(() => count >= scaled(300, 100_000), webhooks, startWebhook);
  isStopped = true;
  await Promise.all(sessions);
  const log = byNumber([...(await collect())].flat());
  const figures = { once: 0, doubled: 0, keptInError: 0, lostInKill: 0, lostOtherwise: 0 };
  for (let number = 0; number < count; number++) {
    const acts = log.get(number)?.filter(({ op }) => op === "act").length;
    const loss = acts === 0 ? "keptInError" : orphaned.has(number) ? "lostInKill" : "lostOtherwise";
    figures[acts > 1 ? "doubled" : acts === 1 ? "once" : loss]++;
  }
  report(`Park and resume, ${library}`, { count, ...figures, disturbances });
  return figures;
}

test("no intent is doubled, and none is lost but with the process that was resuming it", async () => {
  expect(await runChaos("ours")).toMatchObject({ doubled: 0, lostOtherwise: 0 });
});

// Only the long form is sure to catch the baseline in a race.
if (isFull) {
  test("the baseline loses intents under the same faults", async () => {
    expect((await runChaos("baseline")).lostOtherwise).toBeGreaterThan(0);
  });
}
