// A queue's client when `minReplicas` is not given. Each script that writes says whether the master has lately had a
// replica, and while it has, one must confirm every change.
"use strict";

const { setTimeout: pause } = require("node:timers/promises");
const { messageOf } = require("../errors.js");
const { REFUSES_WAIT, ReplicatedClient } = require("./replicas.js");
const { runScript } = require("./scripting.js");

/** @typedef {{ keys: string[], arguments: string[] }} ScriptOptions */

/** Redis ends a `WAIT` at a tick of its own, so the script's reply comes this much after the timeout at most. */
const TICK_MS = 150;

class DefaultReplicas {
  client;
  #replicated;
  #isRefused = false;
  isWaiting = false;

  /** @param {object} redis @param {import("./pipelines.js").Pipeline} pipeline @param {number} timeoutMs */
  constructor(redis, pipeline, timeoutMs) {
    this.client = redis;
    const noting = /** @type {typeof pipeline} */ (request) =>
      pipeline(request).then((replies) => (this.#note(replies[0]), replies));
    this.#replicated = new ReplicatedClient(noting, 1, timeoutMs);
  }

  /** @param {string} script @param {ScriptOptions} options */
  evalSha(script, options) {
    return this.#run("evalSha", script, options);
  }

  /** @param {string} script @param {ScriptOptions} options */
  eval(script, options) {
    return this.#run("eval", script, options);
  }

  /** Gives whether this reply needs a replica. `lua/main.lua` ends its first line with the answer. @param {any} reply */
  #note(reply) {
    const [, word] = /^[^\n]* (replicated|alone)\n/.exec(String(reply?.[0]).slice(0, 120)) ?? [];
    if (word) this.isWaiting = word === "replicated" && !this.#isRefused;
    return word !== undefined && this.isWaiting;
  }

  /** A script that is sent a second time is answered from its receipt. @param {"evalSha" | "eval"} method @param {string} script @param {ScriptOptions} options @returns {Promise<unknown>} */
  async #run(method, script, options) {
    if (!this.isWaiting) {
      const reply = await runScript(this.client, method, script, options.keys, options.arguments);
      if (!this.#note(reply)) return reply;
    }
    try {
      return await this.#replicated[method](script, options);
    } catch (/** @type {any} */ error) {
      if (error?.code !== "ERR_NOT_REPLICATED") throw error;
      if (REFUSES_WAIT.test(messageOf(error.cause))) [this.#isRefused, this.isWaiting] = [true, false];
      else if (!error.cause) await pause(TICK_MS);
      if (this.isWaiting) throw error;
      return this.#run(method, script, options);
    }
  }
}

module.exports = { DefaultReplicas };
