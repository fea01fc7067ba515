// What an adapter needs around a fixture gateway: a tool call's class going in, and a decision coming out.
"use strict";

const addon = require("../addon.js");
const { readString } = require("../arguments.js");

/** @import * as api from "./index.js" */

/** @type {typeof api.sideEffectFromToolName} */
exports.sideEffectFromToolName = (name) =>
  /** @type {api.SideEffectClass} */ (addon.sideEffectOfTool(readString("name", name)));

/** @type {typeof api.allowAllFixtures} */
exports.allowAllFixtures = { resolveToolCall: () => ({ action: "allow" }) };

/** @type {typeof api.isInjection} */
exports.isInjection = (decision) => decision.action === "inject";
