// Where a link stands with its wait. It is read from the wait alone, so that every process and every reload agrees.
"use strict";

const { isDeepStrictEqual } = require("node:util");
const { canHear, conditionOf, hasTimedOut, includes, isSameAddress, isUndecided } = require("../condition.js");

/**
 * @import { HeardSignal, Wait } from "../../waits/index.js"
 * @import { LinkChoice } from "../index.js"
 * @import { Link } from "./token.js"
 * @typedef {object} Standing
 * @property {"open" | "counted" | "taken" | "decided" | "vetoed" | "expired" | "cancelled" | "moved" | "gone"} state
 *   `counted` and `taken` are of an undecided wait: it has this person's vote, or someone else's in its place.
 * @property {{ choice?: LinkChoice, at: string, isDeciding: boolean }} [answer] This person's, in any cycle.
 * @property {number} needed How many more signals the wait needs.
 */

/** The person may have sent the signal by another way, with data that is no choice's. @param {Link} link @param {HeardSignal} heard */
function choiceOf({ choices }, heard) {
  const { comment: _, ...data } = Object(heard.data);
  return choices.find((choice) => isSameAddress(choice, heard) && isDeepStrictEqual(choice.data ?? {}, data));
}

/** @param {Link} link @param {Wait} wait @param {HeardSignal[]} own @returns {Standing["state"]} */
function stateOf({ choices }, wait, own) {
  if (wait.vetoed && !wait.erased) return "vetoed";
  if (wait.status === "cancelled") return "cancelled";
  if (!wait.envelope) return "gone";
  if (hasTimedOut(wait)) return "expired";
  if (!isUndecided(wait)) return "decided";
  const { heard } = conditionOf(wait);
  if (own.some((signal) => includes(heard, signal))) return "counted";
  if (choices.some((choice) => canHear(wait, choice))) return "open";
  return choices.some((choice) => includes(heard, choice)) ? "taken" : "moved";
}

/** @param {Link} link @param {Wait | null} wait @returns {Standing} */
exports.standingOf = function standingOf(link, wait) {
  if (!wait) return { state: "gone", needed: 0 };
  const own = (wait.signals ?? []).filter((signal) => signal.by === link.by && includes(link.choices, signal));
  const [last, { need, heard }] = [own.at(-1), conditionOf(wait)];
  const answer = last && {
    choice: choiceOf(link, last),
    at: last.at,
    isDeciding: wait.cause === "signal" && isSameAddress(wait, last),
  };
  return { state: stateOf(link, wait, own), answer, needed: need - heard.length };
};
