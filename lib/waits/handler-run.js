// One run of a handler: its second argument, its time limit, and how it ended.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { codedError, messageOf, orThrow } = require("../errors.js");
const { channels, trace } = require("../events/tracing.js");
const { warnOfUnknownOptions, warnOnce } = require("../warnings.js");
const { isNewCondition, readCondition, readJson } = require("./arguments.js");
const { describeThrown } = require("./handler-errors.js");

/**
 * @import * as api from "./index.js"
 * @import { Log } from "./arguments.js"
 * @import { Clock } from "./clock.js"
 *
 * @typedef {object} Setting What the runs of one worker share.
 * @property {string} queue
 * @property {Log} log
 * @property {Clock} clock
 * @property {number | undefined} timeoutMs
 *
 * @typedef {(ending: object, result?: string) => void} OnEnd `ending` is as `src/waits/worker/events.rs` takes it.
 */

/** `heard` is accepted and ignored, so that a handler can spread `wait.condition` into `defer`. */
const DEFER_FIELDS = new Set(["signal", "correlationId", "on", "need", "unless", "heard", "timeoutMs", "deadline"]);
/** The first release let a handler spread a whole wait into `defer`, so these fields cause no warning. */
const RELEASED_DEFER_FIELDS = new Set(
  "signal correlationId timeoutMs id status envelope meta parkedAt deadline cycle attempt cause data error signals condition vetoed".split(
    " ",
  ),
);
/** A timer that fires later than this was held up by something that blocked the event loop. */
const LATE_MS = 5;

class Deferral {
  /** @param {Record<string, unknown>} args @param {Log} log */
  constructor(args, log) {
    if (isNewCondition(read.readObject("args", args))) read.refuseUnknown("defer", args, DEFER_FIELDS);
    else warnOfUnknownOptions("defer", args, RELEASED_DEFER_FIELDS, log);
    if (args.condition && !isNewCondition(args)) {
      const message = "[waits] defer was given a whole wait, and ignores its condition: spread wait.condition instead";
      warnOnce("waits defer without its condition", message, log);
    }
    this.condition = readCondition(args, log);
    orThrow(addon.checkCondition(JSON.stringify(this.condition)));
  }
}

/**
 * A handler's second argument. Both fields are its own, so that a copy made with `...` has them.
 * @param {HandlerRun} run
 */
const contextOf = (run) => ({
  defer: (/** @type {any} */ args) => run.defer(args),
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

  /** @param {Setting} setting @param {OnEnd} onEnd */
  constructor(setting, onEnd) {
    this.#setting = setting;
    this.#onEnd = onEnd;
  }

  /** It is made on demand, since most handlers never ask for its signal and it is costly. */
  get controller() {
    return (this.#controller ??= new AbortController());
  }

  /** @param {Record<string, unknown>} args */
  defer(args) {
    const deferral = new Deferral(args, this.#setting.log);
    this.#hasDeferred = true;
    return deferral;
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
    const handle = () => handler(wait, /** @type {any} */ (contextOf(this)));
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
    const { log } = this.#setting;
    let json;
    try {
      if (result instanceof Deferral) return this.#end({ deferred: result.condition });
      if (this.#hasDeferred) {
        const message = "[waits] a handler called defer and did not return its result, so its wait is done";
        warnOnce("waits defer not returned", message, log);
      }
      json = result === undefined ? undefined : readJson("result", result, log);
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
    onEnd?.(ending, result);
  }
}

exports.HandlerRun = HandlerRun;
