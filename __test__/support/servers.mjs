// Servers for tests that change the whole server, and a cluster.
import { createClient } from "redis";
import { afterAll, beforeAll, vi } from "vitest";
import { freePort, startRedis } from "../../scripts/redis-server.mjs";

async function startWithAdmin(args) {
  const server = await startRedis({ args });
  const admin = await createClient({ url: server.url }).connect();
  return { ...server, admin, stop: () => (admin.isOpen && admin.destroy(), server.stop()) };
}

/** A server for the enclosing suite: `{ url, port, admin }`, filled in before its first test. */
export function useServer(args = []) {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startWithAdmin(args)));
  afterAll(() => server.stop());
  return server;
}

const CLUSTER = ["--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1"];
const QUICK_FAILOVER = [
  "--cluster-node-timeout",
  "2000",
  "--repl-diskless-sync-delay",
  "0",
  "--cluster-replica-validity-factor",
  "0",
];
const SLOTS = [
  ["0", "5460"],
  ["5461", "10922"],
  ["10923", "16383"],
];

/** Three masters for the enclosing suite, and then perhaps a replica of the first, filled in before its first test. */
export function useCluster({ hasReplica = false } = {}) {
  const nodes = [];
  const until = (condition) => vi.waitUntil(condition, { timeout: 60_000 });
  beforeAll(async () => {
    for (const slots of hasReplica ? [...SLOTS, undefined] : SLOTS) {
      let bus;
      const node = await startWithAdmin(async () => {
        bus = `${await freePort()}`;
        return [...CLUSTER, "--cluster-port", bus, ...(hasReplica ? QUICK_FAILOVER : [])];
      });
      if (slots) await node.admin.sendCommand(["CLUSTER", "ADDSLOTSRANGE", ...slots]);
      for (const { admin } of nodes) await admin.sendCommand(["CLUSTER", "MEET", "127.0.0.1", `${node.port}`, bus]);
      nodes.push(node);
    }
    for (const { admin } of nodes) await until(async () => (await admin.clusterInfo()).includes("cluster_state:ok"));
    if (!hasReplica) return;
    await nodes[3].admin.clusterReplicate(await nodes[0].admin.clusterMyId());
    await until(async () => (await nodes[3].admin.info("replication")).includes("master_link_status:up"));
    for (const { admin } of nodes) await until(async () => (await admin.clusterNodes()).includes("slave"));
  });
  afterAll(() => Promise.all(nodes.map((node) => node.stop())));
  return nodes;
}

/** Starts a server, and has it join a master's cluster as its replica. The caller stops it. */
export async function joinAsReplica(master) {
  let bus;
  const node = await startWithAdmin(async () => {
    bus = `${await freePort()}`;
    return [...CLUSTER, "--cluster-port", bus, ...QUICK_FAILOVER];
  });
  await master.admin.sendCommand(["CLUSTER", "MEET", "127.0.0.1", `${node.port}`, bus]);
  const id = await master.admin.clusterMyId();
  // It is refused until the two have met.
  await vi.waitFor(() => node.admin.clusterReplicate(id), { timeout: 60_000 });
  return node;
}
