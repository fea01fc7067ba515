// Park and resume: reads the arguments, starts the protocol in the addon, and builds its result.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { run } = require("../bridge/run.js");
const { readClient, scriptsOf } = require("../clients/scripting.js");
const { timestamp } = require("../clock.js");
const { channels, trace } = require("../events/tracing.js");
const { warnOfUnknownOptions } = require("../warnings.js");
const { parking, resuming } = require("./protocols.js");
const { envelopeToStore } = require("./transform.js");

/** @import * as api from "../../index.js" */

const PARK_METHODS = ["incr", "decr", "expire", "set"];
const HOOKED_PARK_METHODS = ["set"];
const RESUME_METHODS = ["get", "set", "del"];

/**
 * The options of both calls together, since callers share one object between them.
 * @type {Set<keyof api.ParkDeferredIntentArgs | keyof api.ResumeDeferredIntentArgs>}
 */
const OPTIONS = new Set([
  "atomic",
  "envelope",
  "intentHash",
  "log",
  "maxResumeCycles",
  "quotaPerSession",
  "redis",
  "replace",
  "rk",
  "sealKeys",
  "sessionId",
  "signal",
  "transformEnvelopeBeforePark",
  "ttlSeconds",
  "verifyHash",
]);

/** @param {api.ParkDeferredIntentArgs | api.ResumeDeferredIntentArgs} args */
function readPathOptions({ redis, atomic, sealKeys }) {
  const keys = read.optional(read.readSealKeys, "sealKeys", sealKeys);
  return { atomic: read.optional(read.readBoolean, "atomic", atomic), scripts: scriptsOf(redis), sealKeys: keys };
}

/** By client and session, the last portable park that is under way. @type {WeakMap<object, Map<string, Promise<unknown>>>} */
const lastParks = new WeakMap();

/**
 * Two portable parks that overlap would both read the same newest intent, and one of them would be lost.
 * @template T @param {object} redis @param {string} session @param {() => Promise<T>} park
 */
async function inTurn(redis, session, park) {
  const last = lastParks.get(redis) ?? new Map();
  const own = last.get(session)?.then(park, park) ?? park();
  lastParks.set(redis, last.set(session, own));
  try {
    return /** @type {T} */ (await own);
  } finally {
    if (last.get(session) === own) last.delete(session);
  }
}

/** Until a client has parked once, nobody knows whether its server will refuse scripts. @type {WeakSet<object>} */
const haveParked = new WeakSet();

/** @type {typeof api.parkDeferredIntent} */
exports.parkDeferredIntent = async function parkDeferredIntent(args) {
  const { envelope, signal, ttlSeconds, redis, rk, quotaPerSession, log } = read.readObject("args", args);
  warnOfUnknownOptions("parkDeferredIntent", args, OPTIONS);
  const { actor, intentHash } = read.readObject("envelope", envelope);
  const sessionId = read.readSessionId("envelope.actor.sessionId", read.readObject("envelope.actor", actor).sessionId);
  read.readString("envelope.intentHash", intentHash);
  read.readString("signal", signal);
  const ttl = read.readNumber("ttlSeconds", ttlSeconds);
  const quota = read.optional(read.readNumber, "quotaPerSession", quotaPerSession);
  read.readFunction("rk", rk);
  const hasIncrCheck = typeof readClient(redis).evalIncrCheck === "function";
  read.requireMethods("redis", redis, hasIncrCheck ? HOOKED_PARK_METHODS : PARK_METHODS);
  const path = readPathOptions(args);
  // The session and the hash are already read, so the keys and the log are those of the envelope as given.
  const stored = envelopeToStore(envelope, args.transformEnvelopeBeforePark);
  const replaces = read.optional(read.readBoolean, "replace", args.replace) ?? false;
  const [now, hasGet] = [Date.now(), "get" in redis && typeof redis.get === "function"];
  const isAtomic = path.atomic ?? (path.scripts === addon.Scripts.Advisable && !hasIncrCheck && haveParked.has(redis));
  const blob = read.readJson("envelope", { envelope: stored, signal, parkedAt: timestamp() });
  const isFlat = stored.actorPrincipal !== undefined;

  const storedHash = stored.intentHash === intentHash ? undefined : String(stored.intentHash);
  const request = {
    blobLength: blob.length,
    storedHash,
    isFlat,
    sessionId,
    intentHash,
    signal,
    ttl,
    quota,
    replaces,
    now,
    hasGet,
    hasIncrCheck,
  };
  const send = () => run({ redis, rk, log, input: blob }, toParkResult, parking(request, path));
  const sendPlainly = () => send().then((result) => (haveParked.add(redis), result));
  const park = isAtomic || !hasGet ? send : () => inTurn(redis, String(sessionId), sendPlainly);
  if (channels.park.hasSubscribers === false) return await park();
  return await trace(channels.park, { sessionId, intentHash, signal }, park, summarizePark);
};

/** @param {api.ParkDeferredIntentResult} result */
const summarizePark = (result) => ({ outcome: result.parked ? "parked" : result.reason });

/**
 * @param {unknown[]} _values
 * @param {number} count
 * @param {number} [limit]
 * @returns {api.ParkDeferredIntentResult}
 */
function toParkResult(_values, count, limit) {
  if (limit === undefined) return { parked: true, count };
  return { parked: false, reason: "quota_exceeded", observed: count, limit };
}

/** @type {typeof api.resumeDeferredIntent} */
exports.resumeDeferredIntent = async function resumeDeferredIntent(args) {
  const { sessionId, signal, redis, rk, log, maxResumeCycles, verifyHash } = read.readObject("args", args);
  warnOfUnknownOptions("resumeDeferredIntent", args, OPTIONS);
  read.readSessionId("sessionId", sessionId);
  read.readString("signal", signal);
  const intentHash = read.optional(read.readString, "intentHash", args.intentHash);
  const cycleCap = read.optional(read.readNumber, "maxResumeCycles", maxResumeCycles);
  const policy = read.optional(read.readString, "verifyHash", verifyHash);
  read.readFunction("rk", rk);
  read.requireMethods("redis", readClient(redis), RESUME_METHODS);
  const path = readPathOptions(args);
  const hasIncr = typeof redis.incr === "function";
  const hasDecr = typeof redis.decr === "function";
  const hasExpire = typeof redis.expire === "function";

  const request = { sessionId, signal, intentHash, cycleCap, verifyHash: policy, hasIncr, hasDecr, hasExpire };
  const resume = () => run({ redis, rk, log }, toResumeResult, resuming(request, path));
  if (channels.resume.hasSubscribers === false) return await resume();
  return await trace(channels.resume, { sessionId, signal }, resume, summarizeResume);
};

/** @param {api.DeferResumeResult} result */
const summarizeResume = ({ reason, intentHash }) => ({ outcome: reason ?? "resumed", intentHash });

/**
 * @param {api.ParkedEnvelope[]} values
 * @param {number} [valueId]
 * @param {string} [reason]
 * @returns {api.DeferResumeResult}
 */
function toResumeResult(values, valueId, reason) {
  if (valueId === undefined) return { resumed: false, reason };
  const parked = values[valueId];
  const { intentHash } = parked.envelope;
  return reason === undefined ? { resumed: true, intentHash, parked } : { resumed: false, reason, intentHash };
}

/** @type {typeof api.decrementDeferCounter} */
exports.decrementDeferCounter = async function decrementDeferCounter(redis, rk, sessionId) {
  read.requireMethods("redis", read.readObject("redis", redis), ["decr"]);
  const key = read.readFunction("rk", rk)(exports.deferCounterKey(sessionId));
  try {
    await redis.decr(key);
  } catch {
    // The counter expires by itself.
  }
};

/** @type {typeof api.deferParkKey} */
exports.deferParkKey = (sessionId) => addon.pendingKey(read.readSessionId("sessionId", sessionId));

/** @type {typeof api.deferCounterKey} */
exports.deferCounterKey = (sessionId) => addon.counterKey(read.readSessionId("sessionId", sessionId));

/** @type {typeof api.deferResumeHash} */
exports.deferResumeHash = (intentHash, signal) =>
  addon.resumeHash(read.readString("intentHash", intentHash), read.readString("signal", signal));
