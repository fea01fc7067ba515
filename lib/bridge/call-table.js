// Finds calls by the ids that the addon knows them by, and frees those whose client never answers.
//
// Such a call can be garbage collected once its client drops it, and a `FinalizationRegistry` then frees its future in
// the addon. But registering every call would cost more than the rest of the bridge, and most calls are soon over. So
// the table holds calls strongly. After each full collection, it lets go of those that wait for a client, and registers
// only those. This needs no timer, which fake timers would see.
"use strict";

const addon = require("../addon.js");

/** @import { Bridge, Call } from "./call.js" */

/**
 * The calls by id. It is an array because a `Map` that changes this often keeps its deleted entries alive until a full
 * collection.
 * @type {(Call | undefined)[]}
 */
const calls = [];
/** @type {number[]} */
const freeIds = [];

/** @type {FinalizationRegistry<{ bridge: Bridge, id: number }>} */
const abandoned = new FinalizationRegistry(({ bridge, id }) => {
  addon.abandon(bridge, id);
  freeIds.push(id);
});

/** @type {FinalizationRegistry<undefined>} */
const collections = new FinalizationRegistry(sweep);
let isSweepDue = false;

function sweepAfterCollection() {
  if (isSweepDue) return;
  isSweepDue = true;
  collections.register({}, undefined);
}

function sweep() {
  isSweepDue = false;
  for (const call of calls) {
    if (call === undefined || call.expectedRequests > 0) continue;
    calls[call.id] = undefined;
    if (!call.isWatched) abandoned.register(call, { bridge: call.bridge, id: call.id }, call);
    call.isWatched = true;
  }
}

const newId = () => freeIds.pop() ?? calls.push(undefined) - 1;

/** Holds the call, so that the requests that the addon sends for it can find it. @param {Call} call */
function keep(call) {
  calls[call.id] = call;
  sweepAfterCollection();
}

/** Counts off a request that has come, and gives its call. @param {number} id */
function takeRequest(id) {
  const call = calls[id];
  if (call === undefined || --call.expectedRequests > 0) return call;
  if (call.hasEnded) remove(call);
  else sweepAfterCollection();
  return call;
}

/** Gives up the id of a call that has ended and expects no request. @param {Call} call */
function remove(call) {
  if (call.isWatched) abandoned.unregister(call);
  calls[call.id] = undefined;
  freeIds.push(call.id);
}

module.exports = { newId, keep, takeRequest, remove };
