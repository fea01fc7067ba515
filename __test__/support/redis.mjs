// Real clients on the run's Redis, and adapters over them.
import { randomUUID } from "node:crypto";
import * as redis6 from "redis";
import * as redis4 from "redis4";
import * as redis5 from "redis5";
import { afterAll, beforeAll, inject } from "vitest";

export const redisUrl = () => inject("redisUrl");

export const nodeRedis = { "node-redis 4": redis4, "node-redis 5": redis5, "node-redis 6": redis6 };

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

/** Everything stored under an `rk`, by raw key. */
export async function stored(client, rk) {
  const keys = await client.keys(rk("*"));
  return Object.fromEntries(
    await Promise.all(keys.map(async (key) => [key.slice(rk("").length), await client.get(key)])),
  );
}
