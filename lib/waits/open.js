// Reads a queue's options, and makes what its calls and workers share.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { DefaultReplicas } = require("../clients/default-replicas.js");
const { pipelineOf } = require("../clients/pipelines.js");
const { ReplicatedClient } = require("../clients/replicas.js");
const { readClient, scriptsOf } = require("../clients/scripting.js");
const { readSubscriber } = require("../clients/subscriber.js");
const { codedError, orThrow } = require("../errors.js");
const { readName } = require("./arguments.js");
const { Link } = require("./link.js");

/** @typedef {ReturnType<typeof openQueue>} OpenQueue */

const OPTIONS = new Set([
  "redis",
  "name",
  "rk",
  "quotaPerSession",
  "maxCycles",
  "retentionMs",
  "maxRequestBytes",
  "sealKeys",
  "encryptionKeys",
  "allowEviction",
  "log",
  "groupsOf",
  "subscriber",
  "minReplicas",
  "replicaTimeoutMs",
]);
const DEFAULT_REPLICA_TIMEOUT_MS = 2000;
const MAX_REPLICA_TIMEOUT_MS = 86_400_000;

/** The client for a queue's writes, if replicas must have them. @param {import("./index.js").WaitsOptions} options */
function readReplication({ redis, minReplicas, replicaTimeoutMs }) {
  const replicas = read.optional(read.readNumber, "minReplicas", minReplicas);
  const timeoutMs = read.optional(read.readNumber, "replicaTimeoutMs", replicaTimeoutMs) ?? DEFAULT_REPLICA_TIMEOUT_MS;
  if (replicas !== undefined && (!Number.isSafeInteger(replicas) || replicas < 0)) {
    throw codedError("ERR_OUT_OF_RANGE", `minReplicas must be a whole number, 0 or more, got ${replicas}`);
  }
  if (!(timeoutMs > 0 && timeoutMs <= MAX_REPLICA_TIMEOUT_MS)) {
    throw codedError("ERR_OUT_OF_RANGE", `replicaTimeoutMs must be above 0 and at most a day, got ${timeoutMs}`);
  }
  if (replicas === 0) return undefined;
  const pipeline = pipelineOf(redis);
  if (replicas === undefined) return pipeline && new DefaultReplicas(redis, pipeline, Math.ceil(timeoutMs));
  if (pipeline) return new ReplicatedClient(pipeline, replicas, Math.ceil(timeoutMs));
  const message = "minReplicas needs redis to be a node-redis client or fromIoredis(client), which can pipeline WAIT";
  throw codedError("ERR_INVALID_ARG_VALUE", message);
}

/** @param {import("./index.js").WaitsOptions} options */
function openQueue(options) {
  read.refuseUnknown("createWaits", read.readObject("options", options), OPTIONS);
  const { redis } = options;
  if (scriptsOf(readClient(redis)) === addon.Scripts.Absent) {
    throw codedError("ERR_ATOMIC_UNAVAILABLE", "Waits run Lua scripts, and redis has no evalSha and eval methods");
  }
  /** @type {import("../../index.js").ParkLogger | undefined} */
  const log = read.optional(read.readObject, "log", options.log);
  const makeKey = read.optional(read.readFunction, "rk", options.rk) ?? String;
  const rk = (/** @type {string} */ raw) => read.readString("rk's result", makeKey(raw));
  const name = read.optional(readName, "name", options.name) ?? addon.DEFAULT_QUEUE_NAME;
  const keys = orThrow(addon.queueKeys(name)).map((raw) => rk(raw));
  const replicated = readReplication(options);
  const native = orThrow(
    addon.createQueue({
      name,
      keys,
      quotaPerSession: read.optional(read.readNumber, "quotaPerSession", options.quotaPerSession),
      maxCycles: read.optional(read.readNumber, "maxCycles", options.maxCycles),
      retentionMs: read.optional(read.readNumber, "retentionMs", options.retentionMs),
      maxRequestBytes: read.optional(read.readNumber, "maxRequestBytes", options.maxRequestBytes),
      sealKeys: read.optional(read.readSealKeys, "sealKeys", options.sealKeys),
      encryptionKeys: read.optional(read.readSealKeys, "encryptionKeys", options.encryptionKeys),
      isReplicated: replicated instanceof DefaultReplicas ? undefined : replicated !== undefined,
      allowEviction: read.optional(read.readBoolean, "allowEviction", options.allowEviction) ?? false,
    }),
  );
  const subscriber = read.optional((_, value) => readSubscriber(value, redis), "subscriber", options.subscriber);
  const messages = subscriber && { subscriber, channel: rk(`waits:{${name}}:wake`) };
  /** @type {((person: string) => any) | undefined} */
  const groupsOf = read.optional(read.readFunction, "groupsOf", options.groupsOf);
  return {
    groupsOf,
    name,
    key: keys[0],
    native,
    log,
    messages,
    link: new Link(native, keys[0], { redis, rk, log }, replicated),
  };
}

module.exports = { openQueue };
