// A Redis and a client for the length of one row.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { createClient } from "redis";
import { startRedis } from "../scripts/redis-server.mjs";

/** @param {string} url */
const connect = (url) => createClient({ url }).connect();

/** @typedef {Awaited<ReturnType<typeof connect>>} Client */

/**
 * @template T
 * @param {(client: Client, port: number) => Promise<T>} measure
 * @param {{ delayed?: boolean }} [options] `delayed` puts a millisecond each way between the two.
 */
export async function withRedis(measure, { delayed = false } = {}) {
  const server = await startRedis();
  const proxy = delayed
    ? new Worker(new URL("delay.mjs", import.meta.url), { workerData: server.port, execArgv: [] })
    : undefined;
  const url = proxy ? (await once(proxy, "message"))[0] : server.url;
  const client = await connect(url);
  try {
    return await measure(client, Number(new URL(url).port));
  } finally {
    client.destroy();
    await proxy?.terminate();
    await server.stop();
  }
}

/** Receipts are left out, since each is gone in a minute. @param {Client} redis */
export async function usedMemory(redis) {
  for await (const keys of redis.scanIterator({ MATCH: "waits:*:receipt:*", COUNT: 10_000 })) {
    if (keys.length > 0) await redis.del(keys);
  }
  return Number(/used_memory:(\d+)/.exec(await redis.info("memory"))?.[1]);
}
