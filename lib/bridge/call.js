// The JavaScript side of one run of a protocol: it carries requests out, and polls the Rust side with each answer.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const addon = require("../addon.js");
const { messageOf } = require("../errors.js");
const { favors, requests } = require("./requests.js");
const { claimsSoFar } = require("./sources.js");

/**
 * @typedef {object} World What a protocol reaches through its host.
 * @property {any} redis
 * @property {(raw: string) => string} rk
 * @property {any} log
 * @property {unknown} [input] A value that the protocol can name without sending it back.
 * @property {{ resolve(value: any): void, reject(reason: unknown): void }[]} [callers] Those who share a queue's script.
 *
 * @typedef {ReturnType<typeof addon.resume>} NativeCall
 */

/**
 * The calls that have a message on its way. Otherwise only the client's promises hold a call, so that an abandoned
 * one is collected. A `Map` that changes this often keeps its dead entries alive into the old generation.
 * @type {(Call | undefined)[]}
 */
const expecting = [];
/** @type {number[]} */
const freeSeats = [];

/** It is an `AsyncResource` to carry the caller's context across the threadsafe function, which has none. */
class Call extends AsyncResource {
  /**
   * @param {World} world
   * @param {(held: any[], ...outcome: any[]) => unknown} toResult
   * @param {(result: any) => void} resolve
   * @param {(reason: unknown) => void} reject
   */
  constructor({ redis, rk, log, input, callers }, toResult, resolve, reject) {
    super("adjudicate");
    this.redis = redis;
    this.rk = rk;
    this.log = log;
    this.callers = /** @type {NonNullable<typeof callers>} */ (callers);
    this.toResult = toResult;
    this.resolve = resolve;
    this.reject = reject;
    /**
     * The values that Rust names by slot: keys, replies, whatever was thrown.
     * @type {any[]}
     */
    this.held = [input];
    this.messages = 0;
    /** How many sources of scripts had been claimed at its last poll. Its commands leave behind those. */
    this.claimsSeen = 0;
    /** Its index in `expecting`, by which its messages find it. */
    this.seat = 0;
    /** @type {NativeCall} */
    this.native = /** @type {never} */ (undefined);
    /** @type {(favor: number, slot: number, a?: unknown, b?: unknown, c?: unknown, d?: unknown) => unknown} */
    this.serve = (favor, slot, a, b, c, d) => {
      try {
        return favors[favor](this, slot, a, b, c, d) ?? true;
      } catch (thrown) {
        this.held[slot] = thrown;
        return undefined;
      }
    };
  }

  /** @param {NativeCall} native */
  start(native) {
    this.native = native;
    this.#poll(addon.start, 0, undefined);
  }

  /** @param {any[]} message The call's seat, then for each request its kind, its slot, and its counted operands. */
  perform(message) {
    for (let at = 1; at < message.length; at += 3 + message[at + 2]) {
      const [request, slot, count] = [requests[message[at]], message[at + 1], message[at + 2]];
      let reply;
      try {
        reply = Promise.resolve(request(this, ...message.slice(at + 3, at + 3 + count)));
      } catch (thrown) {
        reply = Promise.reject(thrown);
      }
      reply.then(
        (value) => this.#answer(slot, value, true),
        (thrown) => this.#answer(slot, thrown, false),
      );
    }
  }

  /**
   * @param {number} slot
   * @param {unknown} value
   * @param {boolean} fulfilled
   */
  #answer(slot, value, fulfilled) {
    if (!fulfilled) {
      this.held[slot] = value;
      return this.#poll(addon.fail, slot, messageOf(value));
    }
    const reply = Array.isArray(value) ? value.map(plainReply) : plainReply(value);
    this.held[slot] = reply;
    this.#poll(addon.fulfil, slot, reply);
  }

  /**
   * @param {(native: NativeCall, serve: Call["serve"], seat: number, slot: number, answer: any) => number} poll
   * @param {number} slot
   * @param {unknown} answer
   */
  #poll(poll, slot, answer) {
    if (this.messages++ === 0) expecting[(this.seat = freeSeats.pop() ?? expecting.length)] = this;
    try {
      this.messages += poll(this.native, this.serve, this.seat, slot, answer);
    } catch (error) {
      this.reject(error);
    }
    this.claimsSeen = claimsSoFar();
    this.release();
  }

  /** Counts off a message that has come, or a poll that has ended. */
  release() {
    if (--this.messages > 0) return;
    expecting[this.seat] = undefined;
    freeSeats.push(this.seat);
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
 * @param {...any} message
 */
function dispatch(...message) {
  const call = expecting[message[0]];
  if (call === undefined) return;
  call.release();
  call.runInAsyncScope(call.perform, call, message);
}

exports.Call = Call;
exports.dispatch = dispatch;
