// A master is killed under load, half a second after its replica was cut off, and the replica takes over.
import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { clients, forTest } from "../support/clients.mjs";
import { inconsistencies } from "../support/consistency.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { all, queue } from "../support/queue.mjs";
import { report, scaled } from "../support/scale.mjs";
import { sentinelClients, useSentinel } from "../support/sentinel.mjs";
import { joinAsReplica, useCluster } from "../support/servers.mjs";
import { startRedis } from "../../scripts/redis-server.mjs";

const CUT_OFF_MS = 500;
const SLOW = { timeout: 90_000, interval: 50 };

/** Each `use()` gives a function for the test: it connects, and says how a failover is allowed and a replica added. */
const inCluster = (kind) => ({
  name: `${kind.name} Cluster`,
  use() {
    const nodes = useCluster({ hasReplica: true });
    return async () => ({
      master: nodes[0],
      replica: nodes[3],
      redis: await forTest(kind.cluster(nodes.map(({ url }) => url))),
      allowFailover() {},
      addReplica: () => joinAsReplica(nodes[3]),
    });
  },
});

const behindSentinel = (kind) => ({
  name: kind.name,
  use() {
    const group = useSentinel();
    const settings = ["quorum", "1", "down-after-milliseconds", "2000"];
    return async () => ({
      ...group,
      redis: await forTest(kind.through(group)),
      allowFailover: () => group.sentinel.admin.sendCommand(["SENTINEL", "SET", "main", ...settings]),
      async addReplica() {
        await group.replica.admin.configSet("repl-diskless-sync-delay", "0");
        return startRedis({ args: ["--replicaof", "127.0.0.1", `${group.replica.port}`] });
      },
    });
  },
});

const setups = [...sentinelClients.map(behindSentinel), ...clients.slice(2).map(inCluster)];

const insist = (call) => call().catch(() => setTimeout(50).then(() => insist(call)));

/** Eight callers park waits, cancel one in four and signal the rest. They note what was acknowledged. */
function startLoad({ waits, park, signal, work }) {
  const log = { parks: [], signals: [], cancels: [], runs: [] };
  work(({ id, data }) => (log.runs.push({ id, data }), data), { leaseMs: 6000, maxAttempts: 50 });
  let [next, sends, isOver] = [0, 0, false];
  const callers = Array.from({ length: 8 }, async () => {
    while (!isOver) {
      const [correlationId, envelope] = [next, envelopeFor({ nonce: `${next++}` })];
      const { id } = await insist(() => park({ correlationId, envelope }));
      log.parks.push(id);
      if (correlationId % 4 === 0) {
        if (await insist(() => waits.cancel(id))) log.cancels.push(id);
      } else {
        // Each send has data of its own, so that a repeat cannot stand in for a signal that a handler saw.
        const { released, duplicate } = await insist(() => signal({ correlationId, data: sends++ }));
        if (released > 0 || duplicate) log.signals.push(id);
      }
    }
  });
  return { log, stop: () => ((isOver = true), Promise.all(callers)) };
}

describe.for(
  scaled(
    [
      { setup: setups[0], minReplicas: undefined },
      { setup: setups[3], minReplicas: undefined },
      { setup: setups[3], minReplicas: 0 },
    ],
    setups.flatMap((setup) => [undefined, 0].map((minReplicas) => ({ setup, minReplicas }))),
  ),
)("$setup.name, with minReplicas $minReplicas", ({ setup, minReplicas }) => {
  const connect = setup.use();
  const losses = minReplicas !== 0 ? "nothing that was acknowledged is lost" : "only the last writes are lost";

  test(`${losses}, and what survives is whole and gets its outcome`, async () => {
    const { master, replica, redis, allowFailover, addReplica } = await connect();
    // In the cluster, the slot of "b" is the first master's.
    const subject = queue(redis, { name: "b", quotaPerSession: Infinity, minReplicas });
    const { log, stop } = startLoad(subject);
    await expect.poll(() => log.parks.length, SLOW).toBeGreaterThan(scaled(300, 3000));
    const safe = [...log.parks];
    await master.admin.set("{b}mark", "1");
    await master.admin.wait(1, 0);

    await allowFailover();
    await replica.admin.configSet("masterauth", "wrong");
    await master.admin.sendCommand(["CLIENT", "KILL", "TYPE", "replica"]);
    await setTimeout(CUT_OFF_MS);
    await master.stop();
    const [killedAt, before] = [Date.now(), log.parks.length];
    await expect.poll(() => replica.admin.info("replication"), SLOW).toMatch("role:master");
    // By default, the new master confirms nothing until it has a replica of its own, or 30 seconds have passed.
    onTestFinished((await addReplica()).stop);
    await expect.poll(() => log.parks.length, SLOW).toBeGreaterThan(before + 8);
    const outageMs = Date.now() - killedAt;
    await expect.poll(() => log.parks.length, SLOW).toBeGreaterThan(before + 300);
    await stop();
    await expect.poll(subject.waits.stats, SLOW).toMatchObject({ ready: 0, running: 0, dead: 0 });

    const kept = new Map((await all(subject.waits.list())).map((wait) => [wait.id, wait]));
    const lost = {
      parks: log.parks.filter((id) => !kept.has(id)).length,
      signals: log.signals.filter((id) => kept.get(id)?.status !== "done").length,
      cancels: log.cancels.filter((id) => kept.get(id)?.status !== "cancelled").length,
      runs: log.runs.filter(({ id, data }) => kept.get(id)?.data !== data).length,
    };
    const figures = Object.entries(lost).map(([what, count]) => `${count} of ${log[what].length} ${what}`);
    report(`Failover, ${setup.name}, minReplicas ${minReplicas}:`, `lost ${figures.join(", ")}; out ${outageMs} ms`);
    if (minReplicas !== 0) expect(lost).toEqual({ parks: 0, signals: 0, cancels: 0, runs: 0 });
    else expect(lost.parks).toBeGreaterThan(0);
    expect(safe.filter((id) => !kept.has(id))).toEqual([]);
    expect([...kept.values()].filter((wait) => wait.status === "done" && wait.result !== wait.data)).toEqual([]);
    expect(await inconsistencies(replica.admin, subject)).toEqual([]);
  });
});
