// Delivers notices for a worker. It runs beside the worker's handlers, and has places of its own, so that a slow
// `onNotice` delays no handler. `src/waits/approval/notices.rs` decides what is due.
"use strict";

const { channels, trace } = require("../events/tracing.js");
const { readJson } = require("./arguments.js");
const { describeThrown, messageFor } = require("./handler-errors.js");
const { toWait } = require("./results.js");

/**
 * @typedef {{ concurrency: number, leaseMs: number }} Courier The worker's options, as the addon has read them.
 * @typedef {{ id: string, wait?: string, notices: any[] }} Taken
 * @typedef {(line: { level: "info" | "warn", message: string, id?: string, err?: string }) => void} Log
 */

const MAX_SENT_BYTES = 1 << 10;
/** What a delivery came to is stored in this many tries, or else the notice is repeated when its lease ends. */
const SETTLE_TRIES = 3;

/** What `onNotice` returned, if it can be kept. The message has gone out, so this is never a failure. @param {unknown} value */
function sentJson(value) {
  try {
    const json = readJson("sent", value);
    return Buffer.byteLength(json) <= MAX_SENT_BYTES ? json : undefined;
  } catch {
    return undefined;
  }
}

class Notices {
  #queue;
  #onNotice;
  #clock;
  #worker;
  /** @type {Courier | undefined} */
  #courier;
  /** The requests and deliveries that are under way. @type {Set<Promise<unknown>>} */
  #busy = new Set();
  /** @type {(() => void) | undefined} */
  #onStop;
  #places = 0;
  #isTaking = false;
  #mayBeDue = false;
  /** When it was stopped, plus `graceMs`. @type {number | undefined} */
  #abandonAt;
  /** How many notices it has tried to deliver, and why it last failed to reach Redis. */
  count = 0;
  /** @type {unknown} */
  error;

  /** @param {import("./open.js").OpenQueue} queue @param {Function} onNotice @param {import("./clock.js").Clock} clock @param {{ log: Log, onIdle: () => void }} worker */
  constructor(queue, onNotice, clock, worker) {
    this.#queue = queue;
    this.#onNotice = onNotice;
    this.#clock = clock;
    this.#worker = worker;
  }

  /** Delivers what is due, until nothing is. @param {Courier} courier */
  start(courier) {
    this.#courier = courier;
    this.error = undefined;
    this.#mayBeDue = true;
    this.#takeMore();
  }

  /** @param {number | undefined} graceMs */
  stop(graceMs) {
    this.#abandonAt ??= this.#clock.now() + (graceMs ?? Infinity);
    this.#onStop?.();
  }

  /** Resolves once nothing is under way, or the grace is over. A notice that is left is repeated when its lease ends. */
  async idle() {
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    await new Promise((resolve) => {
      this.#onStop = () => (timer ??= this.#clock.setTimeout(resolve, Number(this.#abandonAt) - this.#clock.now()));
      if (this.#abandonAt !== undefined) this.#onStop();
      const ended = () => (this.#busy.size > 0 ? void Promise.all(this.#busy).then(ended) : resolve(undefined));
      ended();
    });
    this.#onStop = undefined;
    clearTimeout(timer);
  }

  /** @param {Promise<unknown>} work */
  #track(work) {
    const tracked = work
      .catch((error) => void (this.error = error))
      .then(() => {
        this.#busy.delete(tracked);
        this.#takeMore();
        // The worker could not tell when the next notice is due while these were.
        if (this.#busy.size === 0 && !this.error) this.#worker.onIdle();
      });
    this.#busy.add(tracked);
  }

  #takeMore() {
    const courier = /** @type {Courier} */ (this.#courier);
    const room = courier.concurrency - this.#places;
    if (this.#abandonAt !== undefined || this.#isTaking || !this.#mayBeDue || room <= 0) return;
    [this.#isTaking, this.#mayBeDue] = [true, false];
    const take = async () => {
      const since = this.#clock.now();
      /** @type {Taken[] | null} */
      const waits = await this.#within(
        this.#queue.link.call({ takeNotices: { courier, room } }),
        since,
        "Redis did not answer",
      );
      this.#mayBeDue ||= waits !== null;
      for (const { id, wait, notices } of waits ?? [])
        for (const notice of notices) this.#track(this.#deliver(id, wait, notice, since));
      const locked = waits?.find(({ notices }) => notices.length === 0);
      if (locked) throw new Error(`wait ${locked.id} is encrypted under a key that this process lacks`);
    };
    this.#track(take().finally(() => (this.#isTaking = false)));
  }

  /** Rejects once a lease that began at `since` has ended. @template T @param {T} work @param {number} since @param {string} message */
  async #within(work, since, message) {
    const left = since + /** @type {Courier} */ (this.#courier).leaseMs - this.#clock.now();
    let timer;
    const ended = new Promise((_, reject) => (timer = this.#clock.setTimeout(() => reject(new Error(message)), left)));
    try {
      return /** @type {Awaited<T>} */ (await Promise.race([work, ended]));
    } finally {
      clearTimeout(timer);
    }
  }

  /** @param {string} waitId @param {string | undefined} json @param {any} taken @param {number} since */
  async #deliver(waitId, json, { number, attempt, ...notice }, since) {
    /** @type {{ number: number, attempt: number, sent?: string, error?: string }} */
    const delivery = { number, attempt };
    this.#places++;
    this.count++;
    try {
      if (json === undefined) throw new Error("park_blob_tampered");
      const result = await this.#within(
        this.#call({ ...notice, wait: toWait(JSON.parse(json)) }, attempt),
        since,
        "onNotice ran past leaseMs",
      );
      if (notice.type === "asked" && result !== undefined) delivery.sent = sentJson(result);
    } catch (thrown) {
      delivery.error = describeThrown(thrown).details;
    }
    this.#places--;
    this.#takeMore();
    await this.#settle(waitId, delivery);
  }

  /** @param {any} notice @param {number} attempt */
  #call(notice, attempt) {
    const call = () => this.#onNotice.call(undefined, notice);
    if (channels.notice.hasSubscribers === false) return call();
    const event = {
      queue: this.#queue.name,
      id: notice.wait.id,
      noticeId: notice.id,
      type: notice.type,
      to: notice.to,
      attempt,
    };
    return trace(channels.notice, event, call, () => ({ outcome: "delivered" }));
  }

  /** By wait, the deliveries that have ended while an earlier one of it is being stored. @type {Map<string, object[]>} */
  #unsettled = new Map();

  /** The deliveries of one wait share commits, which would otherwise overtake one another. @param {string} id @param {object} delivery */
  async #settle(id, delivery) {
    const waiting = this.#unsettled.get(id);
    if (waiting) return void waiting.push(delivery);
    const deliveries = [delivery];
    this.#unsettled.set(id, deliveries);
    try {
      // The wait's other deliveries may be about to end.
      await Promise.resolve();
      for (let failures = 0; deliveries.length > 0;) {
        const [count, request] = [deliveries.length, { id, courier: this.#courier, deliveries, jitter: Math.random() }];
        try {
          const hasGivenUp = await this.#within(
            this.#queue.link.call({ settleNotices: request }),
            this.#clock.now(),
            "Redis did not answer",
          );
          if (hasGivenUp) this.#worker.log({ level: "warn", message: "[waits] notice could not be delivered", id });
          deliveries.splice(0, count);
        } catch (error) {
          if (++failures < SETTLE_TRIES) continue;
          this.#worker.log({ level: "warn", message: "[waits] notice will be repeated", id, err: messageFor(error) });
          throw error;
        }
      }
    } finally {
      this.#unsettled.delete(id);
    }
  }
}

exports.Notices = Notices;
