// The addon's in-memory store, in node-redis's shape.
"use strict";

const addon = require("../addon.js");
const { wrongType } = require("../errors.js");
const { PORTABLE_BY_DEFAULT } = require("./scripting.js");

/** @import * as api from "../../index.js" */

/** @type {typeof api.createMemoryRedis} */
exports.createMemoryRedis = function createMemoryRedis() {
  const store = addon.createStore();

  /** `Date.now` is looked up each time, so that fake timers move the store's clock. @param {unknown[]} words */
  async function sendCommand(words) {
    if (!Array.isArray(words)) throw wrongType("words", "an array", words);
    const reply = addon.execute(store, Date.now(), words.map(String));
    if (reply?.error !== undefined) throw new Error(reply.error);
    return reply;
  }

  /** @param {string} command @returns {api.ScriptRedis["eval"]} */
  function scriptMethod(command) {
    return async (script, { keys = [], arguments: args = [] } = /** @type {never} */ ({})) =>
      sendCommand([command, script, keys.length, ...keys, ...args]);
  }

  /** @type {api.MemoryRedis} */
  const plain = {
    get: (key) => sendCommand(["GET", key]),
    set: async (key, value, { NX, EX } = {}) =>
      sendCommand(["SET", key, value, ...(NX ? ["NX"] : []), ...(EX === undefined ? [] : ["EX", EX])]),
    del: (key) => sendCommand(["DEL", key]),
    incr: (key) => sendCommand(["INCR", key]),
    decr: (key) => sendCommand(["DECR", key]),
    expire: (key, seconds, mode) => sendCommand(["EXPIRE", key, seconds, ...(mode === "NX" ? [mode] : [])]),
  };

  // These are not enumerable, so a spread or a list of the store's methods has only the plain ones.
  const hidden = { writable: true, configurable: true };
  return /** @type {ReturnType<typeof api.createMemoryRedis>} */ (
    Object.defineProperties(plain, {
      [PORTABLE_BY_DEFAULT]: { ...hidden, value: true },
      evalSha: { ...hidden, value: scriptMethod("EVALSHA") },
      eval: { ...hidden, value: scriptMethod("EVAL") },
      sendCommand: { ...hidden, value: sendCommand },
    })
  );
};
