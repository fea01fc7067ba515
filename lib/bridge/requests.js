// Carries out what a protocol asks for. `src/bindings/wire.rs` encodes the requests and their operands.
"use strict";

const { setTimeout: pause } = require("node:timers/promises");
const { Callback, Request } = require("../addon.js");
const { DefaultReplicas } = require("../clients/default-replicas.js");
const { forgoScripts, runScript } = require("../clients/scripting.js");
const { timestamp } = require("../clock.js");
const { codedError } = require("../errors.js");
const { reportLimit } = require("../events/resource-limit.js");
const { claimSource } = require("./sources.js");

/** @typedef {import("./call.js").Call} Call */

/**
 * A text operand is a string, or the id of one in `call.values`.
 * @param {Call} call
 * @param {string | number} operand
 */
const text = (call, operand) => (typeof operand === "number" ? call.values[operand] : operand);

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
  [Request.Get]: ({ redis, values }, [key]) => redis.get(values[key]),
  [Request.Set]: (call, [key, value, EX]) => call.redis.set(call.values[key], text(call, value), { EX }),
  [Request.SetIfAbsent]: (call, [key, value, EX]) =>
    call.redis.set(call.values[key], text(call, value), { NX: true, EX }),
  [Request.Del]: ({ redis, values }, [key]) => redis.del(values[key]),
  [Request.Incr]: ({ redis, values }, [key]) => redis.incr(values[key]),
  [Request.Decr]: ({ redis, values }, [key]) => redis.decr(values[key]),
  [Request.Expire]: ({ redis, values }, [key, seconds]) => redis.expire(values[key], seconds),
  [Request.IncrCheck]: ({ redis, values }, [key, seconds, max]) => redis.evalIncrCheck(values[key], seconds, max),
  [Request.EvalSha]: scriptRequest("evalSha"),
  [Request.Eval]: scriptRequest("eval"),
  [Request.Pause]: (_, [ms]) => pause(ms),
  [Request.ReportLimit]: (_, [event]) => reportLimit(JSON.parse(event)),
  [Request.Computed]: () => null,
};

/**
 * Each may throw. One that gives nothing is answered with `true`.
 * @type {Record<number, (call: Call, valueId: number, ...operands: any[]) => string | boolean | void>}
 */
exports.callbacks = {
  [Callback.Key]({ values, rk }, valueId, raw) {
    values[valueId] = rk(raw);
  },
  [Callback.Text]: ({ values }, _, valueId) => String(values[valueId]),
  [Callback.KeyText]: ({ rk }, _, raw) => rk(raw),
  [Callback.StoreText]({ values }, valueId, value) {
    values[valueId] = value;
  },
  [Callback.Parse]({ values }, valueId, json) {
    values[valueId] = JSON.parse(values[json]);
  },
  [Callback.ForgoScripts]: ({ redis }) => forgoScripts(redis),
  [Callback.ClaimSource]: ({ redis, claimsSeen }, _, sha) =>
    claimSource(redis instanceof DefaultReplicas ? redis.client : redis, sha, claimsSeen),
  [Callback.Log]({ log }, _, method, fields, message) {
    log[method]?.(JSON.parse(fields), message)?.catch?.(() => {});
  },
  [Callback.Timestamp]: timestamp,
  [Callback.Deliver]: ({ callers }, _, place, json) => callers[place].resolve(JSON.parse(json)),
  [Callback.Refuse]({ callers, values }, _, place, code, message, cause) {
    const options = cause === undefined ? undefined : { cause: values[cause] };
    callers[place].reject(code === undefined ? values[cause] : codedError(code, message, options));
  },
  [Callback.Resolve](call, _, first, second) {
    call.hasEnded = true;
    call.resolve(call.toResult(call.values, first, second));
  },
  [Callback.Rethrow](call, _, thrown) {
    call.hasEnded = true;
    call.reject(call.values[thrown]);
  },
  [Callback.Reject](call, _, code, message, cause, parked) {
    call.hasEnded = true;
    const { values, reject } = call;
    const error = codedError(code, message, cause === undefined ? undefined : { cause: values[cause] });
    // Not enumerable, so that logging the error does not log the payload.
    reject(parked === undefined ? error : Object.defineProperty(error, "parked", { value: values[parked] }));
  },
};
