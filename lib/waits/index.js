// The `/waits` entry. Each name is assigned statically, so that `import` can find it.
"use strict";

exports.createWaits = require("./queue.js").createWaits;
