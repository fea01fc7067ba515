// Carries out what a protocol asks for. `src/bindings/wire.rs` spells the requests and their operands.
"use strict";

const { setTimeout: pause } = require("node:timers/promises");
const { Favor, Request } = require("../addon.js");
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
 * @returns {(call: Call, script: string, keyCount: number, ...operands: (string | number)[]) => unknown}
 */
const scriptRequest =
  (method) =>
  (call, script, keyCount, ...operands) => {
    const texts = operands.map((operand) => text(call, operand));
    return runScript(call.redis, method, script, texts.slice(0, keyCount), texts.slice(keyCount));
  };

/**
 * Each may throw, and gives a reply or a promise of one.
 * @type {Record<number, (call: Call, ...operands: any[]) => unknown>}
 */
exports.requests = {
  [Request.Get]: ({ redis, held }, key) => redis.get(held[key]),
  [Request.Set]: (call, key, value, EX) => call.redis.set(call.held[key], text(call, value), { EX }),
  [Request.SetIfAbsent]: (call, key, value, EX) => call.redis.set(call.held[key], text(call, value), { NX: true, EX }),
  [Request.Del]: ({ redis, held }, key) => redis.del(held[key]),
  [Request.Incr]: ({ redis, held }, key) => redis.incr(held[key]),
  [Request.Decr]: ({ redis, held }, key) => redis.decr(held[key]),
  [Request.Expire]: ({ redis, held }, key, seconds) => redis.expire(held[key], seconds),
  [Request.IncrCheck]: ({ redis, held }, key, seconds, max) => redis.evalIncrCheck(held[key], seconds, max),
  [Request.EvalSha]: scriptRequest("evalSha"),
  [Request.Eval]: scriptRequest("eval"),
  [Request.Pause]: (_, ms) => pause(ms),
  [Request.ReportLimit]: (_, event) => reportLimit(JSON.parse(event)),
  [Request.Computed]: () => null,
};

/**
 * Each may throw. One that gives nothing is answered with `true`.
 * @type {Record<number, (call: Call, slot: number, ...operands: any[]) => string | boolean | void>}
 */
exports.favors = {
  [Favor.Key]({ held, rk }, slot, raw) {
    held[slot] = rk(raw);
  },
  [Favor.Text]: ({ held }, _, slot) => String(held[slot]),
  [Favor.SpellKey]: ({ rk }, _, raw) => rk(raw),
  [Favor.Hold]({ held }, slot, value) {
    held[slot] = value;
  },
  [Favor.Parse]({ held }, slot, json) {
    held[slot] = JSON.parse(held[json]);
  },
  [Favor.ForgoScripts]: ({ redis }) => forgoScripts(redis),
  [Favor.ClaimSource]: ({ redis, claimsSeen }, _, sha) => claimSource(redis, sha, claimsSeen),
  [Favor.Log]({ log }, _, method, fields, message) {
    log[method]?.(JSON.parse(fields), message)?.catch?.(() => {});
  },
  [Favor.Timestamp]: timestamp,
  [Favor.Deliver]: ({ callers }, _, place, json) => callers[place].resolve(JSON.parse(json)),
  [Favor.Refuse]({ callers, held }, _, place, code, message, cause) {
    const options = cause === undefined ? undefined : { cause: held[cause] };
    callers[place].reject(code === undefined ? held[cause] : codedError(code, message, options));
  },
  [Favor.Resolve]: (call, _, first, second) => call.resolve(call.toResult(call.held, first, second)),
  [Favor.Rethrow]: (call, _, thrown) => call.reject(call.held[thrown]),
  [Favor.Reject]({ held, reject }, _, code, message, cause, parked) {
    const error = codedError(code, message, cause === undefined ? undefined : { cause: held[cause] });
    // Not enumerable, so that logging the error does not log the payload.
    reject(parked === undefined ? error : Object.defineProperty(error, "parked", { value: held[parked] }));
  },
};
