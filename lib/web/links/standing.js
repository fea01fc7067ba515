// Where a link stands with its wait. It is read from the wait alone, so that every process and every reload agrees.
"use strict";

const { isDeepStrictEqual } = require("node:util");
const {
  addressesOf,
  canHear,
  conditionOf,
  hasTimedOut,
  includes,
  isSameAddress,
  isUndecided,
} = require("../condition.js");

/**
 * @import { HeardSignal, Wait } from "../../waits/index.js"
 * @import { LinkChoice } from "../index.js"
 * @typedef {Required<import("./token.js").Link>} ChoiceLink
 * @typedef {object} Answer A signal that this person sent on one of the link's addresses.
 * @property {LinkChoice[]} choices Those that it may have been: none if it was sent by another way, with other data.
 * @property {string} at
 * @property {unknown} comment
 * @property {boolean} counts Whether it is a vote or the veto of the wait's current cycle.
 * @typedef {object} Standing
 * @property {"open" | "counted" | "taken" | "decided" | "failed" | "unfinished" | "vetoed" | "expired" | "cancelled" | "moved" | "mismatched" | "gone"} state
 *   `counted` and `taken` are of an undecided wait: it has this person's vote, or someone else's in its place.
 * @property {Answer[]} answers In every cycle, oldest first.
 * @property {number} needed How many more signals the wait needs.
 */

/** @param {ChoiceLink} link @param {Wait} wait @param {HeardSignal} signal @returns {Answer} */
function answerOf({ choices }, wait, signal) {
  const { comment, ...data } = Object(signal.data);
  const isLatest = wait.signals?.findLast((other) => isSameAddress(other, signal)) === signal;
  return {
    choices: choices.filter(
      (choice) => isSameAddress(choice, signal) && (signal.dataOmitted || isDeepStrictEqual(choice.data ?? {}, data)),
    ),
    at: signal.at,
    comment,
    counts: isLatest && (wait.vetoed ? isSameAddress(wait, signal) : includes(conditionOf(wait).heard, signal)),
  };
}

/** @param {ChoiceLink} link @param {Wait} wait @param {boolean} counts Whether an answer of this person's does. @returns {Standing["state"]} */
function stateOf({ choices }, wait, counts) {
  const { on, heard } = conditionOf(wait);
  if (!wait.envelope) return wait.status === "cancelled" && !wait.vetoed ? "cancelled" : "gone";
  if (counts && wait.vetoed) return "vetoed";
  if (!counts && choices.some((choice) => canHear(wait, choice))) return "open";
  // The wait may have deferred to other addresses than the link's. How that cycle ends is no answer to this link.
  const isAtOtherStep =
    !choices.some((choice) => includes(on, choice)) && !choices.every((choice) => includes(addressesOf(wait), choice));
  if (wait.vetoed && !isAtOtherStep) return "vetoed";
  if (wait.status === "cancelled") return "cancelled";
  // A wait in its first cycle has never deferred, so the link was made with the wrong addresses.
  if (isAtOtherStep) return wait.cycle === 1 ? "mismatched" : "moved";
  if (hasTimedOut(wait)) return "expired";
  // Of two choices on one address, the one that decided it may have been a no.
  const isApproval = choices.every((choice, at) => !includes(choices.slice(0, at), choice));
  if (!isUndecided(wait)) return wait.status !== "dead" ? "decided" : isApproval ? "failed" : "unfinished";
  if (counts) return "counted";
  return choices.some((choice) => includes(heard, choice)) ? "taken" : "moved";
}

/** @param {ChoiceLink} link @param {Wait | null} wait @returns {Standing} */
function standingOf(link, wait) {
  if (!wait) return { state: "gone", answers: [], needed: 0 };
  const own = (wait.signals ?? []).filter((signal) => signal.by === link.by && includes(link.choices, signal));
  const [answers, { need, heard }] = [own.map((signal) => answerOf(link, wait, signal)), conditionOf(wait)];
  return {
    state: stateOf(
      link,
      wait,
      answers.some(({ counts }) => counts),
    ),
    answers,
    needed: need - heard.length,
  };
}

/**
 * The answer that a click recorded, if it recorded one. An answer from before the click's form was shown does not
 * count.
 * @param {Standing} standing
 * @param {LinkChoice} choice
 * @param {string} after The time of the person's last answer when the form was shown, or "".
 */
const answerTo = ({ answers }, choice, after) =>
  answers.findLast(({ choices, at }) => at > after && choices.includes(choice));

module.exports = { answerTo, standingOf };
