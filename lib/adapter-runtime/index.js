// The `/adapter-runtime` entry. Each name is assigned statically, so that `import` can find it.
"use strict";

const capabilities = require("./capabilities.js");
const fixtures = require("./fixtures.js");
const jsonValue = require("./json-value.js");
const loose = require("./loose-values.js");
const registry = require("./run-registry.js");

exports.primitive = capabilities.primitive;
exports.unsupportedPrimitive = capabilities.unsupportedPrimitive;
exports.supportsNativeReplay = capabilities.supportsNativeReplay;

exports.allowAllFixtures = fixtures.allowAllFixtures;
exports.isInjection = fixtures.isInjection;
exports.sideEffectFromToolName = fixtures.sideEffectFromToolName;

exports.toJsonValue = jsonValue.toJsonValue;
exports.objectRecord = loose.objectRecord;
exports.textOf = loose.textOf;
exports.firstString = loose.firstString;

exports.RuntimeRunRegistry = registry.RuntimeRunRegistry;
