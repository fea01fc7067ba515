// A cluster's master is killed under load, and its replica takes over.
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { clients, forTest } from "../support/clients.mjs";
import { inconsistencies } from "../support/consistency.mjs";
import { NONE, all, queue } from "../support/queue.mjs";
import { report, scaled } from "../support/scale.mjs";
import { useCluster } from "../support/servers.mjs";

const [nodeRedis, ioredis] = clients.slice(2);

describe.for(
  scaled(
    [{ kind: ioredis, lagMs: 500 }],
    [nodeRedis, ioredis].flatMap((kind) => [0, 500].map((lagMs) => ({ kind, lagMs }))),
  ),
)("$kind.name, with the replica cut off for the last $lagMs ms", ({ kind, lagMs }) => {
  const nodes = useCluster({ hasReplica: true });

  test("what survives is whole and gets its outcome, and only the last writes are lost", async () => {
    const [master, , , replica] = nodes;
    // The slot of "b" is the first master's.
    const subject = queue(await forTest(kind.cluster(nodes.map(({ url }) => url))), {
      name: "b",
      quotaPerSession: Infinity,
    });
    const { waits, park, signal, work } = subject;
    work(({ data }) => data, { leaseMs: 2000, maxAttempts: 50 });

    const [acknowledged, insist] = [[], (call) => call().catch(() => setTimeout(50).then(() => insist(call)))];
    let [next, isOver] = [0, false];
    const load = Array.from({ length: 8 }, async () => {
      while (!isOver) {
        const correlationId = next++;
        const { id } = await insist(() => park({ correlationId, timeoutMs: 5000 }));
        acknowledged.push({ id, at: Date.now() });
        await insist(() => signal({ correlationId, data: correlationId }));
      }
    });
    await expect.poll(() => acknowledged.length).toBeGreaterThan(scaled(300, 5000));
    const safe = acknowledged.length;
    await master.admin.set("{b}mark", "1");
    await master.admin.wait(1, 0);

    if (lagMs > 0) {
      await replica.admin.configSet("masterauth", "wrong");
      await master.admin.sendCommand(["CLIENT", "KILL", "TYPE", "replica"]);
      await setTimeout(lagMs);
    }
    await master.stop();
    const [killedAt, before] = [Date.now(), acknowledged.length];
    await expect.poll(() => acknowledged.length, { timeout: 90_000 }).toBeGreaterThan(before + 300);
    isOver = true;
    await Promise.all(load);
    await expect.poll(waits.stats).toEqual({ ...NONE, done: expect.any(Number) });

    const kept = new Map((await all(waits.list())).map((wait) => [wait.id, wait]));
    const lost = acknowledged.filter(({ id }) => !kept.has(id));
    const outageMs = acknowledged[before + 8].at - killedAt;
    report(`Failover, ${kind.name}, lag ${lagMs} ms`, { parks: acknowledged.length, lost: lost.length, outageMs });
    expect(acknowledged.slice(0, safe).filter(({ id }) => !kept.has(id))).toEqual([]);
    expect(lost.length).toBeGreaterThanOrEqual(Math.sign(lagMs));
    expect(
      [...kept.values()].filter((wait) => wait.cause === "signal" && `${wait.result}` !== wait.correlationId),
    ).toEqual([]);
    expect(await inconsistencies(replica.admin, subject)).toEqual([]);
  });
});
