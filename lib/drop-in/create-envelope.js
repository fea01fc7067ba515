// Builds an envelope and its hash, for callers who have no kernel to do it.
"use strict";

const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { refuseGarbled } = require("../json-hazards.js");
const { computeIntentHash } = require("./envelope.js");

/** @import * as api from "../../index.js" */

const FIELDS = new Set(["kind", "sessionId", "key", "payload", "principal", "taint"]);
/** The first of each is the default. */
const PRINCIPALS = /** @type {const} */ (["llm", "user", "system"]);
const TAINTS = /** @type {const} */ (["UNTRUSTED", "TRUSTED", "SYSTEM"]);

/**
 * An id may be a number in one request and its digits in the next, and both must give the same envelope.
 * @param {string} field
 * @param {unknown} value
 */
const readId = (field, value) =>
  read.refuseEmpty(field, read.readString(field, Number.isSafeInteger(value) ? String(value) : value));

/**
 * @template {string} Choice
 * @param {string} field
 * @param {unknown} value
 * @param {readonly Choice[]} choices
 */
function readChoice(field, value, choices) {
  const given = read.optional(read.readString, field, value) ?? choices[0];
  const choice = choices.find((each) => each === given);
  if (choice) return choice;
  throw codedError("ERR_INVALID_ARG_VALUE", `${field} must be one of ${choices.join(", ")}`);
}

/**
 * Gives a copy as it will come back from Redis, so that a later change to the caller's object cannot break the hash.
 * @param {unknown} value
 */
function readPayload(value) {
  const json = read.readJson("payload", value);
  refuseGarbled("payload", value);
  return JSON.parse(json);
}

/** @type {typeof api.createEnvelope} */
exports.createEnvelope = function createEnvelope(args) {
  read.refuseUnknown("createEnvelope", read.readObject("args", args), FIELDS);
  read.refuseEmpty("kind", read.readString("kind", args.kind));
  const intent = {
    version: /** @type {const} */ (2),
    kind: args.kind,
    payload: readPayload(args.payload),
    nonce: readId("key", args.key),
    actor: {
      principal: readChoice("principal", args.principal, PRINCIPALS),
      sessionId: readId("sessionId", args.sessionId),
    },
    taint: readChoice("taint", args.taint, TAINTS),
  };
  return { ...intent, intentHash: computeIntentHash(intent) };
};
