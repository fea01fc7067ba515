// Recognises the clients that need an adapter. Their `set` does not take `{ NX, EX }`: Upstash and GLIDE ignore it, so
// that every delivery would resume, and ioredis and Bun fail on it after the counter was raised.
"use strict";

const { types } = require("node:util");
const { codedError } = require("../errors.js");

/**
 * The object in the prototype chain that defines this property, or `null`.
 * @param {object} client
 * @param {string} property
 * @returns {any}
 */
function ownerOf(client, property) {
  let owner = client;
  while (owner !== null && !Object.hasOwn(owner, property)) owner = Object.getPrototypeOf(owner);
  return owner;
}

/**
 * Whether `set` is the one that came with this property. A wrapper or subclass with its own may take the options.
 * @param {any} client
 * @param {string} property
 */
function hasSetOf(client, property) {
  const owner = ownerOf(client, property);
  return owner !== null && owner.set === client.set;
}

/** @type {{ name: string, adapter: string, matches: (client: object) => boolean }[]} */
const BARE_CLIENTS = [
  {
    name: "an ioredis client",
    adapter: "fromIoredis",
    matches: (client) => "defineCommand" in client && hasSetOf(client, "evalsha"),
  },
  {
    name: "a Bun client",
    adapter: "fromIoredis",
    matches: (client) => "getBuffer" in client && hasSetOf(client, "bufferedAmount"),
  },
  {
    name: "a GLIDE client",
    adapter: "fromGlide",
    matches: (client) => "customCommand" in client && hasSetOf(client, "invokeScript"),
  },
  {
    // It is a proxy that makes a new `set` at each access, so owners are compared. A spread copy has no `json`.
    name: "an Upstash client",
    adapter: "fromUpstash",
    matches: (client) =>
      "addTelemetry" in client && "json" in client && ownerOf(client, "set") === ownerOf(client, "addTelemetry"),
  },
];

/** @param {object} client */
function refuseBareClient(client) {
  if (types.isPromise(client)) throw codedError("ERR_INVALID_ARG_TYPE", "redis is a Promise: await it first");
  const bare = BARE_CLIENTS.find(({ matches }) => matches(client));
  if (bare) throw codedError("ERR_INVALID_ARG_TYPE", `redis is ${bare.name}: pass ${bare.adapter}(client)`);
}

module.exports = { ownerOf, refuseBareClient };
