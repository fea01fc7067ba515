// Checks a live envelope against its hash as the kernel derives it, before an executor acts on it.
"use strict";

const addon = require("../addon.js");
const { orThrow } = require("../errors.js");

/** @import * as api from "../../index.js" */

/** @type {typeof api.DEFAULT_RESOURCE_BINDING_POLICY} */
exports.DEFAULT_RESOURCE_BINDING_POLICY = "strict";

/**
 * A replacer for `JSON.stringify`. The kernel refuses `NaN`, which would otherwise pass for `null`, and hashes an
 * object's own fields without calling its `toJSON`.
 * @this {Record<string, unknown>}
 * @param {string} key
 * @param {unknown} value
 */
function asKernelReads(key, value) {
  const live = this[key];
  if (typeof live === "number" && !Number.isFinite(live)) throw new RangeError(`${live} cannot be hashed`);
  if (live === value || typeof live !== "object") return value;
  return Array.isArray(live) ? [...live] : { ...live };
}

/** @type {typeof api.verifyResourceBinding} */
exports.verifyResourceBinding = function verifyResourceBinding(envelope) {
  let stored = "";
  try {
    const { intentHash, version, kind, payload, nonce, actor, taint, origin, resourceRefs } = envelope;
    if (typeof intentHash === "string") stored = intentHash;
    const fields = JSON.stringify({ version, kind, payload, nonce, actor, taint, origin, resourceRefs }, asKernelReads);
    const verdict = orThrow(addon.verifyBinding(fields, stored));
    return typeof verdict === "string" ? { bound: false, derived: verdict, stored } : { bound: true };
  } catch {
    return { bound: false, derived: "", stored };
  }
};
