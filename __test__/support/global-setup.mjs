// One Redis for the whole run. Tests keep apart by key prefix.
import { startRedis } from "../../scripts/redis-server.mjs";

export default async function setup(project) {
  const server = await startRedis();
  project.provide("redisUrl", server.url);
  return server.stop;
}
