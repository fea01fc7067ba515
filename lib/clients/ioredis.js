// An ioredis client in node-redis's shape.
"use strict";

const { readObject, requireMethods } = require("../arguments.js");

/** @import * as api from "../../index.js" */
/** @typedef {{ keys: string[], arguments: string[] }} ScriptOptions */

/** The methods are inherited, so that overriding `get` or `set` is noticed, as it is on a node-redis client. */
class IoredisAdapter {
  /** @param {any} client */
  constructor(client) {
    this.client = client;
  }

  /** @param {string} key */
  get(key) {
    return this.client.get(key);
  }

  /** @param {string} key @param {string} value @param {{ NX?: true, EX: number }} options */
  set(key, value, { NX, EX }) {
    return NX ? this.client.set(key, value, "EX", EX, "NX") : this.client.set(key, value, "EX", EX);
  }

  /** @param {string} key */
  del(key) {
    return this.client.del(key);
  }

  /** @param {string} key */
  incr(key) {
    return this.client.incr(key);
  }

  /** @param {string} key */
  decr(key) {
    return this.client.decr(key);
  }

  /** @param {string} key @param {number} seconds @param {"NX"} [mode] */
  expire(key, seconds, mode) {
    return mode ? this.client.expire(key, seconds, mode) : this.client.expire(key, seconds);
  }

  /** @param {string} sha @param {ScriptOptions} options */
  evalSha(sha, { keys, arguments: args }) {
    return this.client.evalsha(sha, keys.length, ...keys, ...args);
  }

  /** @param {string} script @param {ScriptOptions} options */
  eval(script, { keys, arguments: args }) {
    return this.client.eval(script, keys.length, ...keys, ...args);
  }
}

/**
 * Each client has one adapter, because what is learnt of a client, such as that scripts fail on it, is kept by adapter.
 * @type {WeakMap<object, IoredisAdapter>}
 */
const adapters = new WeakMap();

/** @type {typeof api.fromIoredis} */
exports.fromIoredis = function fromIoredis(client) {
  requireMethods("client", readObject("client", client), [
    "get",
    "set",
    "del",
    "incr",
    "decr",
    "expire",
    "evalsha",
    "eval",
  ]);
  const adapter = adapters.get(client) ?? new IoredisAdapter(client);
  adapters.set(client, adapter);
  return adapter;
};
