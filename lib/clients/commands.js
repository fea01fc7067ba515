// node-redis's shape over a client that takes a command as a list of words.
"use strict";

/** @typedef {{ keys: string[], arguments: string[] }} ScriptOptions */
/**
 * It gives text as strings, and rejects with Redis's errors in Redis's words.
 * @typedef {(command: string[]) => Promise<any>} Send
 */

/** The methods are inherited, so that overriding `get` or `set` is noticed, as it is on a node-redis client. */
class CommandAdapter {
  /** @param {Send} send */
  constructor(send) {
    this.send = send;
  }

  /** @param {string} key */
  get(key) {
    return this.send(["GET", key]);
  }

  /** @param {string} key @param {string} value @param {{ NX?: true, EX: number }} options */
  set(key, value, { NX, EX }) {
    return this.send(["SET", key, value, "EX", `${EX}`, ...(NX ? ["NX"] : [])]);
  }

  /** @param {string} key */
  del(key) {
    return this.send(["DEL", key]);
  }

  /** @param {string} key */
  incr(key) {
    return this.send(["INCR", key]);
  }

  /** @param {string} key */
  decr(key) {
    return this.send(["DECR", key]);
  }

  /** @param {string} key @param {number} seconds @param {"NX"} [mode] */
  expire(key, seconds, mode) {
    return this.send(["EXPIRE", key, `${seconds}`, ...(mode ? [mode] : [])]);
  }

  /** @param {string} sha @param {ScriptOptions} options */
  evalSha(sha, { keys, arguments: args }) {
    return this.send(["EVALSHA", sha, `${keys.length}`, ...keys, ...args]);
  }

  /** @param {string} script @param {ScriptOptions} options */
  eval(script, { keys, arguments: args }) {
    return this.send(["EVAL", script, `${keys.length}`, ...keys, ...args]);
  }
}

/**
 * Each client has one adapter, because what is learnt of a client, such as that scripts fail on it, is kept by adapter.
 * @type {WeakMap<object, CommandAdapter>}
 */
const adapters = new WeakMap();

/**
 * @param {object} client
 * @param {Send} send
 */
exports.adapterOf = function adapterOf(client, send) {
  const adapter = adapters.get(client) ?? new CommandAdapter(send);
  adapters.set(client, adapter);
  return adapter;
};
