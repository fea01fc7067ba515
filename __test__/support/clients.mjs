// Each supported client, alone or as a cluster. `redis` is what the package is given.
import { fromGlide, fromIoredis, fromUpstash } from "@adjudicate/runtime";
import { Cluster, Redis } from "ioredis";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { nodeRedis, redisUrl } from "./redis.mjs";

const METHODS = ["get", "set", "del", "incr", "decr", "expire", "evalSha", "eval"];

const ignore = () => {};

function ofNodeRedis(client) {
  client.on("error", ignore);
  return { client, redis: client, ready: () => client.connect(), close: () => client.disconnect().catch(ignore) };
}

function ofIoredis(client) {
  client.on("error", ignore);
  return { client, redis: fromIoredis(client), ready: () => client.connect(), close: () => client.disconnect() };
}

export const clients = [
  ...Object.keys(nodeRedis).map((name) => ({
    name,
    single: (url) => ofNodeRedis(nodeRedis[name].createClient({ url })),
    cluster: (urls) => ofNodeRedis(nodeRedis[name].createCluster({ rootNodes: urls.map((url) => ({ url })) })),
  })),
  {
    name: "ioredis",
    single: (url, options) => ofIoredis(new Redis(url, { lazyConnect: true, ...options })),
    cluster: (urls) => ofIoredis(new Cluster(urls, { lazyConnect: true })),
  },
];

/** For a client that exists only once it is connected. Its library is loaded then too, so other tests do not pay. */
function ofLateClient(adapt, connect) {
  let connection;
  const forward = (method) => [method, (...args) => adapt(connection.client)[method](...args)];
  return {
    redis: Object.fromEntries(METHODS.map(forward)),
    ready: async () => void (connection = await connect()),
    close: () => connection?.close(),
  };
}

const glide = () => import("./glide.mjs");
const upstash = () => import("./upstash.mjs");

/** The conformance suites run on these. Upstash has no cluster. */
export const conformingClients = [
  ...clients,
  {
    name: "GLIDE",
    single: (url) => ofLateClient(fromGlide, async () => (await glide()).connectGlide(url)),
    cluster: (urls) => ofLateClient(fromGlide, async () => (await glide()).connectGlideCluster(urls)),
  },
  { name: "Upstash", single: (url) => ofLateClient(fromUpstash, async () => (await upstash()).startUpstash(url)) },
];

/** Connected for the enclosing suite. */
export function forSuite(kind) {
  const { redis, ready, close } = kind.single(redisUrl());
  beforeAll(async () => void (await ready()));
  afterAll(close);
  return redis;
}

/** Connected for the running test. */
export async function forTest({ redis, ready, close }) {
  onTestFinished(close);
  await ready();
  return redis;
}

/**
 * The client behind an adapter that is still on the atomic path. Each command goes through `intercept`, and is
 * noted in `sent`; an EVAL after NOSCRIPT is noted too.
 */
export function intercepted(redis, intercept = (_method, send) => send()) {
  const adapter = { sent: [] };
  for (const method of METHODS) {
    adapter[method] = (...args) => (adapter.sent.push(method), intercept(method, () => redis[method](...args), args));
  }
  return adapter;
}
