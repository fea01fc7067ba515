// A master, its replica and a Sentinel, and each client that finds the master through a Sentinel.
import { fromIoredis } from "@adjudicate/runtime";
import { Redis } from "ioredis";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createClient, createSentinel } from "redis";
import { afterAll, beforeAll, vi } from "vitest";
import { startRedis } from "../../scripts/redis-server.mjs";

const NAME = "main";
const HOST = "127.0.0.1";
const ignore = () => {};
const until = (condition) => vi.waitUntil(condition, { timeout: 60_000 });

/**
 * For the enclosing suite: `{ master, replica, sentinel }`, each a server with an `admin` client, filled in before its
 * first test. The Sentinel starts no failover by itself, so a test may restart the master.
 */
export function useSentinel({ masterArgs = [] } = {}) {
  const [group, stops] = [{}, []];
  async function start(options) {
    const server = await startRedis(options);
    stops.push(server.stop);
    const admin = await createClient({ url: server.url }).on("error", ignore).connect();
    stops.unshift(() => admin.destroy());
    return { ...server, admin };
  }

  beforeAll(async () => {
    const master = await start({ args: ["--repl-diskless-sync-delay", "0", ...masterArgs] });
    const replica = await start({ args: ["--replicaof", HOST, `${master.port}`] });
    await until(async () => (await replica.admin.info("replication")).includes("master_link_status:up"));

    const directory = mkdtempSync(join(tmpdir(), "adjudicate-sentinel-"));
    const config = join(directory, "sentinel.conf");
    writeFileSync(config, `sentinel monitor ${NAME} ${HOST} ${master.port} 2\n`);
    const sentinel = await start({ config, args: ["--sentinel"] });
    stops.push(() => rmSync(directory, { recursive: true, force: true }));
    await until(async () => {
      const [found] = await sentinel.admin.sendCommand(["SENTINEL", "REPLICAS", NAME]);
      return JSON.stringify(found ?? "").includes('"slave"');
    });
    Object.assign(group, { master, replica, sentinel });
  });
  afterAll(async () => {
    for (const stop of stops) await stop();
  });
  return group;
}

/** `through(group, options)` gives a connection for `forTest`. The options are the client's own. */
export const sentinelClients = [
  {
    name: "node-redis Sentinel",
    through({ sentinel }, options) {
      const sentinelRootNodes = [{ host: HOST, port: sentinel.port }];
      const client = createSentinel({ name: NAME, sentinelRootNodes, ...options }).on("error", ignore);
      return { client, redis: client, ready: () => client.connect(), close: () => client.destroy() };
    },
  },
  {
    name: "ioredis Sentinel",
    through({ sentinel }, options) {
      const sentinels = [{ host: HOST, port: sentinel.port }];
      const client = new Redis({ name: NAME, sentinels, lazyConnect: true, ...options }).on("error", ignore);
      return { client, redis: fromIoredis(client), ready: () => client.connect(), close: () => client.disconnect() };
    },
  },
];
