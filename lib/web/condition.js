// What a wait listens for, and what it can still hear.
"use strict";

/** @import { BriefWait, WaitAddress, WaitCondition } from "../waits/index.js" */

/** @param {Partial<WaitAddress>} a @param {WaitAddress} b */
const isSameAddress = (a, b) => a.signal === b.signal && a.correlationId === b.correlationId;

/** @param {readonly WaitAddress[]} addresses @param {WaitAddress} address */
const includes = (addresses, address) => addresses.some((other) => isSameAddress(other, address));

/**
 * The wait's condition. A wait on one address has no `condition` field, so one is made for it.
 * @param {BriefWait} wait
 * @returns {WaitCondition}
 */
function conditionOf({ condition, signal, correlationId, cause, envelope, approval }) {
  if (approval && (signal === undefined || approval.unless))
    return { on: [], need: 1, unless: approval.unless ?? [], heard: [] };
  const on = envelope ? [/** @type {WaitAddress} */ ({ signal, correlationId })] : [];
  return condition ?? { on, need: 1, unless: [], heard: cause === "signal" ? on : [] };
}

/** A wait reads `waiting` past its deadline until a worker comes, so the status cannot tell. @param {BriefWait} wait */
const isUndecided = ({ status, deadline }) => status === "waiting" && Date.parse(deadline) > Date.now();

/** @param {BriefWait} wait */
const hasTimedOut = (wait) => wait.cause === "timeout" || (wait.status === "waiting" && !isUndecided(wait));

/** Those of `on`, and then the vetoes. @param {BriefWait} wait */
function addressesOf(wait) {
  const { on, unless } = conditionOf(wait);
  return [...on, ...unless];
}

/** @param {BriefWait} wait @param {WaitAddress} address */
const canHear = (wait, address) =>
  isUndecided(wait) && includes(addressesOf(wait), address) && !includes(conditionOf(wait).heard, address);

module.exports = { addressesOf, canHear, conditionOf, hasTimedOut, includes, isSameAddress, isUndecided };
