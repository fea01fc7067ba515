// Sends a queue's calls to Redis. The calls that are made in one turn of the event loop form a batch, which one run of
// the queue's script carries out. A worker's exchange (its request to report on waits and claim more) joins the batch
// if it fits. Every command leaves at the end of a turn in any case, so batching does not delay a call that is alone.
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
 * @property {boolean} hasSignal
 * @property {boolean} holdsTheLine One of its calls reads before it writes, and later batches must not get in between.
 * @property {number} size In bytes.
 */

/** With small batches, this process prepares one while Redis runs another. */
const MAX_CALLS = 12;
const MAX_SIZE = 128 << 10;
/** A hosted Redis or a proxy may refuse a large request. A call of this size goes alone, so that it fails no other. */
const LARGE = 32 << 10;
/** How long a batch may hold the line, so that a reply that never comes stops no later call for good. */
const HOLD_MS = 2000;

/**
 * The requests that change no wait, and so need not wait for replicas. `watch` may store a request for messages, but
 * losing that in a failover only delays an `outcome` until its next poll.
 */
const READS = ["get", "history", "list", "feed", "stats", "health", "watch"];

/** The requests that read before they write, and that a later call must not overtake. */
const STEERING = ["steer", "erase", "answer", "reassign"];

/** @returns {Batch} */
const emptyBatch = () => ({ calls: [], texts: [], callers: [], hasSignal: false, holdsTheLine: false, size: 0 });

/** @param {unknown[]} _values @param {unknown} value */
const firstOutcome = (_values, value) => value;

class Link {
  #native;
  #key;
  #world;
  #replicated;
  /** @type {Batch[]} */
  #batches = [];
  /**
   * While replicas must confirm writes, reads are batched apart, so that they do not wait for replicas as writes do.
   * @type {Batch[]}
   */
  #readBatches = [];
  /** The workers to ask for an exchange, and to step, at the end of this turn. @type {Set<Worker>} */
  #workers = new Set();
  #isScheduled = false;
  /**
   * Set while the next batch is held back: see `#holdBack`. Calling it lets that batch go.
   * @type {(() => void) | undefined}
   */
  #release;
  /** The batch that holds the line. Workers' exchanges still go. @type {Batch | undefined} */
  #holder;

  /**
   * @param {ReturnType<typeof addon.createQueue> & {}} native
   * @param {string} key The key of the queue's records, by which its workers are found.
   * @param {import("../bridge/call.js").World} world
   * @param {{ isWaiting: boolean }} [replicated] The client that writes go through, in place of the world's.
   */
  constructor(native, key, world, replicated) {
    this.#native = /** @type {any} */ (native);
    this.#key = key;
    this.#world = world;
    this.#replicated = replicated;
  }

  /**
   * @param {object} request As `src/waits/request.rs` takes it.
   * @param {string[]} [texts] Users' JSON.
   * @returns {Promise<any>}
   */
  call(request, texts = []) {
    const json = JSON.stringify([request, texts.length]);
    const size = texts.reduce((sum, text) => sum + Buffer.byteLength(text), Buffer.byteLength(json));
    const isSeparateRead = this.#replicated?.isWaiting && READS.some((name) => name in request);
    const batch = this.#batchFor(isSeparateRead ? this.#readBatches : this.#batches, "erase" in request ? LARGE : size);
    batch.calls.push(json);
    batch.texts.push(...texts);
    batch.hasSignal ||= "signal" in request;
    batch.holdsTheLine ||= STEERING.some((name) => name in request);
    this.#schedule();
    return new Promise((resolve, reject) => batch.callers.push({ resolve, reject }));
  }

  /** The worker is asked for its exchange at the end of this turn. @param {Worker} worker */
  expectExchange(worker) {
    this.#workers.add(worker);
    this.#schedule();
  }

  /** @param {Batch[]} batches @param {number} size */
  #batchFor(batches, size) {
    let batch = batches.at(-1);
    if (!batch || size >= LARGE || batch.size + size > MAX_SIZE || batch.calls.length >= MAX_CALLS) {
      batches.push((batch = emptyBatch()));
    }
    // An infinite size keeps every later call out of a large call's batch.
    batch.size += size >= LARGE ? Infinity : size;
    return batch;
  }

  #schedule() {
    if (this.#isScheduled || this.#release) return;
    this.#isScheduled = true;
    void run(this.#world, firstOutcome, addon.nextTurn).then(() => this.#flush());
  }

  /**
   * Sends the oldest batch, all batches of reads, and each worker's exchange. A script carries one exchange at most.
   */
  #flush() {
    const batch = this.#holder ? undefined : this.#batches.shift();
    // Waking this thread's idle workers now lets one claim the released wait in the script that carries the signal.
    if (batch?.hasSignal) wakeWorkers(this.#key);
    const workers = [...this.#workers];
    this.#workers.clear();
    this.#isScheduled = false;

    /** @type {[Batch, Worker | undefined][]} */
    const scripts = batch ? [[batch, undefined]] : [];
    for (const worker of workers) {
      const exchange = worker.transmit();
      if (!exchange) continue;
      const fits = batch && !scripts[0][1] && !exchange.goesAlone && exchange.bytes < LARGE && batch.size <= MAX_SIZE;
      const script = fits ? scripts[0] : scripts[scripts.push([emptyBatch(), undefined]) - 1];
      script[0].callers.push(exchange);
      script[1] = worker;
    }
    const { redis } = this.#world;
    // Reads go first, so that no `WAIT` of this turn holds them up.
    for (const each of this.#readBatches.splice(0)) this.#send(redis, each);
    for (const [each, worker] of scripts) this.#send(this.#replicated ?? redis, each, worker);
    if (this.#batches.length > 0 && !this.#holder) this.#holdBack();
    for (const worker of workers) worker.step();
  }

  /**
   * Delays the next batch until the client has written this one to its socket.
   *
   * Redis answers the scripts that it reads together only once it has run them all, and this process would sit idle
   * meanwhile. With the delay, this process prepares one batch while Redis runs another.
   *
   * The delay is two immediates, because node-redis writes in an immediate that it has not yet set. If fake timers hold
   * the immediates up, the next reply ends the delay instead.
   */
  #holdBack() {
    const release = () => {
      if (this.#release !== release) return;
      this.#release = undefined;
      this.#schedule();
    };
    this.#release = release;
    setImmediate(() => setImmediate(release));
  }

  /** @param {object} redis @param {Batch} batch @param {Worker} [worker] */
  #send(redis, batch, worker) {
    const { calls, texts, callers } = batch;
    const letGo = batch.holdsTheLine ? this.#holdTheLine(batch) : undefined;
    run({ ...this.#world, redis, callers }, firstOutcome, (bridge, callId) =>
      addon.runCalls(bridge, callId, this.#native, `[${calls}]`, texts, worker?.native),
    )
      .then(
        (isWaitDue) => isWaitDue && wakeWorkers(this.#key),
        (error) => callers.forEach(({ reject }) => reject(error)),
      )
      .then(() => (letGo?.(), this.#release?.()));
  }

  /** Gives the function that lets later batches go. @param {Batch} batch */
  #holdTheLine(batch) {
    const letGo = () => {
      clearTimeout(timer);
      if (this.#holder !== batch) return;
      this.#holder = undefined;
      if (this.#batches.length > 0) this.#schedule();
    };
    const timer = setTimeout(letGo, HOLD_MS).unref();
    this.#holder = batch;
    return letGo;
  }
}

exports.Link = Link;
