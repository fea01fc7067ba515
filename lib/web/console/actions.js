// Each thing that can be done to waits, by the name that its form sends.
"use strict";

const { reassign, reschedule } = require("./actions/amend.js");
const { cancel, interrupt } = require("./actions/cancel.js");
const { erase, eraseSession } = require("./actions/erase.js");
const { retry, retryAll } = require("./actions/retry.js");
const { signal } = require("./actions/signal.js");

/**
 * @import { BriefWait, ChangeOptions, HistoryEvent, Wait } from "../../waits/index.js"
 * @import { Visit } from "./handler.js"
 * @typedef {object} Plan What a person is asked to confirm.
 * @property {number} count How many waits it would reach.
 * @property {string} question
 * @property {unknown} effect
 * @property {unknown} [inputs]
 * @property {string} [asked] The last change that the question covers, if that is not one of its waits'.
 * @typedef {object} Action
 * @property {"canSteer" | "canSignal" | "canErase" | "canReassign"} right
 * @property {string} [label] Its button on a wait's page.
 * @property {string} verb Its button on the confirmation.
 * @property {string} done How its outcome begins.
 * @property {HistoryEvent} event
 * @property {"none" | "one" | "many"} ids
 * @property {boolean} [isGrave] It ends or deletes something.
 * @property {string} [reasonHint] With it, a reason is required.
 * @property {(wait: BriefWait) => boolean} appliesTo
 * @property {(visit: Visit, waits: Wait[]) => Plan | Promise<Plan>} plan It gets the waits that it applies to.
 * @property {(visit: Visit, waits: Wait[], note: ChangeOptions) => Promise<number>} run Gives how many changed.
 */

/** @type {Record<string, Action>} */
const ACTIONS = {
  retry,
  "retry-all": retryAll,
  reschedule,
  reassign,
  signal,
  cancel,
  interrupt,
  erase,
  "erase-session": eraseSession,
};

module.exports = { ACTIONS };
