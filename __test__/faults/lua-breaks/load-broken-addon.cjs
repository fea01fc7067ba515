// Preloaded into every process of a test run, so that each loads the file that BROKEN_ADDON names in place of the addon.
"use strict";

const { basename } = require("node:path");

const { dlopen } = process;
process.dlopen = (module, file, ...flags) =>
  dlopen(module, basename(file).startsWith("adjudicate-runtime.") ? process.env.BROKEN_ADDON : file, ...flags);
