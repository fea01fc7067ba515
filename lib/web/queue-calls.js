// A queue's calls with a limit on their time, and with their failures made into refusals.
//
// Each call has its own limit. With one for the whole page, a read that was answered late would go on to make its
// change, long after the person had been told that it failed.
"use strict";

const read = require("../arguments.js");
const { messageOf } = require("../errors.js");
const { warnOnce } = require("../warnings.js");
const { html } = require("./html.js");
const { say } = require("./locale.js");
const { Refusal } = require("./response.js");

/** @import { WaitQueue } from "../waits/index.js" */

const READS = /** @type {const} */ (["get", "page", "history", "stats", "health"]);
const CHANGES = /** @type {const} */ ([
  "signal",
  "approve",
  "reject",
  "reassign",
  "cancel",
  "retry",
  "reschedule",
  "pause",
  "unpause",
  "erase",
]);
const ANSWER_MS = 4000;

/** @typedef {Pick<WaitQueue, "name" | (typeof READS)[number] | (typeof CHANGES)[number]>} Queue */

/** @param {string} name The queue's. @param {any} cause @param {boolean} isChange */
function refusalOf(name, cause, isChange) {
  if (/^ERR_(INVALID_ARG_|OUT_OF_RANGE|LIMIT_EXCEEDED)/.test(cause?.code)) {
    return new Refusal(400, say("refused"), html`<span lang="en">${messageOf(cause)}.</span>`);
  }
  warnOnce(`web ${name} ${cause?.code}`, `[web] A call on the queue "${name}" failed: ${messageOf(cause)}`);
  if (cause?.code === "ERR_QUEUE_FORMAT") {
    return new Refusal(500, say("misconfigured"), say("misconfiguredAdvice"), { cause });
  }
  return new Refusal(503, say("unavailable"), say(isChange ? "unknownOutcome" : "unavailableAdvice"), { cause });
}

/** @param {string} field @param {any} waits @returns {Queue} */
function readQueue(field, waits) {
  read.requireMethods(field, read.readObject(field, waits), [...READS, ...CHANGES]);
  const name = read.readString(`${field}.name`, waits.name);

  /** @param {string} method @param {any[]} args */
  function call(method, ...args) {
    /** @type {NodeJS.Timeout} */
    let timer;
    return new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`Redis gave no answer in ${ANSWER_MS / 1000} seconds`)), ANSWER_MS);
      // An erasure is many scripts, and each gets the whole time.
      if (method === "erase") args[1] = { ...args[1], onProgress: () => timer.refresh() };
      waits[method](...args).then(resolve, reject);
    })
      .catch((cause) =>
        Promise.reject(
          refusalOf(
            name,
            cause,
            CHANGES.some((change) => change === method),
          ),
        ),
      )
      .finally(() => clearTimeout(timer));
  }
  const calls = [...READS, ...CHANGES].map((method) => [method, call.bind(undefined, method)]);
  return { name, ...Object.fromEntries(calls) };
}

module.exports = { readQueue };
