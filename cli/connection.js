// Connects with the application's own Redis client, and gives each kind the same few calls.
"use strict";

const { unescape } = require("node:querystring");
const { messageOf } = require("../lib/errors.js");
const { fromIoredis } = require("../lib/clients/ioredis.js");
const { runScript } = require("../lib/clients/scripting.js");
const { misuse } = require("./usage.js");

/**
 * @typedef {(...command: string[]) => Promise<any>} Send
 * @typedef {{ address: string, send: Send }} Master
 * @typedef {object} Connection
 * @property {import("../index.js").ScriptRedis} redis
 * @property {Send} send It routes a command by its first argument.
 * @property {Master[]} masters
 */

/** With this limit, a command that cannot connect fails within five seconds, Node's start included. */
const CONNECT_MS = 3000;
const ANSWER_MS = 15_000;
const RECONNECT_MS = 500;

/**
 * @template T
 * @param {number} ms
 * @param {Promise<T>} work
 * @returns {Promise<T>}
 */
const within = (ms, work) =>
  new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${ms / 1000} seconds`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });

/** What the other nodes of a cluster need of the URL. @param {URL} url */
const credentialsOf = ({ username, password }) => ({
  username: unescape(username) || undefined,
  password: unescape(password) || undefined,
});

/** @type {Record<string, (library: any, url: URL, isCluster: boolean, onError: (error: Error) => void, retryMs: () => number | undefined) => Promise<Connection>>} */
const CLIENTS = {
  async redis({ createClient, createCluster }, url, isCluster, onError, retryMs) {
    const socket = { reconnectStrategy: () => retryMs() ?? false, ...(url.protocol === "rediss:" && { tls: true }) };
    const redis = isCluster
      ? createCluster({ RESP: 2, rootNodes: [{ url: url.href }], defaults: { ...credentialsOf(url), socket } })
      : createClient({ RESP: 2, url: url.href, socket });
    await redis.on("error", onError).connect();
    /** @param {any} node @returns {Send} */
    const sender =
      (node) =>
      (...command) =>
        node.sendCommand(command);
    if (!isCluster) return { redis, send: sender(redis), masters: [{ address: url.host, send: sender(redis) }] };
    const masters = [];
    for (const node of redis.masters)
      masters.push({ address: node.address, send: sender(await redis.nodeClient(node)) });
    return { redis, send: (...command) => redis.sendCommand(command[1], false, command), masters };
  },

  async ioredis({ Redis, Cluster }, url, isCluster, onError, retryMs) {
    const [once, tls] = [{ lazyConnect: true, enableReadyCheck: false }, url.protocol === "rediss:" ? {} : undefined];
    const client = isCluster
      ? new Cluster([url.href], {
          ...once,
          clusterRetryStrategy: retryMs,
          redisOptions: { ...credentialsOf(url), tls, protocol: 2 },
        })
      : new Redis(url.href, { ...once, retryStrategy: retryMs, protocol: 2 });
    await client.on("error", onError).connect();
    /** @param {any} node @returns {Send} */
    const sender =
      (node) =>
      (...command) =>
        node.call(...command);
    const masters = (isCluster ? client.nodes("master") : [client]).map((/** @type {any} */ node) => ({
      address: `${node.options.host}:${node.options.port}`,
      send: sender(node),
    }));
    return { redis: fromIoredis(client), send: sender(client), masters };
  },
};

/** The working directory comes first: under `npx` this package may lie outside the application. */
function findClient() {
  for (const folder of [process.cwd(), __dirname]) {
    for (const [name, open] of Object.entries(CLIENTS)) {
      try {
        return open.bind(undefined, require(require.resolve(name, { paths: [folder] })));
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== "MODULE_NOT_FOUND") throw error;
      }
    }
  }
  throw new Error('Neither redis nor ioredis is installed here. Run this in the application, or "npm install redis"');
}

/** @param {string | undefined} text */
function readUrl(text) {
  if (!text) throw misuse("Name the server with --url or REDIS_URL");
  if (/^rediss?:\/\//.test(text) && URL.canParse(text) && new URL(text).host) return new URL(text);
  throw misuse("The URL must be redis[s]://[user:password@]host[:port][/db], with its password percent-encoded");
}

/**
 * @param {string | undefined} text The URL.
 * @param {boolean} isCluster
 * @param {boolean} [reconnects] Whether a connection that was once made is made again, for a command that stays.
 * @returns {Promise<Connection & { client: Connection["redis"] }>} The calls give up on a silent server. `client` is the
 *   client itself, which `WAIT` needs.
 */
exports.connect = async function connect(text, isCluster, reconnects = false) {
  const [url, open] = [readUrl(text), findClient()];
  /** The event has the cause where the rejection says only that the connection closed. @type {unknown} */
  let cause;
  /** @type {number | undefined} */
  let retryMs;
  async function reach() {
    const connection = await open(
      url,
      isCluster,
      (error) => (cause ??= error),
      () => retryMs,
    );
    // An ACL that denies PING still shows that the login worked. Any other error, such as a missing password, is fatal.
    await connection.masters[0]
      .send("PING")
      .catch((error) => messageOf(error).startsWith("NOPERM") || Promise.reject(error));
    if (cause) throw cause;
    if (reconnects) retryMs = RECONNECT_MS;
    return connection;
  }
  const { redis, send, masters } = await within(CONNECT_MS, reach()).catch((error) => {
    throw new Error(`Cannot reach ${url.host}: ${messageOf(cause ?? error) || Object(cause ?? error).code}`);
  });

  /** @param {Send} unbounded @returns {Send} */
  const bounded =
    (unbounded) =>
    (...command) =>
      within(ANSWER_MS, unbounded(...command));
  /** @param {"eval" | "evalSha"} method @returns {Connection["redis"]["eval"]} */
  const script = (method) => (source, options) =>
    within(ANSWER_MS, runScript(redis, method, source, options.keys, options.arguments));
  return {
    client: redis,
    redis: { eval: script("eval"), evalSha: script("evalSha") },
    send: bounded(send),
    masters: masters.map((master) => ({ ...master, send: bounded(master.send) })),
  };
};

/** A server that refuses INFO is taken to have none. @param {Connection} connection */
exports.hasReplica = async ({ masters }) =>
  (await Promise.all(masters.map(({ send }) => send("INFO", "replication").catch(() => ""))))
    .join()
    .includes("state=online");

/**
 * The keys that match a pattern, on every master, a batch at a time.
 * @param {Connection} connection
 * @param {string} pattern
 * @param {string} count
 */
exports.scan = async function* scan({ masters }, pattern, count) {
  for (const { send } of masters) {
    let cursor = "0";
    do {
      /** @type {[string, string[]]} */
      const [next, keys] = await send("SCAN", cursor, "MATCH", pattern, "COUNT", count);
      yield keys;
      cursor = next;
    } while (cursor !== "0");
  }
};

/**
 * A URL may be quoted where it was given by mistake, and a server may quote the password that it was sent.
 * @param {string} message
 * @param {string} [url]
 */
exports.withoutPassword = function withoutPassword(message, url = "") {
  const { password = "" } = URL.canParse(url) ? credentialsOf(new URL(url)) : {};
  const masked = message.replace(/(rediss?:\/\/).*@/s, "$1***@");
  return password === "" ? masked : masked.replaceAll(password, "***");
};
