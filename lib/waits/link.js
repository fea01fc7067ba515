// Sends a queue's calls. Those that are made in one turn of the event loop share a script, and so does a worker's
// exchange. Commands leave at the end of a turn in any case, so a lone call waits no longer for this.
"use strict";

const addon = require("../addon.js");
const { run } = require("../bridge/run.js");
const { wakeWorkers } = require("./worker.js");

/** @import { Worker } from "./worker.js" */

/**
 * @typedef {object} Caller
 * @property {(value: any) => void} resolve
 * @property {(reason: unknown) => void} reject
 *
 * @typedef {object} Batch
 * @property {string[]} calls The JSON of each call's request and its number of texts.
 * @property {string[]} texts
 * @property {Caller[]} callers
 * @property {number} size In UTF-16 code units.
 */

const MAX_CALLS = 32;
const MAX_SIZE = 128 << 10;
/** A host or a link may refuse a request for its size. A call this large goes alone, so that only it would fail. */
const LARGE = 32 << 10;

/** @returns {Batch} */
const emptyBatch = () => ({ calls: [], texts: [], callers: [], size: 0 });

/** @param {unknown[]} _held @param {unknown} value */
const firstOutcome = (_held, value) => value;

class Link {
  #native;
  #key;
  #world;
  /** @type {Batch[]} */
  #batches = [];
  /** The workers that have an exchange to send. @type {Set<Worker>} */
  #workers = new Set();
  #hasSignal = false;
  #isScheduled = false;

  /**
   * @param {ReturnType<typeof addon.createQueue> & {}} native
   * @param {string} key The key of the queue's records, by which its workers are found.
   * @param {import("../bridge/call.js").World} world
   */
  constructor(native, key, world) {
    this.#native = /** @type {any} */ (native);
    this.#key = key;
    this.#world = world;
  }

  /**
   * @param {object} request As `src/waits/request.rs` takes it.
   * @param {string[]} [texts] Users' JSON.
   * @returns {Promise<any>}
   */
  call(request, texts = []) {
    const json = JSON.stringify([request, texts.length]);
    const size = texts.reduce((sum, text) => sum + text.length, json.length);
    const batch = this.#batchFor(size, MAX_CALLS);
    batch.calls.push(json);
    batch.texts.push(...texts);
    this.#hasSignal ||= "signal" in request;
    this.#schedule();
    return new Promise((resolve, reject) => batch.callers.push({ resolve, reject }));
  }

  /** The worker is asked for its exchange at the end of this turn. @param {Worker} worker */
  expectExchange(worker) {
    this.#workers.add(worker);
    this.#schedule();
  }

  /** @param {number} size @param {number} maxCalls */
  #batchFor(size, maxCalls) {
    let batch = this.#batches.at(-1);
    if (!batch || size >= LARGE || batch.size + size > MAX_SIZE || batch.calls.length >= maxCalls) {
      this.#batches.push((batch = emptyBatch()));
    }
    batch.size += size >= LARGE ? Infinity : size;
    return batch;
  }

  #schedule() {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    void run(this.#world, firstOutcome, addon.nextTurn).then(() => this.#flush());
  }

  #flush() {
    // An idle worker of this process then claims in the very script that carries the signal.
    if (this.#hasSignal) wakeWorkers(this.#key);
    const workers = [...this.#workers];
    this.#workers.clear();
    this.#hasSignal = this.#isScheduled = false;

    /** @type {Map<Batch, Worker>} */
    const riders = new Map();
    for (const worker of workers) {
      const exchange = worker.transmit();
      if (!exchange) continue;
      const batch = this.#batchFor(exchange.goesAlone ? LARGE : exchange.bytes, Infinity);
      batch.callers.push(exchange);
      batch.size = Infinity;
      riders.set(batch, worker);
    }
    for (const batch of this.#batches.splice(0)) this.#send(batch, riders.get(batch));
    for (const worker of workers) worker.step();
  }

  /** @param {Batch} batch @param {Worker | undefined} worker */
  #send({ calls, texts, callers }, worker) {
    run({ ...this.#world, callers }, firstOutcome, (bridge) =>
      addon.runCalls(bridge, this.#native, `[${calls}]`, texts, worker?.native),
    ).then(
      (isWaitDue) => isWaitDue && wakeWorkers(this.#key),
      (error) => callers.forEach(({ reject }) => reject(error)),
    );
  }
}

exports.Link = Link;
