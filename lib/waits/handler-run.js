// One run of a handler: its second argument, its time limit, and how it ended.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { codedError, messageOf, orThrow } = require("../errors.js");
const { channels, trace } = require("../events/tracing.js");
const { readJson } = require("./arguments.js");
const { CONDITION_FIELDS, readCondition } = require("./condition.js");
const { FatalError, describeThrown } = require("./handler-errors.js");

/**
 * @import * as api from "./index.js"
 * @import { Clock } from "./clock.js"
 *
 * @typedef {object} Setting What the runs of one worker share.
 * @property {string} queue
 * @property {Clock} clock
 * @property {boolean} hasGroupsOf
 * @property {number | undefined} timeoutMs
 *
 * @typedef {(ending: object, result?: string) => void} OnEnd `ending` is as `src/waits/worker/events.rs` takes it.
 */

/** `heard` is accepted and ignored, so that a handler can spread `wait.condition` into `defer`. */
const DEFER_FIELDS = new Set([...CONDITION_FIELDS, "heard"]);
/** A timer that fires later than this was held up by something that blocked the event loop. */
const LATE_MS = 5;

/**
 * Leaves out what `...wait` brought along besides its address. That includes the old deadline, which may have passed.
 * @param {Record<string, unknown>} args
 * @param {Record<string, any>} wait
 */
function withoutWait(args, wait) {
  if (!("parkedAt" in args)) return args;
  const isMeant = (/** @type {string} */ field) =>
    field === "signal" || field === "correlationId" || !(field in wait) || args[field] !== wait[field];
  return Object.fromEntries(Object.entries(args).filter(([field]) => isMeant(field)));
}

class Deferral {
  /** @param {Record<string, unknown>} args @param {boolean} hasGroupsOf @param {string | undefined} requester */
  constructor(args, hasGroupsOf, requester) {
    read.refuseUnknown("defer", args, DEFER_FIELDS);
    this.condition = readCondition(args, hasGroupsOf);
    if (this.condition.approval) this.condition.approval.requestedBy ??= requester;
    orThrow(addon.checkCondition(JSON.stringify(this.condition)));
  }
}

/**
 * A handler's second argument. Both fields are its own, so that a copy made with `...` has them.
 * @param {HandlerRun} run
 * @param {api.QueueRunningWait} wait
 */
const contextOf = (run, wait) => ({
  defer: (/** @type {any} */ args) => run.defer(args, wait),
  get abortSignal() {
    return run.controller.signal;
  },
});

class HandlerRun {
  #setting;
  /** Unset once the run has ended. @type {OnEnd | undefined} */
  #onEnd;
  /** @type {AbortController | undefined} */
  #controller;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  #hasDeferred = false;
  /** It ends the run, whatever the handler does after it has caught it. @type {Error | undefined} */
  #mistake;

  /** @param {Setting} setting @param {OnEnd} onEnd */
  constructor(setting, onEnd) {
    this.#setting = setting;
    this.#onEnd = onEnd;
  }

  /** It is made on demand, since most handlers never ask for its signal and it is costly. */
  get controller() {
    return (this.#controller ??= new AbortController());
  }

  /** @param {Record<string, unknown>} args @param {api.QueueRunningWait} wait */
  defer(args, wait) {
    this.#hasDeferred = true;
    if (
      read.readObject("args", args).condition ||
      ("parkedAt" in args && args.approval === wait.approval && !wait.signal)
    ) {
      this.#mistake = new FatalError(
        "defer was given a whole wait, and would lose its condition: spread wait.condition, or give an approval, instead",
      );
      throw this.#mistake;
    }
    return new Deferral(withoutWait(args, wait), this.#setting.hasGroupsOf, wait.approval?.requestedBy);
  }

  /** @param {string} code @param {string} message */
  abort(code, message) {
    this.controller.abort(codedError(code, message));
  }

  /** @param {api.QueueHandler<any, any, any>} handler @param {api.QueueRunningWait} wait */
  async start(handler, wait) {
    const { clock, timeoutMs } = this.#setting;
    if (timeoutMs !== undefined) this.#timeOutAt(clock.now() + timeoutMs, true);
    let result;
    try {
      result = await this.#call(handler, wait);
    } catch (thrown) {
      return this.#end({ threw: describeThrown(thrown) });
    }
    if (this.#onEnd) this.#endWith(result);
  }

  /** Stops waiting for the handler. It may run on, but its ending is not reported. */
  abandon() {
    this.#onEnd = undefined;
    clearTimeout(this.#timer);
  }

  /** @param {number} due @param {boolean} mayExtend */
  #timeOutAt(due, mayExtend) {
    const { clock } = this.#setting;
    this.#timer = clock.setTimeout(() => {
      const lateness = clock.now() - due;
      if (lateness < 0) return this.#timeOutAt(due, mayExtend);
      // What the handler awaits may have come while the event loop was blocked, so the loop gets one more turn.
      if (lateness > LATE_MS && mayExtend) return this.#timeOutAt(clock.now(), false);
      const [code, message] = ["ERR_HANDLER_TIMEOUT", "handler_timeout"];
      this.#end({ threw: describeThrown({ name: "Error", message, code }) });
      this.abort(code, "The handler ran past handlerTimeoutMs");
    }, due - clock.now());
  }

  /** @param {api.QueueHandler<any, any, any>} handler @param {api.QueueRunningWait} wait */
  #call(handler, wait) {
    const handle = () => handler(wait, /** @type {any} */ (contextOf(this, wait)));
    if (channels.handler.hasSubscribers === false) return handle();
    const { id, envelope, signal, correlationId, cause, vetoed, cycle, attempt, meta } = wait;
    const ids = {
      queue: this.#setting.queue,
      id,
      sessionId: envelope.actor.sessionId,
      intentHash: envelope.intentHash,
    };
    const event = { ...ids, signal, correlationId, cause, ...(vetoed && { vetoed }), cycle, attempt, meta };
    return trace(channels.handler, event, handle, (result) => ({
      outcome: result instanceof Deferral ? "deferred" : "returned",
    }));
  }

  /** @param {unknown} result */
  #endWith(result) {
    let json;
    try {
      if (result instanceof Deferral) return this.#end({ deferred: result.condition });
      if (this.#hasDeferred) {
        this.#mistake ??= new FatalError(
          "the handler called defer and did not return its result: write return defer(...)",
        );
      }
      json = result === undefined ? undefined : readJson("result", result);
    } catch (error) {
      const message = [error, Object(error).cause].map(messageOf).filter(Boolean).join(": ");
      return this.#end({ unstorable: { message: message.slice(0, 2000) } });
    }
    this.#end({ returned: {} }, json);
  }

  /** @type {OnEnd} */
  #end(ending, result) {
    const onEnd = this.#onEnd;
    this.abandon();
    if (this.#mistake) onEnd?.({ threw: describeThrown(this.#mistake) });
    else onEnd?.(ending, result);
  }
}

exports.HandlerRun = HandlerRun;
