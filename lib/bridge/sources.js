// Which call of a burst sends a script's source to a server that lacks it.
"use strict";

/** How many sources have been claimed, on any client. It orders claims against the digests that calls send. */
let claims = 0;

/**
 * For each client, the number of the last claim of each script.
 * @type {WeakMap<object, Map<string, number>>}
 */
const lastClaims = new WeakMap();

const claimsSoFar = () => claims;

/**
 * Refuses if the source was claimed after the caller's digest left, since the server may well have it by now.
 * @param {object} client
 * @param {string} sha
 * @param {number} claimsSeen What `claimsSoFar` gave when the digest left.
 */
function claimSource(client, sha, claimsSeen) {
  const ofClient = lastClaims.get(client) ?? new Map();
  if ((ofClient.get(sha) ?? 0) > claimsSeen) return false;
  lastClaims.set(client, ofClient.set(sha, ++claims));
  return true;
}

module.exports = { claimsSoFar, claimSource };
