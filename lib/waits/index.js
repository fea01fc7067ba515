// The `/waits` entry. Each name is assigned statically, so that `import` can find it.
"use strict";

const handlerErrors = require("./handler-errors.js");

exports.createWaits = require("./queue.js").createWaits;
exports.createAgentRuns = require("./agent-runs.js").createAgentRuns;
exports.FatalError = handlerErrors.FatalError;
exports.RetryAfterError = handlerErrors.RetryAfterError;
