// Waits on the in-memory store: beside a Redis on loopback, and over a long run.
import { createMemoryRedis } from "@adjudicate/runtime";
import { KB, makeEnvelopes } from "../intents.mjs";
import { ourQueue } from "../queues.mjs";
import { residentGrowth } from "../resident.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, atMost, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

/** @import { Measured } from "../table.mjs" */

const MINUTE = 60_000;

/** @param {number} width @returns {Promise<Measured>} */
const besideRedis = (width) =>
  withRedis(async (client) => {
    // With no retention, the faster queue does not become the larger.
    const [memory, redis] = [createMemoryRedis(), client].map((it) => ourQueue({ redis: it, retentionMs: 0 }));
    const [workers, envelopes] = [[memory.work(), redis.work()], makeEnvelopes(width > 1 ? 1000 : 200, KB)];
    const costs = await interleave({
      memory: () => memory.lives(envelopes, width),
      redis: () => redis.lives(envelopes, width),
    });
    await Promise.all(workers.map((worker) => worker.close()));
    const ratios = pairedRatios(costs.redis, costs.memory);
    const [inMemory, onRedis] = [costs.memory, costs.redis].map((cost) => formatTime(median(cost)));
    return { figure: median(ratios), cells: { "In memory": inMemory, Redis: onRedis, Ratio: formatRatios(ratios) } };
  });

/** After each batch the store's clock skips past the retention, and past the minute that receipts last. */
async function pastRetention() {
  const [queue, envelopes, { now }] = [
    ourQueue({ redis: createMemoryRedis(), retentionMs: MINUTE }),
    makeEnvelopes(1000, KB),
    Date,
  ];
  let skipped = 0;
  Date.now = () => now() + skipped;
  try {
    return await residentGrowth(200, async () => {
      const worker = queue.work();
      await queue.lives(envelopes, 64);
      await worker.close();
      skipped += 2 * MINUTE;
    });
  } finally {
    Date.now = now;
  }
}

export const title = "Waits on the in-memory store, 1 KB";

export const rows = [
  { name: "A whole life, alone, beside loopback Redis", target: atLeast(1, "x"), measure: () => besideRedis(1) },
  {
    name: "A whole life, 64 in flight, beside loopback Redis",
    target: atLeast(1, "x"),
    measure: () => besideRedis(64),
  },
  // The two readings are 120,000 lives apart, so a leak of 84 bytes a life misses the target.
  { name: "Resident memory over 200,000 lives, past retention", target: atMost(10, " MB"), measure: pastRetention },
];
