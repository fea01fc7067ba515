// What `minReplicas` costs a queue, with one replica on loopback. Both contenders write to the same master.
import { startRedis } from "../../scripts/redis-server.mjs";
import { KB, makeEnvelopes } from "../intents.mjs";
import { ourQueue } from "../queues.mjs";
import { withRedis } from "../server.mjs";
import { atLeast, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

/** @param {number} width @param {number} count */
const replicating = (width, count) =>
  withRedis(async (redis, port) => {
    await redis.configSet("repl-diskless-sync-delay", "0");
    const replica = await startRedis({ args: ["--replicaof", "127.0.0.1", `${port}`] });
    const own = await redis.duplicate().connect();
    try {
      await redis.set("mark", "1");
      if ((await redis.wait(1, 30_000)) < 1) throw new Error("The replica did not catch up");
      const [waiting, plain] = [ourQueue({ redis: own, minReplicas: 1 }), ourQueue({ redis, minReplicas: 0 })];
      const [workers, envelopes] = [[waiting.work(), plain.work()], makeEnvelopes(count, KB)];
      const costs = await interleave({
        waiting: () => waiting.lives(envelopes, width),
        plain: () => plain.lives(envelopes, width),
      });
      await Promise.all(workers.map((worker) => worker.close()));
      const ratios = pairedRatios(costs.plain, costs.waiting);
      const [With, Without] = [costs.waiting, costs.plain].map((cost) => formatTime(median(cost)));
      return { figure: median(ratios), cells: { With, Without, "Throughput (quartiles)": formatRatios(ratios) } };
    } finally {
      own.destroy();
      await replica.stop();
    }
  });

export const title = "A wait's park, signal and handler, with and without minReplicas: 1";

export const rows = [{ name: "1 KB, 64 in flight", target: atLeast(0.5, "x"), measure: () => replicating(64, 512) }];
