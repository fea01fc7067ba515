// Carries out what a protocol asks for. `src/bindings/wire.rs` encodes the requests and their operands.
"use strict";

const { setTimeout: pause } = require("node:timers/promises");
const { Callback, Request } = require("../addon.js");
const { forgoScripts, runScript } = require("../clients/scripting.js");
const { timestamp } = require("../clock.js");
const { codedError } = require("../errors.js");
const { reportLimit } = require("../events/resource-limit.js");
const { claimSource } = require("./sources.js");

/** @typedef {import("./call.js").Call} Call */

/**
 * A text operand is a string, or the slot that holds one.
 * @param {Call} call
 * @param {string | number} operand
 */
const text = (call, operand) => (typeof operand === "number" ? call.held[operand] : operand);

/**
 * @param {"evalSha" | "eval"} method
 * @returns {(call: Call, operands: any[]) => unknown} The operands are the script, its number of keys, and its texts.
 */
const scriptRequest = (method) => (call, operands) => {
  const texts = operands.map((operand, at) => (at < 2 ? operand : text(call, operand)));
  const firstArgument = 2 + operands[1];
  return runScript(call.redis, method, operands[0], texts.slice(2, firstArgument), texts.slice(firstArgument));
};

/**
 * Each may throw, and gives a reply or a promise of one.
 * @type {Record<number, (call: Call, operands: any[]) => unknown>}
 */
exports.requests = {
  [Request.Get]: ({ redis, held }, [key]) => redis.get(held[key]),
  [Request.Set]: (call, [key, value, EX]) => call.redis.set(call.held[key], text(call, value), { EX }),
  [Request.SetIfAbsent]: (call, [key, value, EX]) =>
    call.redis.set(call.held[key], text(call, value), { NX: true, EX }),
  [Request.Del]: ({ redis, held }, [key]) => redis.del(held[key]),
  [Request.Incr]: ({ redis, held }, [key]) => redis.incr(held[key]),
  [Request.Decr]: ({ redis, held }, [key]) => redis.decr(held[key]),
  [Request.Expire]: ({ redis, held }, [key, seconds]) => redis.expire(held[key], seconds),
  [Request.IncrCheck]: ({ redis, held }, [key, seconds, max]) => redis.evalIncrCheck(held[key], seconds, max),
  [Request.EvalSha]: scriptRequest("evalSha"),
  [Request.Eval]: scriptRequest("eval"),
  [Request.Pause]: (_, [ms]) => pause(ms),
  [Request.ReportLimit]: (_, [event]) => reportLimit(JSON.parse(event)),
  [Request.Computed]: () => null,
};

/**
 * Each may throw. One that gives nothing is answered with `true`.
 * @type {Record<number, (call: Call, slot: number, ...operands: any[]) => string | boolean | void>}
 */
exports.callbacks = {
  [Callback.Key]({ held, rk }, slot, raw) {
    held[slot] = rk(raw);
  },
  [Callback.Text]: ({ held }, _, slot) => String(held[slot]),
  [Callback.KeyText]: ({ rk }, _, raw) => rk(raw),
  [Callback.Hold]({ held }, slot, value) {
    held[slot] = value;
  },
  [Callback.Parse]({ held }, slot, json) {
    held[slot] = JSON.parse(held[json]);
  },
  [Callback.ForgoScripts]: ({ redis }) => forgoScripts(redis),
  [Callback.ClaimSource]: ({ redis, claimsSeen }, _, sha) => claimSource(redis, sha, claimsSeen),
  [Callback.Log]({ log }, _, method, fields, message) {
    log[method]?.(JSON.parse(fields), message)?.catch?.(() => {});
  },
  [Callback.Timestamp]: timestamp,
  [Callback.Deliver]: ({ callers }, _, place, json) => callers[place].resolve(JSON.parse(json)),
  [Callback.Refuse]({ callers, held }, _, place, code, message, cause) {
    const options = cause === undefined ? undefined : { cause: held[cause] };
    callers[place].reject(code === undefined ? held[cause] : codedError(code, message, options));
  },
  [Callback.Resolve](call, _, first, second) {
    call.hasEnded = true;
    call.resolve(call.toResult(call.held, first, second));
  },
  [Callback.Rethrow](call, _, thrown) {
    call.hasEnded = true;
    call.reject(call.held[thrown]);
  },
  [Callback.Reject](call, _, code, message, cause, parked) {
    call.hasEnded = true;
    const { held, reject } = call;
    const error = codedError(code, message, cause === undefined ? undefined : { cause: held[cause] });
    // Not enumerable, so that logging the error does not log the payload.
    reject(parked === undefined ? error : Object.defineProperty(error, "parked", { value: held[parked] }));
  },
};
