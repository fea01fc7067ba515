// Drives a worker's state machine, which is in the addon: it gives the machine events and the time, and carries out its
// actions. `src/waits/worker/mod.rs` explains the machine and its terms.
//
// An event does not run the machine at once. The worker registers with the queue's `Link`, which at the end of the
// event loop's turn calls `transmit` for the worker's next request to Redis (its exchange), and then `step`.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const addon = require("../addon.js");
const read = require("../arguments.js");
const { codedError, isHopeless, orThrow } = require("../errors.js");
const { readOptions } = require("./arguments.js");
const { Clock } = require("./clock.js");
const { messageFor } = require("./handler-errors.js");
const { HandlerRun } = require("./handler-run.js");
const { Notices } = require("./notices.js");
const { toWait } = require("./results.js");

/** @import * as api from "./index.js" */

const NUMBERS = /** @type {const} */ ([
  "concurrency",
  "leaseMs",
  "maxAttempts",
  "backoffMs",
  "pollMs",
  "handlerTimeoutMs",
  "graceMs",
]);
const WORK_OPTIONS = new Set([...NUMBERS, "onTimeout", "onVeto", "onNotice"]);
const DRAIN_OPTIONS = new Set([...WORK_OPTIONS, "abortSignal"]);

/** The workers that have not ended. @type {Set<Worker>} */
const openWorkers = new Set();

/** Has this thread's workers of a queue look for work now. @param {string} key The key of a queue's records. */
function wakeWorkers(key) {
  for (const worker of openWorkers) if (worker.key === key) worker.handle("wake");
}

/** It is an `AsyncResource` so that handlers run in the context that started it. */
class Worker extends AsyncResource {
  #queue;
  #handler;
  #onTimeout;
  #onVeto;
  #notices;
  #graceMs;
  #setting;
  #clock = new Clock();
  /** @type {Map<number, HandlerRun>} */
  #runs = new Map();
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  #timerAt = NaN;
  #stopListening;
  /** Whether the worker has warned that it cannot subscribe. */
  #hasWarnedOfRefusal = false;
  /** What the last failed exchange threw. @type {unknown} */
  #lastError;
  /** @type {(action: any) => void} */
  #finish = () => {};

  /**
   * @param {import("./open.js").OpenQueue} queue
   * @param {api.QueueHandler<any, any, any>} handler
   * @param {unknown} options
   * @param {boolean} isDrain
   */
  constructor(queue, handler, options, isDrain) {
    super("adjudicate:worker");
    this.#queue = queue;
    this.#handler = read.readFunction("handler", handler);
    const call = isDrain ? "drain" : "work";
    const given = readOptions(call, options, isDrain ? DRAIN_OPTIONS : WORK_OPTIONS);
    if (typeof given.onTimeout !== "function") {
      const message =
        `onTimeout must be a function, which runs in place of the handler when a wait times out: ` +
        `${call}(handler, { onTimeout: (wait) => { ... } }). If the handler tests wait.cause itself, pass { onTimeout: handler }`;
      throw codedError("ERR_INVALID_ARG_TYPE", message);
    }
    this.#onTimeout = given.onTimeout;
    this.#onVeto = read.optional(read.readFunction, "onVeto", given.onVeto);
    const onNotice = read.optional(read.readFunction, "onNotice", given.onNotice);
    this.#notices =
      onNotice &&
      new Notices(queue, onNotice, this.#clock, { log: (line) => this.#log(line), onIdle: () => this.handle("wake") });
    const numbers = Object.fromEntries(
      NUMBERS.map((name) => [name, read.optional(read.readNumber, name, given[name])]),
    );
    const times = { now: this.#clock.now(), wallNow: Date.now() };
    const messages = isDrain ? undefined : queue.messages;
    this.native = orThrow(
      addon.createWorker(queue.native, {
        ...numbers,
        ...times,
        isDrain,
        takesVetoes: this.#onVeto !== undefined,
        takesNotices: onNotice !== undefined,
        channel: messages?.channel,
      }),
    );
    const timeoutMs = Number.isFinite(numbers.handlerTimeoutMs) ? numbers.handlerTimeoutMs : undefined;
    this.#setting = { queue: queue.name, clock: this.#clock, timeoutMs, hasGroupsOf: queue.groupsOf !== undefined };
    this.#graceMs = numbers.graceMs;
    this.key = queue.key;

    /** @type {Promise<{ handled: number, failed: number, noticed: number }>} */
    this.ended = new Promise((resolve) => (this.#finish = resolve)).then(async ({ handled, failed, trouble }) => {
      if (trouble) this.#notices?.stop(this.#graceMs);
      await this.#notices?.idle();
      if (trouble) throw trouble.kind === "failed" ? this.#lastError : codedError(trouble.code, trouble.message);
      if (isDrain && this.#notices?.error) throw this.#notices.error;
      return { handled, failed, noticed: this.#notices?.count ?? 0 };
    });
    openWorkers.add(this);
    queue.link.expectExchange(this);
    this.#stopListening = messages?.subscriber.listen(messages.channel, {
      onMessage: (message) => message === "due" && this.handle("wake"),
      onChange: (isListening, refusal) => this.#noteSubscription(isListening, refusal),
    });
  }

  /** Stops claiming waits and taking notices. */
  stop() {
    this.#notices?.stop(this.#graceMs);
    this.handle("close");
  }

  async close() {
    this.stop();
    await Promise.all([this.ended, this.#stopListening?.()]);
  }

  /** @param {boolean} isListening @param {unknown} refusal */
  #noteSubscription(isListening, refusal) {
    this.handle({ subscribed: isListening });
    if (refusal && !this.#hasWarnedOfRefusal) {
      this.#log({ level: "warn", message: "[waits] no messages come, so the worker polls", err: messageFor(refusal) });
    }
    this.#hasWarnedOfRefusal = !isListening && (this.#hasWarnedOfRefusal || Boolean(refusal));
  }

  /**
   * Gives the machine an event. The machine acts on it at the end of this turn of the event loop, so that the events of
   * one turn share an exchange.
   * @param {object | string} event As `src/waits/worker/events.rs` takes it.
   * @param {string} [result]
   */
  handle(event, result) {
    if (!openWorkers.has(this)) return;
    orThrow(addon.handleEvent(this.native, this.#clock.now(), JSON.stringify(event), result));
    this.#queue.link.expectExchange(this);
  }

  /**
   * Has the machine build its next exchange, if one is due. The exchange stays in the addon. The link sends it, and
   * then calls the `resolve` or the `reject` that this gives.
   */
  transmit() {
    const transmission = addon.transmit(this.native, this.#clock.now());
    if (!transmission) return undefined;
    const resolve = () => {
      addon.handleAnswers(this.native, this.#clock.now());
      // The addon is still delivering this script's reply, perhaps to other calls too, so no handler may start yet.
      this.#stepSoon();
    };
    const reject = (/** @type {any} */ error) => {
      this.#lastError = error;
      this.handle({
        failed: { number: transmission.number, message: messageFor(error), isHopeless: isHopeless(error) },
      });
    };
    return { bytes: transmission.bytes, goesAlone: transmission.goesAlone, resolve, reject };
  }

  #stepSoon() {
    void Promise.resolve().then(() => this.step());
  }

  /** Carries out the machine's actions, and arranges its next step. */
  step() {
    if (openWorkers.has(this)) this.runInAsyncScope(this.#step, this);
  }

  #step() {
    while (openWorkers.has(this)) {
      const now = this.#clock.now();
      const next = addon.pollWorker(this.native, now);
      if (typeof next === "string") this.#act(JSON.parse(next));
      else return next <= now ? this.#queue.link.expectExchange(this) : this.#sleepUntil(next, now);
    }
  }

  /**
   * Sets the timer for the next step. An open worker always has one, which keeps the process alive. A timer that is
   * already set for sooner is left alone, since it only causes one extra step.
   * @param {number} time
   * @param {number} now
   */
  #sleepUntil(time, now) {
    if (this.#timerAt <= time) return;
    clearTimeout(this.#timer);
    this.#timerAt = time;
    this.#timer = this.#clock.setTimeout(() => {
      this.#timerAt = NaN;
      // A fake clock that is moved in one jump would otherwise run step after step, with no reply in between.
      this.#stepSoon();
    }, time - now);
  }

  /** @param {any} action An `Action` of `src/waits/worker/events.rs`. */
  #act(action) {
    switch (action.action) {
      case "start":
        return this.#start(action.run, toWait(action.wait));
      case "abort":
        return this.#runs.get(action.run)?.abort(action.code, action.message);
      case "notices":
        return this.#notices?.start(action.courier);
      case "log":
        return this.#log(action);
      case "finish":
        openWorkers.delete(this);
        clearTimeout(this.#timer);
        for (const run of this.#runs.values()) run.abandon();
        return this.#finish(action);
    }
  }

  /** @param {number} number @param {api.QueueRunningWait} wait */
  #start(number, wait) {
    const run = new HandlerRun(this.#setting, (ending, result) => {
      this.#runs.delete(number);
      this.handle({ ended: { run: number, ending } }, result);
    });
    this.#runs.set(number, run);
    const onDecision = wait.vetoed ? this.#onVeto : this.#handler;
    void run.start(wait.cause === "timeout" ? this.#onTimeout : onDecision, wait);
  }

  /**
   * Waits would be stranded if nobody heard that their worker is stuck. So without a logger, a warning becomes a
   * process warning.
   * @param {{ level: "info" | "warn", message: string, id?: string, err?: string }} line
   */
  #log({ level, message, id, err }) {
    const { log, name: queue } = this.#queue;
    const fields = id === undefined ? { err, queue } : { id, queue };
    try {
      if (log?.[level]) /** @type {any} */ (log[level](fields, message))?.catch?.(() => {});
      else if (level === "warn") process.emitWarning(`${message} ${JSON.stringify(fields)}`, "WaitsWarning");
    } catch {
      // A failing logger changes no outcome.
    }
  }
}

exports.Worker = Worker;
exports.wakeWorkers = wakeWorkers;
