// Clients that share their interface with one that the conformance suites run on.
import { fromIoredis } from "@adjudicate/runtime";
import { Redis as Ioredis5 } from "ioredis5";
import { Redis as Iovalkey } from "iovalkey";
import { createClientPool as createPool6 } from "redis";
import { createClientPool as createPool5 } from "redis5";
import { expect, onTestFinished, test } from "vitest";
import { clockedQueue } from "../support/queue.mjs";
import { redisUrl } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

async function adapted(Client) {
  const client = new Client(redisUrl());
  onTestFinished(() => client.disconnect());
  await expect(session(client).park()).rejects.toThrow("pass fromIoredis(client)");
  return fromIoredis(client);
}

async function pooled(createPool) {
  const pool = createPool({ url: redisUrl() });
  onTestFinished(() => pool.destroy());
  await pool.connect();
  return pool;
}

test.each([
  ["ioredis 5", () => adapted(Ioredis5)],
  ["iovalkey", () => adapted(Iovalkey)],
  ["a node-redis 5 pool", () => pooled(createPool5)],
  ["a node-redis 6 pool", () => pooled(createPool6)],
])("%s resumes once on both paths, and handles a wait", async (_, connect) => {
  const redis = await connect();
  for (const atomic of [true, false]) {
    const { park, resume } = session(redis, { atomic });
    await park();
    const results = await Promise.all([resume(), resume(), resume()]);
    expect(results.filter(({ resumed }) => resumed)).toHaveLength(1);
  }
  const { park, signal, drain } = clockedQueue(redis);
  await park();
  await signal({ data: { amount: 5 } });
  expect(await drain()).toMatchObject([{ data: { amount: 5 } }]);
});
