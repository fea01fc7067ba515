// Hands a refused park's event to the diagnostics channel and, where it is installed, to the kernel's metrics sink.
"use strict";

const { channel } = require("node:diagnostics_channel");

const limits = channel("adjudicate:resource-limit");

// In a variable, so that neither the compiler nor a bundler insists on an optional package.
const CORE = "@adjudicate/core";

/** @type {Promise<{ recordResourceLimit?: (event: object) => unknown } | undefined> | undefined} */
let core;

/**
 * `import` finds the copy that an ES module application configured. Jest has only `require`.
 * @param {object} event
 */
async function reportLimit(event) {
  limits.publish(event);
  core ??= import(CORE).catch(() => require(CORE)).catch(() => undefined);
  const recorded = (await core)?.recordResourceLimit?.(event);
  // A slow sink must not hold up the park.
  Promise.resolve(recorded).catch(() => {});
}

module.exports = { reportLimit };
