// The JavaScript side of one run of a protocol: it carries requests out, and polls the Rust side with each answer.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const addon = require("../addon.js");
const { messageOf } = require("../errors.js");
const table = require("./call-table.js");
const { callbacks, requests } = require("./requests.js");
const { claimsSoFar } = require("./sources.js");

/**
 * @typedef {object} World What a protocol reaches through its host.
 * @property {any} redis
 * @property {(raw: string) => string} rk
 * @property {any} log
 * @property {unknown} [input] A value that the protocol can name without sending it back.
 * @property {{ resolve(value: any): void, reject(reason: unknown): void }[]} [callers] Those who share a queue's script.
 *
 * @typedef {ReturnType<typeof addon.createBridge>} Bridge
 * @typedef {(bridge: Bridge, callId: number, hasLogger: boolean) => void} Protocol Adds a call's future to the bridge.
 */

/** It is an `AsyncResource` to carry the caller's context across the threadsafe function, which has none. */
class Call extends AsyncResource {
  /**
   * @param {Bridge} bridge
   * @param {World} world
   * @param {(values: any[], ...outcome: any[]) => unknown} toResult
   * @param {(result: any) => void} resolve
   * @param {(reason: unknown) => void} reject
   */
  constructor(bridge, { redis, rk, log, input, callers }, toResult, resolve, reject) {
    super("adjudicate");
    this.bridge = bridge;
    this.redis = redis;
    this.rk = rk;
    this.log = log;
    this.callers = /** @type {NonNullable<typeof callers>} */ (callers);
    this.toResult = toResult;
    this.resolve = resolve;
    this.reject = reject;
    /**
     * The values that stay in JavaScript, and that Rust names by their index here: keys, replies, whatever was thrown.
     * @type {any[]}
     */
    this.values = [input];
    /** How many of its requests are on their way through the threadsafe function. */
    this.expectedRequests = 0;
    /**
     * `claimsSoFar()` at its last poll. The script sources counted there were sent before this call's next commands.
     */
    this.claimsSeen = 0;
    /** Its future is gone, and its id may soon be another call's. */
    this.hasEnded = false;
    /** The call table has registered it, to free its future in the addon if it is garbage collected. */
    this.isWatched = false;
    this.id = table.newId();
  }

  /** @param {Protocol} protocol */
  start(protocol) {
    table.keep(this);
    protocol(this.bridge, this.id, this.log !== undefined && this.log !== null);
    this.#polled(addon.start(this.bridge, this.id, this, serve));
  }

  /**
   * @param {number} kind
   * @param {number} valueId
   * @param {any[]} operands
   */
  perform(kind, valueId, operands) {
    const fail = (/** @type {unknown} */ thrown) => this.#answer(valueId, thrown, false);
    try {
      Promise.resolve(requests[kind](this, operands)).then((value) => this.#answer(valueId, value, true), fail);
    } catch (thrown) {
      Promise.reject(thrown).catch(fail);
    }
  }

  /**
   * @param {number} valueId
   * @param {unknown} value
   * @param {boolean} fulfilled
   */
  #answer(valueId, value, fulfilled) {
    if (this.hasEnded) return;
    try {
      if (fulfilled) {
        const reply = (this.values[valueId] = Array.isArray(value) ? value.map(plainReply) : plainReply(value));
        this.#polled(addon.fulfil(this.bridge, this.id, this, serve, valueId, reply));
      } else {
        this.values[valueId] = value;
        this.#polled(addon.fail(this.bridge, this.id, this, serve, valueId, messageOf(value)));
      }
    } catch (error) {
      this.reject(error);
    }
  }

  /** @param {number} newRequests */
  #polled(newRequests) {
    this.claimsSeen = claimsSoFar();
    this.expectedRequests += newRequests;
    if (this.expectedRequests > 0) table.keep(this);
    else if (this.hasEnded) table.remove(this);
  }
}

/**
 * Carries out a callback. It gives `undefined` only if that threw.
 * @this {Call}
 * @param {number} callback
 * @param {number} valueId
 * @param {unknown} [a]
 * @param {unknown} [b]
 * @param {unknown} [c]
 * @param {unknown} [d]
 */
function serve(callback, valueId, a, b, c, d) {
  try {
    return callbacks[callback](this, valueId, a, b, c, d) ?? true;
  } catch (thrown) {
    this.values[valueId] = thrown;
    return undefined;
  }
}

/**
 * Clients can be set to give bytes for strings, and bigints for numbers.
 * @param {unknown} reply
 */
function plainReply(reply) {
  if (ArrayBuffer.isView(reply)) return Buffer.from(reply.buffer, reply.byteOffset, reply.byteLength).toString();
  return typeof reply === "bigint" ? Number(reply) : reply;
}

/**
 * The threadsafe function's target. It must not throw, which would end the process.
 * @param {...any} message For each request its call's id, its kind, the value id for its reply, the number of its operands, and those.
 */
function dispatch(...message) {
  for (let at = 0; at < message.length; at += 4 + message[at + 3]) {
    const call = table.takeRequest(message[at]);
    const operands = message.slice(at + 4, at + 4 + message[at + 3]);
    call?.runInAsyncScope(call.perform, call, message[at + 1], message[at + 2], operands);
  }
}

exports.Call = Call;
exports.dispatch = dispatch;
