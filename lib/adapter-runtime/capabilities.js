// Builds and reads capability manifests.
"use strict";

const addon = require("../addon.js");
const { readObject } = require("../arguments.js");
const { textOf } = require("./loose-values.js");

/** @import * as api from "./index.js" */

/** @type {typeof api.primitive} */
const primitive = (status, mode, notes, requirements = []) => ({ status, mode, notes, requirements });

/** @type {typeof api.unsupportedPrimitive} */
const unsupportedPrimitive = (notes) =>
  primitive(
    /** @type {api.AdapterSupportLevel} */ (addon.UNSUPPORTED_LEVEL),
    /** @type {api.InterceptionMode} */ (addon.UNSUPPORTED_MODE),
    notes,
  );

/** @type {typeof api.supportsNativeReplay} */
function supportsNativeReplay(manifest) {
  const primitives = readObject("manifest.primitives", readObject("manifest", manifest).primitives);
  return addon.supportsNativeReplay(Object.values(primitives).map((each) => textOf(each?.status) ?? ""));
}

module.exports = { primitive, unsupportedPrimitive, supportsNativeReplay };
