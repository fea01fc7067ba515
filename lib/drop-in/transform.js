// Applies park's `transformEnvelopeBeforePark`, with which callers redact or encrypt what is stored.
"use strict";

const { readFunction } = require("../arguments.js");
const { codedError, wrongType } = require("../errors.js");
const { warnOnce } = require("../warnings.js");

/** @import * as api from "../../index.js" */

const OPTION = "transformEnvelopeBeforePark";

/**
 * Gives the envelope to store. A bad result never falls back to the given one, which holds what was to be hidden.
 * @param {api.IntentEnvelope} envelope
 * @param {api.ParkDeferredIntentArgs["transformEnvelopeBeforePark"]} transform
 * @returns {api.IntentEnvelope}
 */
function envelopeToStore(envelope, transform) {
  if (transform === undefined || transform === null) return envelope;
  const result = readFunction(OPTION, transform)(envelope);
  if (typeof result !== "object" || result === null || Array.isArray(result)) {
    throw wrongType(`the result of ${OPTION}`, "an object", result);
  }
  if ("then" in result && typeof result.then === "function") {
    // Nobody else holds the promise, and an unhandled rejection would end the process.
    Promise.resolve(result).catch(() => {});
    throw codedError("ERR_INVALID_ARG_TYPE", `the result of ${OPTION} must be an object, got a promise`);
  }
  if (typeof result.intentHash !== "string") {
    warnOnce(
      "transform without intentHash",
      `${OPTION} gave an envelope with no intentHash, so resume will take such intents for duplicates of each other`,
    );
  }
  return result;
}

module.exports = { envelopeToStore };
