// A Redis that holds nothing but one test's keys, and whose replies have the store's shapes.
import { createClient } from "redis4";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { startRedis } from "../../scripts/redis-server.mjs";

export function useOwnServer() {
  const own = {};
  let server;
  beforeAll(async () => {
    server = await startRedis();
    own.client = await createClient({ url: server.url }).connect();
  });
  beforeEach(async () => void (await own.client.flushAll()));
  afterAll(async () => {
    await own.client.disconnect();
    await server.stop();
  });
  return own;
}
