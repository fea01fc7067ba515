// Real clients on the run's Redis, and adapters over them.
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import * as redis6 from "redis";
import { afterAll, beforeAll, inject } from "vitest";

export const redisUrl = () => inject("redisUrl");

const require = createRequire(import.meta.url);

/** The older versions are loaded on first use, since most test files need neither and each is slow to load. */
export const nodeRedis = {
  get "node-redis 4"() {
    return require("redis4");
  },
  get "node-redis 5"() {
    return require("redis5");
  },
  "node-redis 6": redis6,
};

/** A client that is connected for the tests of the enclosing suite. */
export function useClient(library = redis6) {
  const client = library.createClient({ url: redisUrl() });
  beforeAll(() => client.connect());
  afterAll(() => client.disconnect());
  return client;
}

/** An `rk` with a prefix of its own. */
export function freshRk() {
  const prefix = `${randomUUID()}:`;
  return (raw) => prefix + raw;
}

/** A thin wrapper with just these methods of the client. */
export const only = (client, methods) =>
  Object.fromEntries(methods.map((method) => [method, (...args) => client[method](...args)]));

export const portable = (client) => only(client, ["get", "set", "del", "incr", "decr", "expire"]);

/** Everything stored under an `rk`, by raw key, but for the portable path's note of an expiry. */
export async function stored(client, rk) {
  const keys = (await client.keys(rk("*"))).filter((key) => !key.includes("defer:expiry:"));
  return Object.fromEntries(
    await Promise.all(keys.map(async (key) => [key.slice(rk("").length), await client.get(key)])),
  );
}
