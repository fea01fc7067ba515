// A client whose scripts are answered only once enough replicas have what they wrote.
"use strict";

const { codedError, messageOf } = require("../errors.js");

/**
 * @typedef {{ keys: string[], arguments: string[] }} ScriptOptions
 *
 * @typedef {object} Pending
 * @property {Omit<import("./pipelines.js").ScriptAndWait, "replicas" | "timeoutMs">} request
 * @property {number} since When its time began to run.
 * @property {NodeJS.Timeout} [timer]
 * @property {(reply: unknown) => void} resolve
 * @property {(reason: unknown) => void} reject
 */

/**
 * Redis serves a connection's `WAIT`s one after another, so their timeouts add up. Only this many are sent ahead, and
 * only one after a timeout. The other scripts stay here, where their time can run out together.
 */
const MAX_IN_FLIGHT = 4;
/** Redis's errors begin with a word in capitals. A cluster client may put its own words first. */
const FROM_REDIS = /^([A-Z]+ |Too many Cluster redirections)/;
const REFUSES_WAIT = /^(NOPERM|ERR unknown command|ERR command) [^'`]*['`]wait['`]/i;
const ABOUT_WAIT = new RegExp(`^(ERR WAIT|UNBLOCKED) |${REFUSES_WAIT.source}`, "i");

class ReplicatedClient {
  #pipeline;
  #replicas;
  #timeoutMs;
  /** Oldest first. @type {Set<Pending>} */
  #unsent = new Set();
  /** Those whose callers still wait, oldest first. @type {Set<Pending>} */
  #sent = new Set();
  #inFlight = 0;
  #maxInFlight = MAX_IN_FLIGHT;
  #confirmedAt = -Infinity;
  isWaiting = true;

  /** @param {import("./pipelines.js").Pipeline} pipeline @param {number} replicas @param {number} timeoutMs */
  constructor(pipeline, replicas, timeoutMs) {
    this.#pipeline = pipeline;
    this.#replicas = replicas;
    this.#timeoutMs = timeoutMs;
  }

  /** @param {string} script @param {ScriptOptions} options */
  evalSha(script, { keys, arguments: args }) {
    return this.#submit({ method: "evalSha", script, keys, args });
  }

  /** @param {string} script @param {ScriptOptions} options */
  eval(script, { keys, arguments: args }) {
    return this.#submit({ method: "eval", script, keys, args });
  }

  /** @param {Pending["request"]} request */
  #submit(request) {
    return new Promise((resolve, reject) => {
      /** @type {Pending} */
      const pending = { request, since: performance.now(), resolve, reject };
      this.#unsent.add(pending);
      this.#watch(pending);
      this.#sendMore();
    });
  }

  /** A script that is in line behind others loses no time while those are confirmed. @param {Pending} pending */
  #timeLeft(pending) {
    if (this.#unsent.has(pending)) pending.since = Math.max(pending.since, this.#confirmedAt);
    return Math.ceil(pending.since + this.#timeoutMs - performance.now());
  }

  /** @param {Pending} pending */
  #watch(pending) {
    const left = this.#timeLeft(pending);
    if (left <= 0) return this.#timeOut(pending);
    // Timers run before sockets are read, so after a stall of the event loop the answer may be there already.
    pending.timer = setTimeout(() => setImmediate(() => pending.timer && this.#watch(pending)), left);
  }

  /** @param {Pending} pending */
  #stopWatching(pending) {
    clearTimeout(pending.timer);
    pending.timer = undefined;
    this.#unsent.delete(pending);
    this.#sent.delete(pending);
  }

  /** Redis runs a script only once the `WAIT` before it has ended, so its time starts anew. @param {Pending} pending */
  #confirm(pending) {
    this.#confirmedAt = performance.now();
    this.#maxInFlight = MAX_IN_FLIGHT;
    let isBehind = false;
    for (const each of this.#sent) {
      if (isBehind) each.since = this.#confirmedAt;
      isBehind ||= each === pending;
    }
  }

  /** @param {Pending} pending */
  #timeOut(pending) {
    this.#stopWatching(pending);
    this.#maxInFlight = 1;
    const replicas = this.#replicas === 1 ? "a replica has" : `${this.#replicas} replicas have`;
    const message = `Redis did not confirm within ${this.#timeoutMs} ms that ${replicas} the change`;
    pending.reject(codedError("ERR_NOT_REPLICATED", message));
  }

  #sendMore() {
    for (const pending of this.#unsent) {
      if (this.#inFlight >= this.#maxInFlight) return;
      const left = this.#timeLeft(pending);
      // To `WAIT`, a timeout of 0 means for ever.
      if (left > 0) void this.#send(pending, left);
      else this.#timeOut(pending);
    }
  }

  /** @param {Pending} pending @param {number} timeoutMs */
  async #send(pending, timeoutMs) {
    this.#unsent.delete(pending);
    this.#sent.add(pending);
    const release = this.#takePlace();
    try {
      const [reply, acknowledged] = await this.#pipeline({ ...pending.request, replicas: this.#replicas, timeoutMs });
      if (Number(acknowledged) >= this.#replicas) {
        this.#confirm(pending);
        pending.resolve(reply);
      } else {
        this.#timeOut(pending);
      }
    } catch (cause) {
      const message = messageOf(cause);
      // The addon acts on Redis's refusal of a script, such as `NOSCRIPT`, so that stays as it is.
      if (FROM_REDIS.test(message) && !ABOUT_WAIT.test(message)) pending.reject(cause);
      else pending.reject(codedError("ERR_NOT_REPLICATED", `WAIT did not confirm the change: ${message}`, { cause }));
    }
    this.#stopWatching(pending);
    release();
  }

  /**
   * Gives the function that frees the place. A silent connection loses it once its `WAIT`s must have ended, since the
   * client may have found another master by then.
   */
  #takePlace() {
    let isHeld = true;
    const release = () => {
      if (!isHeld) return;
      isHeld = false;
      clearTimeout(timer);
      this.#inFlight--;
      this.#sendMore();
    };
    const timer = setTimeout(release, (++this.#inFlight + 1) * this.#timeoutMs).unref();
    return release;
  }
}

module.exports = { REFUSES_WAIT, ReplicatedClient };
