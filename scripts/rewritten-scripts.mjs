// Adapters that change the package's Lua on its way to Redis, to control time or to plant a fault.
import { createHash } from "node:crypto";

/** @import { ScriptRedis } from "@adjudicate/runtime" */

/** Each source, by its digest. @type {Map<string, string>} */
const sources = new Map();

/** @param {string} source */
const sha1 = (source) => createHash("sha1").update(source).digest("hex");

/**
 * @param {ScriptRedis} redis
 * @param {(source: string) => string} rewrite
 * @returns {ScriptRedis}
 */
export function withRewrittenScripts(redis, rewrite) {
  /** @type {Map<string, string>} */
  const digests = new Map();
  /** @type {ScriptRedis["eval"]} */
  function bySource(source, options) {
    const rewritten = rewrite(source);
    sources.set(sha1(source), source);
    digests.set(sha1(source), sha1(rewritten));
    return redis.eval(rewritten, options);
  }
  return {
    eval: bySource,
    async evalSha(sha, options) {
      const [digest, source] = [digests.get(sha), sources.get(sha)];
      if (digest) return redis.evalSha(digest, options);
      if (source) return bySource(source, options);
      throw new Error("NOSCRIPT The adapter has not seen this script");
    },
  };
}

/**
 * Redis's time, as a queue's scripts see it, is `clock.now`.
 * @param {ScriptRedis} redis
 * @param {{ now: number }} clock
 * @returns {ScriptRedis}
 */
export function withClock(redis, clock) {
  /** @param {"eval" | "evalSha"} method @returns {ScriptRedis["eval"]} */
  const timed =
    (method) =>
    (script, { keys, arguments: [request, ...texts] }) =>
      redis[method](script, { keys, arguments: [`{"time":[0,${clock.now * 1000}],${request.slice(1)}`, ...texts] });
  return { eval: timed("eval"), evalSha: timed("evalSha") };
}
