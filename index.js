// The main entry. Each name is assigned statically, so that `import` can find it.
"use strict";

const addon = require("./lib/addon.js");
const binding = require("./lib/drop-in/binding.js");
const { createEnvelope } = require("./lib/drop-in/create-envelope.js");
const deadline = require("./lib/drop-in/deadline.js");
const defer = require("./lib/drop-in/defer.js");
const envelope = require("./lib/drop-in/envelope.js");
const glide = require("./lib/clients/glide.js");
const ioredis = require("./lib/clients/ioredis.js");
const memory = require("./lib/clients/memory.js");
const upstash = require("./lib/clients/upstash.js");

exports.parkDeferredIntent = defer.parkDeferredIntent;
exports.resumeDeferredIntent = defer.resumeDeferredIntent;
exports.decrementDeferCounter = defer.decrementDeferCounter;
exports.deferParkKey = defer.deferParkKey;
exports.deferCounterKey = defer.deferCounterKey;
exports.deferResumeHash = defer.deferResumeHash;
exports.DEFAULT_DEFER_QUOTA_PER_SESSION = addon.DEFAULT_QUOTA;
exports.DEFAULT_MAX_RESUME_CYCLES = addon.DEFAULT_CYCLE_CAP;
exports.DEFER_PENDING_TTL_GRACE_SECONDS = addon.RETENTION_SECONDS;

exports.createEnvelope = createEnvelope;
exports.verifyParkedEnvelopeHash = envelope.verifyParkedEnvelopeHash;
exports.computeIntentHash = envelope.computeIntentHash;
exports.verifyResourceBinding = binding.verifyResourceBinding;
exports.DEFAULT_RESOURCE_BINDING_POLICY = binding.DEFAULT_RESOURCE_BINDING_POLICY;

exports.DEADLINE_HIT = deadline.DEADLINE_HIT;
exports.deadlinePromise = deadline.deadlinePromise;
exports.withDeadline = deadline.withDeadline;

exports.fromIoredis = ioredis.fromIoredis;
exports.fromUpstash = upstash.fromUpstash;
exports.fromGlide = glide.fromGlide;
exports.createMemoryRedis = memory.createMemoryRedis;
