// The synchronous hash functions. They answer for an envelope's JSON, since that is what gets stored.
"use strict";

const addon = require("../addon.js");
const { readJson, readObject } = require("../arguments.js");
const { orThrow } = require("../errors.js");

/** @import * as api from "../../index.js" */

/** @type {typeof api.verifyParkedEnvelopeHash} */
exports.verifyParkedEnvelopeHash = function verifyParkedEnvelopeHash(parked) {
  const envelope = readObject("parked.envelope", readObject("parked", parked).envelope);
  const verdict = orThrow(addon.verifyEnvelope(readJson("parked.envelope", envelope)));
  if (verdict === true) return { verified: true };
  if (verdict === false) return { verified: null, reason: "missing_fields" };
  return { verified: false, reason: "tampered", derived: verdict, stored: envelope.intentHash };
};

/** @type {typeof api.computeIntentHash} */
exports.computeIntentHash = function computeIntentHash(envelope) {
  return orThrow(addon.intentHash(readJson("envelope", readObject("envelope", envelope))));
};
