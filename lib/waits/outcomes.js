// `outcome`: waits for waits to end. All the pending calls of a queue share one read.
"use strict";

const { TEN_YEARS_MS } = require("../addon.js");
const read = require("../arguments.js");
const { codedError, isHopeless } = require("../errors.js");
const { readName, readOptions } = require("./arguments.js");
const { Clock } = require("./clock.js");

/**
 * @import * as api from "./index.js"
 * @typedef {{ resolve(wait: api.Wait | null): void, reject(reason: unknown): void }} Pending
 */

const OPTIONS = new Set(["timeoutMs", "abortSignal"]);
const ENDED = new Set(["done", "dead", "cancelled"]);
const POLL_MS = 100;
/** With a subscriber, polls only make up for a lost message. */
const SUBSCRIBED_POLL_MS = 10_000;
const IDS_IN_A_READ = 2000;
/** How long a call whose time is up waits for its last read. */
const LAST_READ_MS = 2000;

class Outcomes {
  #queue;
  #get;
  #clock = new Clock();
  /** By the wait's id. @type {Map<string, Set<Pending>>} */
  #pending = new Map();
  /** The ids that no read has covered yet. @type {Set<string>} */
  #unread = new Set();
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {(() => Promise<void>) | undefined} */
  #stopListening;
  #isListening = false;
  /** Whether the next read is far off, because messages will come. */
  #isResting = false;

  /** @param {import("./open.js").OpenQueue} queue @param {(id: string) => Promise<api.Wait | null>} get */
  constructor(queue, get) {
    this.#queue = queue;
    this.#get = get;
  }

  /**
   * @param {string} givenId
   * @param {api.OutcomeOptions} givenOptions
   * @returns {Promise<api.Wait | null>}
   */
  async await(givenId, givenOptions) {
    const id = readName("id", givenId);
    const options = readOptions("outcome", givenOptions, OPTIONS);
    const timeoutMs = read.readNumber("timeoutMs", options.timeoutMs);
    if (!(timeoutMs >= 0 && timeoutMs <= TEN_YEARS_MS)) {
      throw codedError("ERR_OUT_OF_RANGE", `timeoutMs must be from 0 to ten years, in milliseconds, got ${timeoutMs}`);
    }
    const abortSignal = read.optional(read.readAbortSignal, "abortSignal", options.abortSignal);
    if (abortSignal?.aborted) throw abortSignal.reason;

    /** @type {Pending} */
    let pending = /** @type {never} */ (undefined);
    const settled = new Promise((resolve, reject) => (pending = { resolve, reject }));
    const abort = () => pending.reject(abortSignal?.reason);
    const stopTimer = this.#endAt(this.#clock.now() + timeoutMs, id, pending);
    abortSignal?.addEventListener("abort", abort);
    this.#add(id, pending);
    try {
      return await settled;
    } finally {
      stopTimer();
      abortSignal?.removeEventListener("abort", abort);
      this.#remove(id, pending);
    }
  }

  /**
   * At `due`, settles the call with the wait as it then is. Gives the function that stops its timer.
   * @param {number} due
   * @param {string} id
   * @param {Pending} pending
   */
  #endAt(due, id, pending) {
    const giveUp = () =>
      pending.reject(codedError("ERR_REDIS_TIMEOUT", "Redis did not answer when timeoutMs had passed"));
    const check = () => {
      const left = due - this.#clock.now();
      if (left > 0) return void (timer = this.#clock.setTimeout(check, left));
      this.#get(id).then(pending.resolve, pending.reject);
      // The timer is set in a microtask. Otherwise one jump of a fake clock would fire it too, before the read's reply.
      void Promise.resolve().then(() => isStopped || (timer = this.#clock.setTimeout(giveUp, LAST_READ_MS)));
    };
    let [timer, isStopped] = [this.#clock.setTimeout(check, due - this.#clock.now()), false];
    return () => {
      isStopped = true;
      clearTimeout(timer);
    };
  }

  /** @param {string} id @param {Pending} pending */
  #add(id, pending) {
    this.#pending.set(id, (this.#pending.get(id) ?? new Set()).add(pending));
    if (this.#unread.size === 0) void Promise.resolve().then(() => this.#readNew());
    this.#unread.add(id);
    if (this.#timer) return;
    this.#pollAfter(POLL_MS);
    const { messages } = this.#queue;
    this.#stopListening = messages?.subscriber.listen(messages.channel, {
      onMessage: (message) => this.#hear(message),
      onChange: (isListening) => {
        this.#isListening = isListening;
        this.#pollAfter(0);
      },
    });
  }

  /** @param {string} message "ended", and then ids. */
  #hear(message) {
    if (!message.startsWith("ended ")) return;
    for (const id of message.split(" ")) this.#settleIfEnded(id).catch(() => this.#pollSoon());
  }

  /** @param {number} ms */
  #pollAfter(ms) {
    clearTimeout(this.#timer);
    this.#timer = this.#clock.setTimeout(() => this.#poll(), ms);
    this.#isResting = ms > POLL_MS;
  }

  /** A read has failed, so no message can be counted on for its waits. */
  #pollSoon() {
    if (this.#timer && this.#isResting) this.#pollAfter(POLL_MS);
  }

  /** @param {string} id @param {Pending} pending */
  #remove(id, pending) {
    const calls = this.#pending.get(id);
    if (calls?.delete(pending) && calls.size === 0) this.#pending.delete(id);
    if (this.#pending.size > 0) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isListening = false;
    void this.#stopListening?.();
  }

  async #readNew() {
    const ids = [...this.#unread];
    this.#unread.clear();
    if (!(await this.#read(ids))) this.#pollSoon();
  }

  async #poll() {
    // The next poll is set before this read, which may never be answered. It is set in a microtask, so that one jump of
    // a fake clock causes only one read.
    await Promise.resolve();
    if (!this.#timer) return;
    this.#pollAfter(SUBSCRIBED_POLL_MS);
    const timer = this.#timer;
    const mayRest = await this.#read([...this.#pending.keys()]);
    if (this.#timer === timer) this.#pollAfter(mayRest ? SUBSCRIBED_POLL_MS : POLL_MS);
  }

  /**
   * Settles the calls on those of these waits that have ended. Gives whether a message will tell of the others.
   * @param {string[]} allIds
   * @param {boolean} [asksForMessages]
   * @returns {Promise<boolean>}
   */
  async #read(allIds, asksForMessages = this.#isListening) {
    const channel = asksForMessages ? this.#queue.messages?.channel : undefined;
    let mayRest = true;
    for (let from = 0; from < allIds.length; from += IDS_IN_A_READ) {
      const ids = allIds.slice(from, from + IDS_IN_A_READ);
      try {
        const result = await this.#queue.link.call({ watch: { ids, channel, ms: 2 * SUBSCRIBED_POLL_MS } });
        mayRest &&= result.mayRest;
        await Promise.all(result.ended.map((/** @type {number} */ at) => this.#settleIfEnded(ids[at])));
      } catch (error) {
        // Asking for messages is a write, which a replica or an ACL may refuse while it allows the read.
        if (channel) return await this.#read(allIds.slice(from), false).then(() => false);
        // The calls go on waiting through an outage, which may end in time. They reject on an error that no retry
        // cures.
        if (!isHopeless(error)) return false;
        for (const id of ids) for (const { reject } of this.#pending.get(id) ?? []) reject(error);
      }
    }
    return mayRest;
  }

  /** A dead wait may have been retried since the read. @param {string} id */
  async #settleIfEnded(id) {
    if (!this.#pending.has(id)) return;
    const wait = await this.#get(id);
    if (wait && !ENDED.has(wait.status)) return;
    // Each caller may change its own copy.
    [...(this.#pending.get(id) ?? [])].forEach(({ resolve }, at) => resolve(at === 0 ? wait : structuredClone(wait)));
  }
}

exports.Outcomes = Outcomes;
