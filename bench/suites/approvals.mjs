// An approval's whole life beside a plain wait's, and an inbox in a small queue and a large one.
import { KB, makeEnvelopes, withNewKey } from "../intents.mjs";
import { HOUR, approvalQueue, fill, ourQueue } from "../queues.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, atMost, formatRatios, formatTime } from "../table.mjs";
import { inFlight, interleave, median, pairedRatios, timeEach } from "../timing.mjs";

export const title = "Approvals, 1 KB, node-redis";

/** @param {number} width @returns {import("../table.mjs").Row} */
const life = (width) => ({
  name: `Two of three with seven notices, beside a plain wait, ${width} in flight`,
  target: atLeast(0.25, "x"),
  measure: () =>
    withRedis(async (redis) => {
      const [queues, envelopes] = [
        [approvalQueue({ redis }), ourQueue({ redis })],
        makeEnvelopes(width > 1 ? 500 : 50, KB),
      ];
      const workers = queues.map((queue) => queue.work());
      const [approved, plain] = queues.map((queue) => () => queue.lives(envelopes, width));
      const costs = await interleave({ approved, plain }, 8);
      await Promise.all(workers.map((worker) => worker.close()));
      const ratios = pairedRatios(costs.plain, costs.approved);
      return {
        figure: median(ratios),
        cells: { Ours: `${Math.round(1000 / median(costs.approved))} a second`, Ratio: formatRatios(ratios) },
      };
    }),
});

/** @param {import("../server.mjs").Client} redis @param {number} others */
async function inboxAmong(redis, others) {
  const [queue, envelopes] = [ourQueue({ redis }), makeEnvelopes(1000, KB)];
  await fill(queue, envelopes, others);
  await inFlight(envelopes.slice(0, 50).map(withNewKey), 50, (envelope) =>
    queue.waits.park({ envelope, approval: { people: ["ana"] }, timeoutMs: HOUR }),
  );
  return () =>
    timeEach(20, async () => {
      for (let count = 0; count < 20; count++) {
        if ((await queue.waits.page({ approver: "ana", limit: 25 })).waits.length < 25) throw new Error("A short page");
      }
    });
}

/** @type {import("../table.mjs").Row[]} */
export const rows = [
  life(1),
  life(64),
  {
    name: "A page of an inbox among 100,000 other waits, beside 1,000",
    target: atMost(1.2, "x"),
    measure: () =>
      withRedis(async (redis) => {
        const costs = await interleave(
          { large: await inboxAmong(redis, 100_000), small: await inboxAmong(redis, 1000) },
          10,
        );
        const ratios = pairedRatios(costs.large, costs.small);
        return {
          figure: median(ratios),
          cells: { Ours: formatTime(median(costs.large)), Ratio: formatRatios(ratios) },
        };
      }),
  },
];
