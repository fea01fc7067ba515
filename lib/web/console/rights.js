// What a person may do, and what they may see of a wait.
"use strict";

const read = require("../../arguments.js");
const { readName } = require("../fields.js");

/**
 * @import { HistoryEntry, Wait, WaitAddress } from "../../waits/index.js"
 * @typedef {ReturnType<typeof readUser>} User
 */

/** Only `true` gives a right: the string "false", or a promise that was not awaited, must not. @param {import("../index.js").ConsoleUser} access */
function readUser(access) {
  const { by, canSteer, canSignal, canErase, canReassign, canSeeContents } = read.readObject(
    "authorize's result",
    access,
  );
  return {
    by: readName("authorize's by", by),
    canSteer: canSteer === true,
    canErase: canErase === true,
    canReassign: canReassign === true,
    canSeeContents: canSeeContents === true,
    canSignal: canSignal === true || typeof canSignal === "function",
    /** @param {Wait} wait @param {WaitAddress} address */
    canSend: async (wait, address) =>
      (typeof canSignal === "function" ? await canSignal(wait, address) : canSignal) === true,
  };
}

/** @param {User} user @param {HistoryEntry} entry @returns {HistoryEntry} */
function visibleEntry(user, entry) {
  const { at, event, signal, correlationId, deadline, attempt, by, from, to } = entry;
  return user.canSeeContents ? entry : { at, event, signal, correlationId, deadline, attempt, by, from, to };
}

module.exports = { readUser, visibleEntry };
