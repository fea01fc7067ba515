// When many calls find at once that a server lacks a script, only one of them should send the script's source. That
// call "claims" the source, and the others send the digest again.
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
