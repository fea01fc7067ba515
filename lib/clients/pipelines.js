// Sends a script with `WAIT` behind it on one connection, which is the only one whose writes `WAIT` speaks of.
"use strict";

const { codedError, messageOf } = require("../errors.js");
const { fromIoredis } = require("./ioredis.js");

/**
 * @typedef {object} ScriptAndWait
 * @property {"evalSha" | "eval"} method
 * @property {string} script
 * @property {string[]} keys
 * @property {string[]} args
 * @property {number} replicas
 * @property {number} timeoutMs
 *
 * @typedef {(request: ScriptAndWait) => Promise<[reply: unknown, acknowledged: unknown]>} Pipeline
 */

/**
 * After an error that begins with this word, `Script::run` sends the script again, for a few seconds. A copy that has
 * run already is answered from its receipt.
 * @param {unknown} [cause]
 */
const moved = (cause) =>
  codedError("ERR_NOT_REPLICATED", "TRYAGAIN the script and its WAIT did not reach the same server", { cause });

/**
 * node-redis gives a pipeline to one connection, also in a pool, a cluster or behind a Sentinel. If that drops, it
 * rejects the pipeline, or sends all of it again.
 * @param {any} client
 * @returns {Pipeline}
 */
function nodeRedisPipeline(client) {
  // A node-redis 4 cluster sends scripts to the wrong node, and has no `wait`.
  if (typeof client.getSlotMaster === "function" && client.withTypeMapping === undefined) {
    return ({ method, script, keys, args, replicas, timeoutMs }) =>
      client
        .multi(keys[0])
        .addCommand(keys[0], [method.toUpperCase(), script, `${keys.length}`, ...keys, ...args])
        .addCommand(keys[0], ["WAIT", `${replicas}`, `${timeoutMs}`])
        .execAsPipeline();
  }
  return ({ method, script, keys, args, replicas, timeoutMs }) =>
    client.multi()[method](script, { keys, arguments: args }).wait(replicas, timeoutMs).execAsPipeline();
}

/**
 * When a connection drops, ioredis rejects a pipeline that was partly answered, and sends any other again whole.
 * @param {any} client
 * @returns {Pipeline}
 */
function ioredisPipeline(client) {
  return async ({ method, script, keys, args, replicas, timeoutMs }) => {
    const pipeline = client.pipeline();
    pipeline[method.toLowerCase()](script, keys.length, ...keys, ...args).wait(replicas, timeoutMs);
    const [{ stream }, [command]] = [client, pipeline["_queue"]];
    const [[scriptError, reply], [waitError, acknowledged]] = await pipeline.exec();
    if (scriptError || waitError) throw scriptError ?? waitError;
    // It can also send the script again alone, and keep the old connection's answer to `WAIT`. `reconnectOnError` does
    // so on a new stream. A Cluster of version 6 does so after a redirection, which only the command's index shows.
    if (client.stream !== stream || command.pipelineIndex !== 0) throw moved();
    return [reply, acknowledged];
  };
}

/**
 * A cluster client may not follow a pipeline's redirection, but learns the slot's new node from a lone command's.
 * @param {any} redis
 * @param {Pipeline} pipeline
 * @returns {Pipeline}
 */
const followingSlots = (redis, pipeline) => (request) =>
  pipeline(request).catch(async (error) => {
    if (!/^(MOVED|ASK) /.test(messageOf(error))) throw error;
    // The last key is the script's receipt, which is a string if it exists.
    await redis.get(request.keys.at(-1));
    throw moved(error);
  });

/**
 * @param {any} redis A queue's client.
 * @returns {Pipeline | undefined}
 */
function pipelineOf(redis) {
  const { client } = redis;
  // Writes go straight to the client, so they would miss what another adapter does, such as prefixing keys.
  if (typeof client?.pipeline === "function" && "defineCommand" in client && fromIoredis(client) === redis) {
    return followingSlots(redis, ioredisPipeline(client));
  }
  if (typeof redis.multi === "function" && typeof redis.multi()?.execAsPipeline === "function") {
    return followingSlots(redis, nodeRedisPipeline(redis));
  }
}

module.exports = { pipelineOf };
