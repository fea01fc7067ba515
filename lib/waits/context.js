// A handler's second argument, and what its `defer` gives.
"use strict";

const addon = require("../addon.js");
const read = require("../arguments.js");
const { orThrow } = require("../errors.js");
const { readListen } = require("./arguments.js");

/** @import * as api from "./index.js" */

class Deferral {
  /** @param {api.DeferArgs} args */
  constructor(args) {
    this.listen = readListen(read.readObject("args", args));
    orThrow(addon.checkListen(...this.listen));
  }
}

/** Its signal is made on demand, since most handlers never ask and it is costly. */
class HandlerContext {
  /** @type {AbortController | undefined} */
  #controller;

  /** @param {HandlerContext} context */
  static controllerOf = (context) => (context.#controller ??= new AbortController());

  get abortSignal() {
    return HandlerContext.controllerOf(this).signal;
  }

  defer = (/** @type {api.DeferArgs} */ args) => new Deferral(args);
}

exports.Deferral = Deferral;
exports.HandlerContext = HandlerContext;
