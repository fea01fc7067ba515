// Starts protocols on this module's bridge to the addon. The bridge is kept apart from `dispatch`, which the addon
// holds: so when a test runner drops this copy of the package, both can be collected.
"use strict";

const addon = require("../addon.js");
const { Call, dispatch } = require("./call.js");

/** @type {ReturnType<typeof addon.createBridge> | undefined} */
let shared;

/**
 * @template Result
 * @param {import("./call.js").World} world
 * @param {(held: any[], ...outcome: any[]) => Result} toResult
 * @param {(bridge: NonNullable<typeof shared>, hasLogger: boolean) => import("./call.js").NativeCall} create
 * @returns {Promise<Result>}
 */
function run(world, toResult, create) {
  return new Promise((resolve, reject) => {
    shared ??= addon.createBridge(dispatch);
    const call = new Call(world, toResult, resolve, reject);
    call.start(create(shared, world.log !== undefined && world.log !== null));
  });
}

module.exports = { run };
