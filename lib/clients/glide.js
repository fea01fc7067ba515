// A Valkey GLIDE client or cluster client in node-redis's shape.
"use strict";

const { readObject, requireMethods } = require("../arguments.js");
const { messageOf } = require("../errors.js");
const { adapterOf } = require("./commands.js");

/** @import * as api from "../../index.js" */

/** GLIDE's `Decoder.Bytes`. Its string decoder rejects a whole reply for one byte that is not UTF-8. */
const AS_BYTES = { decoder: 0 };

/** GLIDE's names for the error words that it knows. */
const ERROR_WORDS = new Map([
  ["Ask", "ASK"],
  ["BusyLoadingError", "LOADING"],
  ["ClusterDown", "CLUSTERDOWN"],
  ["CrossSlot", "CROSSSLOT"],
  ["MasterDown", "MASTERDOWN"],
  ["Moved", "MOVED"],
  ["NoScriptError", "NOSCRIPT"],
  ["PermissionDenied", "NOPERM"],
  ["ReadOnly", "READONLY"],
  ["ResponseError", "ERR"],
  ["TryAgain", "TRYAGAIN"],
]);

/** How an error of the server's begins: with one of those names, or else with Redis's word and a colon. */
const SERVER_ERROR = /^(?:An error was signalled by the server:? - (\w+)|([A-Z]+)):/;

/**
 * Anything else, such as a timeout, is rethrown as it is, and so counts as no answer.
 * @param {unknown} cause
 * @returns {never}
 */
function rethrowInRedisWords(cause) {
  const message = messageOf(cause);
  const match = SERVER_ERROR.exec(message);
  const word = match && (match[2] ?? ERROR_WORDS.get(match[1]));
  throw word ? new Error(word + message.slice(match[0].length), { cause }) : cause;
}

/**
 * @param {unknown} reply
 * @returns {unknown}
 */
function decode(reply) {
  if (Array.isArray(reply)) return reply.map(decode);
  if (typeof reply === "boolean") return Number(reply);
  return Buffer.isBuffer(reply) ? reply.toString() : reply;
}

/** @type {typeof api.fromGlide} */
exports.fromGlide = function fromGlide(client) {
  requireMethods("client", readObject("client", client), ["customCommand"]);
  return adapterOf(client, (command) => client.customCommand(command, AS_BYTES).then(decode, rethrowInRedisWords));
};
