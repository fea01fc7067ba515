// The one place that knows the order of the addon's arguments for park and resume. They cross by position, because
// reading an object through Node-API costs more than the call itself.
"use strict";

const addon = require("../addon.js");

/** @import { Protocol } from "../bridge/call.js" */

/**
 * @typedef {object} Path What chooses the path, and the seal.
 * @property {boolean | undefined} atomic
 * @property {import("../addon.generated.js").Scripts} scripts
 * @property {(string | Uint8Array)[] | undefined} sealKeys
 */

/**
 * The blob itself is the call's input.
 * @param {object} park
 * @param {number} park.blobLength
 * @param {boolean} park.isFlat
 * @param {string | number} park.sessionId
 * @param {string} park.intentHash
 * @param {string | undefined} park.storedHash
 * @param {string} park.signal
 * @param {number} park.ttl In seconds.
 * @param {number | undefined} park.quota
 * @param {boolean} park.replaces
 * @param {number} park.now
 * @param {boolean} park.hasGet
 * @param {boolean} park.hasIncrCheck
 * @param {Path} path
 * @returns {Protocol}
 */
exports.parking =
  (
    { blobLength, isFlat, sessionId, intentHash, storedHash, signal, ttl, quota, replaces, now, hasGet, hasIncrCheck },
    { atomic, scripts, sealKeys },
  ) =>
  (bridge, callId, hasLogger) =>
    addon.park(
      bridge,
      callId,
      hasLogger,
      blobLength,
      isFlat,
      sessionId,
      intentHash,
      storedHash,
      signal,
      ttl,
      quota,
      replaces,
      now,
      hasGet,
      hasIncrCheck,
      atomic,
      scripts,
      sealKeys,
    );

/**
 * @param {object} resume
 * @param {string | number} resume.sessionId
 * @param {string} resume.signal
 * @param {string | undefined} resume.intentHash
 * @param {number | undefined} resume.cycleCap
 * @param {string | undefined} resume.verifyHash
 * @param {boolean} resume.hasIncr
 * @param {boolean} resume.hasDecr
 * @param {boolean} resume.hasExpire
 * @param {Path} path
 * @returns {Protocol}
 */
exports.resuming =
  (
    { sessionId, signal, intentHash, cycleCap, verifyHash, hasIncr, hasDecr, hasExpire },
    { atomic, scripts, sealKeys },
  ) =>
  (bridge, callId, hasLogger) =>
    addon.resume(
      bridge,
      callId,
      hasLogger,
      sessionId,
      signal,
      intentHash,
      cycleCap,
      verifyHash,
      hasIncr,
      hasDecr,
      hasExpire,
      atomic,
      scripts,
      sealKeys,
    );
