// The `/web` entry. Each name is assigned statically, so that `import` can find it.
"use strict";

exports.createConsole = require("./console/handler.js").createConsole;
exports.createLinks = require("./links/handler.js").createLinks;
exports.toNodeListener = require("./node-listener.js").toNodeListener;
exports.toFastifyHook = require("./node-listener.js").toFastifyHook;
