// What kind of client the caller has, and how a script reaches it.
"use strict";

const { Scripts } = require("../addon.js");
const { readObject } = require("../arguments.js");
const { ownerOf, refuseBareClient } = require("./bare.js");

/** @type {WeakSet<object>} */
const scriptless = new WeakSet();

/**
 * Marks a client whose scripts the drop-in uses only when `atomic` asks for them. It is on the client, since a spy
 * replaces a method, and it is no symbol, since a logging proxy may not expect one.
 */
const PORTABLE_BY_DEFAULT = "isPortableByDefault";

/**
 * Whether `get` and `set` are those that came with this method, and not a spy's or a subclass's.
 * @param {any} client
 * @param {string} method
 */
function isUnalteredSince(client, method) {
  const owner = ownerOf(client, method);
  return owner !== null && owner.get === client.get && owner.set === client.set;
}

/**
 * @template T
 * @param {T} redis
 */
function readClient(redis) {
  const client = readObject("redis", redis);
  refuseBareClient(client);
  return client;
}

/** @param {any} client */
function scriptsOf(client) {
  if (typeof client.evalSha !== "function" || typeof client.eval !== "function") return Scripts.Absent;
  if (client[PORTABLE_BY_DEFAULT] === true) return Scripts.Inadvisable;
  return !scriptless.has(client) && isUnalteredSince(client, "evalSha") ? Scripts.Advisable : Scripts.Inadvisable;
}

/** @param {object} client */
function forgoScripts(client) {
  scriptless.add(client);
}

/**
 * @param {any} client
 * @param {"evalSha" | "eval"} method
 * @param {string} script
 * @param {string[]} keys
 * @param {string[]} args
 */
function runScript(client, method, script, keys, args) {
  // A node-redis 4 cluster sends scripts to the wrong node. Later ones route them, and prefix their keys.
  if (typeof client.getSlotMaster === "function" && client.withTypeMapping === undefined) {
    return client.sendCommand(keys[0], false, [method.toUpperCase(), script, `${keys.length}`, ...keys, ...args]);
  }
  return client[method](script, { keys, arguments: args });
}

module.exports = { PORTABLE_BY_DEFAULT, readClient, scriptsOf, forgoScripts, runScript };
