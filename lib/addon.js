// Loads the native addon.
"use strict";

const suffix = { linux: "-gnu", win32: "-msvc" }[/** @type {string} */ (process.platform)] ?? "";

/** @type {typeof import("./addon.generated.js")} */
module.exports = require(`../adjudicate-runtime.${process.platform}-${process.arch}${suffix}.node`);
