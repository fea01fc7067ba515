// An @upstash/redis client in node-redis's shape.
"use strict";

const { readObject } = require("../arguments.js");
const { codedError, messageOf } = require("../errors.js");
const { adapterOf } = require("./commands.js");

/** @import * as api from "../../index.js" */
/** @typedef {{ request(request: { path: string[], body: string[][] }): Promise<unknown> }} Requester */

/**
 * When a whole request is refused, the client quotes it after the reason. That would put the payload in logs, so the
 * quotation is cut off, and the original is not kept as the cause.
 * @param {unknown} thrown
 * @returns {never}
 */
function rethrowWithoutCommand(thrown) {
  const [reason, command] = messageOf(thrown).split(", command was: ", 2);
  throw command === undefined ? thrown : new Error(reason);
}

/**
 * The command goes as a pipeline of one. Once the client's `signal` has aborted, it makes up a `null` reply, which for
 * a lone command would pass for a missing key, but cannot pass for a pipeline's list of replies.
 * @param {Requester} requester
 * @param {string[]} command
 */
async function send(requester, command) {
  const replies = await requester.request({ path: ["pipeline"], body: [command] }).catch(rethrowWithoutCommand);
  const { result, error } = (Array.isArray(replies) && replies[0]) || {};
  if (error) throw new Error(error);
  if (result === undefined) throw new Error("Upstash gave no reply: the request may have been aborted");
  return result;
}

/** @type {typeof api.fromUpstash} */
exports.fromUpstash = function fromUpstash(client) {
  // The client's commands parse every reply that looks like JSON, unless it was made not to. Its requester, which has
  // the URL, the token and the retries, gives the text as it is stored.
  const requester = /** @type {any} */ (readObject("client", client)).client;
  if (typeof requester?.request !== "function") {
    throw codedError("ERR_INVALID_ARG_TYPE", "client must be a Redis of @upstash/redis");
  }
  return adapterOf(client, (command) => send(requester, command));
};
