// What a worker in the addon needs of JavaScript: its handler, abort signals, a timer, and nudges from this process.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { run } = require("../bridge/run.js");
const { codedError, messageOf, orThrow } = require("../errors.js");
const { channels, trace } = require("../events/tracing.js");
const { clip, readOptionalJson } = require("./arguments.js");
const { Clock } = require("./clock.js");
const { Deferral, HandlerContext } = require("./context.js");
const { parseOutcome, withIsoTimes } = require("./results.js");

/** @import * as api from "./index.js" */

const OPTIONS = /** @type {const} */ ([
  "concurrency",
  "leaseMs",
  "maxAttempts",
  "backoffMs",
  "pollMs",
  "handlerTimeoutMs",
]);

/** @type {Set<Worker>} */
const open = new Set();

/** @param {string} key The key of a queue's records. */
function wakeWorkers(key) {
  for (const worker of open) if (worker.key === key) worker.nudge("wake");
}

/** @param {unknown} thrown */
const describe = (thrown) =>
  messageOf(thrown) || (Object(thrown) === thrown ? "the handler threw no message" : String(thrown));

/**
 * Trouble that nobody hears of would strand waits, so without a logger it becomes a process warning.
 * @param {any} log
 */
const withWarnings = (log) => ({
  /** @param {object} fields @param {string} message */
  info: (fields, message) => log?.info?.(fields, message),
  /** @param {object} fields @param {string} message */
  warn: (fields, message) =>
    log?.warn ? log.warn(fields, message) : process.emitWarning(`${message} ${JSON.stringify(fields)}`, "WaitsWarning"),
});

class Worker {
  clock = new Clock();
  #handler;
  #queueName;
  /** @type {Map<number, HandlerContext>} */
  #contexts = new Map();
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {"wake" | "close" | undefined} */
  #unheard;
  /** @type {((nudge: string) => void) | undefined} */
  #listener;

  /**
   * @param {import("./open.js").OpenQueue} place
   * @param {api.WaitHandler<any, any, any>} handler
   * @param {api.WorkOptions | undefined} options
   * @param {boolean} isDrain
   */
  constructor({ world, queue, key, name }, handler, options, isDrain) {
    this.#handler = read.readFunction("handler", handler);
    const given = read.optional(read.readObject, "options", options) ?? {};
    const settings = orThrow(
      addon.workSettings(...OPTIONS.map((option) => read.optional(read.readNumber, option, given[option]))),
    );
    this.#queueName = name;
    this.key = key;
    open.add(this);
    /** @type {Promise<number>} */
    this.ended = run({ ...world, log: withWarnings(world.log), worker: this }, parseOutcome, (bridge) =>
      addon.work(bridge, queue, settings, isDrain),
    ).finally(() => {
      open.delete(this);
      clearTimeout(this.#timer);
    });
  }

  async close() {
    this.nudge("close");
    await this.ended;
  }

  /** @param {"wake" | "close"} nudge */
  nudge(nudge) {
    if (this.#listener) this.#listener(nudge);
    else if (this.#unheard !== "close") this.#unheard = nudge;
    this.#listener = undefined;
  }

  awaitNudge() {
    const unheard = this.#unheard;
    this.#unheard = undefined;
    return unheard ?? new Promise((resolve) => (this.#listener = resolve));
  }

  /** A new sleep replaces the last. One may still be on its way when the worker ends. @param {number} ms */
  sleep(ms) {
    clearTimeout(this.#timer);
    return open.has(this) ? new Promise((resolve) => (this.#timer = this.clock.setTimeout(resolve, ms))) : null;
  }

  /**
   * Gives how the handler ended, as `src/waits/worker/outcome.rs` reads it.
   * @param {number} runId
   * @param {string} json
   */
  async handle(runId, json) {
    const context = new HandlerContext();
    this.#contexts.set(runId, context);
    let result;
    try {
      result = await this.#run(withIsoTimes(JSON.parse(json)), context);
    } catch (thrown) {
      return ["threw", clip(describe(thrown))];
    } finally {
      this.#contexts.delete(runId);
    }
    try {
      if (result instanceof Deferral) return ["deferred", ...result.listen.map(String)];
      return ["returned", readOptionalJson("result", result) ?? ""];
    } catch (error) {
      return ["unstorable", [error, Object(error).cause].map(messageOf).filter(Boolean).join(": ")];
    }
  }

  /** @param {api.RunningWait} wait @param {any} context */
  #run(wait, context) {
    const handle = () => this.#handler.call(undefined, wait, context);
    if (channels.handler.hasSubscribers === false) return handle();
    const { id, envelope, signal, correlationId, cause, cycle, attempt, meta } = wait;
    const ids = { queue: this.#queueName, id, sessionId: envelope.actor.sessionId, intentHash: envelope.intentHash };
    const event = { ...ids, signal, correlationId, cause, cycle, attempt, meta };
    return trace(channels.handler, event, handle, (result) => ({
      outcome: result instanceof Deferral ? "deferred" : "returned",
    }));
  }

  /** @param {number} runId @param {string} code @param {string} message */
  abort(runId, code, message) {
    const context = this.#contexts.get(runId);
    this.#contexts.delete(runId);
    if (context) HandlerContext.controllerOf(context).abort(codedError(code, message));
  }
}

exports.Worker = Worker;
exports.wakeWorkers = wakeWorkers;
