// Reads a queue's options, and makes its native half.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { run } = require("../bridge/run.js");
const { readClient, scriptsOf } = require("../clients/scripting.js");
const { codedError, orThrow } = require("../errors.js");
const { readText } = require("./arguments.js");
const { parseOutcome } = require("./results.js");

/** @typedef {ReturnType<typeof openQueue>} OpenQueue */

/** @param {import("./index.js").WaitsOptions} options */
function openQueue(options) {
  const { redis, log, ...settings } = read.readObject("options", options);
  if (scriptsOf(readClient(redis)) === addon.Scripts.Absent) {
    throw codedError("ERR_ATOMIC_UNAVAILABLE", "Waits run Lua scripts, and redis has no evalSha and eval methods");
  }
  const makeKey = read.optional(read.readFunction, "rk", settings.rk) ?? String;
  const rk = (/** @type {string} */ raw) => read.readString("rk's result", makeKey(raw));
  const name = read.optional(readText, "name", settings.name) ?? addon.DEFAULT_QUEUE_NAME;
  const keys = orThrow(addon.queueKeys(name)).map((raw) => rk(raw));
  const queue = orThrow(
    addon.createQueue(
      name,
      keys,
      read.optional(read.readNumber, "quotaPerSession", settings.quotaPerSession),
      read.optional(read.readNumber, "maxCycles", settings.maxCycles),
      read.optional(read.readNumber, "retentionMs", settings.retentionMs),
      read.optional(read.readSealKeys, "sealKeys", settings.sealKeys),
    ),
  );
  const world = { redis, rk, log: read.optional(read.readObject, "log", log) };
  return {
    name,
    /** The key of its records, by which its workers are found. */
    key: keys[0],
    queue,
    world,
    call: (/** @type {Parameters<typeof run>[2]} */ create) => run(world, parseOutcome, create),
  };
}

module.exports = { openQueue };
