// Starts protocols on this module's bridge to the addon. The bridge is kept apart from `dispatch`, which the addon
// holds: so when a test runner drops this copy of the package, both can be collected.
"use strict";

const addon = require("../addon.js");
const { Call, dispatch } = require("./call.js");

/** @type {import("./call.js").Bridge | undefined} */
let shared;

/**
 * @template Result
 * @param {import("./call.js").World} world
 * @param {(values: any[], ...outcome: any[]) => Result} toResult
 * @param {import("./call.js").Protocol} protocol
 * @returns {Promise<Result>}
 */
function run(world, toResult, protocol) {
  return new Promise((resolve, reject) => {
    shared ??= addon.createBridge(dispatch);
    new Call(shared, world, toResult, resolve, reject).start(protocol);
  });
}

module.exports = { run };
