// Servers for tests that change the whole server, and a cluster.
import { createClient } from "redis";
import { afterAll, beforeAll, vi } from "vitest";
import { freePort, startRedis } from "../../scripts/redis-server.mjs";

async function startWithAdmin(args) {
  const server = await startRedis({ args });
  const admin = await createClient({ url: server.url }).connect();
  return { ...server, admin, stop: () => (admin.destroy(), server.stop()) };
}

/** A server for the enclosing suite: `{ url, port, admin }`, filled in before its first test. */
export function useServer(args = []) {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startWithAdmin(args)));
  afterAll(() => server.stop());
  return server;
}

/** Three masters for the enclosing suite, filled in before its first test. */
export function useCluster() {
  const nodes = [];
  beforeAll(async () => {
    for (const [first, last] of [
      [0, 5460],
      [5461, 10_922],
      [10_923, 16_383],
    ]) {
      let bus;
      const node = await startWithAdmin(async () => {
        bus = `${await freePort()}`;
        return ["--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1"];
      });
      await node.admin.sendCommand(["CLUSTER", "ADDSLOTSRANGE", `${first}`, `${last}`]);
      for (const { admin } of nodes) await admin.sendCommand(["CLUSTER", "MEET", "127.0.0.1", `${node.port}`, bus]);
      nodes.push(node);
    }
    for (const { admin } of nodes) {
      await vi.waitUntil(async () => (await admin.clusterInfo()).includes("cluster_state:ok"), { timeout: 60_000 });
    }
  });
  afterAll(() => Promise.all(nodes.map((node) => node.stop())));
  return nodes;
}
