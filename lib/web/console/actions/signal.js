// Sends a signal to one wait in the person's name.
"use strict";

const { addressesOf, canHear, conditionOf, includes, isUndecided } = require("../../condition.js");
const { clip, hidden, html, text } = require("../../html.js");
const { findChangedNumber } = require("../../json-numbers.js");
const { Refusal } = require("../../response.js");
const { badInput } = require("./confirmed.js");

/**
 * @import { Wait } from "../../../waits/index.js"
 * @import { Action } from "../actions.js"
 * @import { Visit } from "../handler.js"
 */

/**
 * The address that the form chose. The form names it by its index, which may mean another address in another cycle. So
 * if the wait has deferred since the form was shown, there is none.
 * @param {Visit} visit
 * @param {Wait} wait
 */
async function chosenAddress({ user, fields }, wait) {
  if (fields.get("cycle") !== `${wait.cycle}`) return undefined;
  const address = addressesOf(wait).find((_, at) => `${at}` === fields.get("address"));
  if (address && !(await user.canSend(wait, address))) {
    throw new Refusal(403, "You may not send this signal", "Nothing changed.");
  }
  return address;
}

/** @param {string} json */
function parseObject(json) {
  try {
    const data = JSON.parse(json);
    if (data !== null && typeof data === "object" && !Array.isArray(data)) return data;
  } catch {
    // Text that is no JSON gets the same advice as JSON that is no object.
  }
  throw badInput('The data must be a JSON object, such as {"amount": 1200}.');
}

/** @param {string} typed */
function readData(typed) {
  const json = typed.trim() || "{}";
  const [data, changed] = [parseObject(json), findChangedNumber(json)];
  if (changed) throw badInput(`The number at ${clip(changed, 200)} cannot be sent exactly. Put it in quotes.`);
  if ("comment" in data) throw badInput("The data's comment is the reason, so write it there.");
  return data;
}

/** @type {Action} */
const signal = {
  right: "canSignal",
  verb: "Send the signal",
  done: "Sent the signal to",
  event: "heard",
  ids: "one",
  reasonHint: "The handler gets it as the data's comment.",
  appliesTo: isUndecided,
  async plan(visit, [wait]) {
    const address = await chosenAddress(visit, wait);
    if (!address || !canHear(wait, address)) return { count: 0, question: "", effect: "" };
    const { need, heard, unless } = conditionOf(wait);
    const left = need - heard.length - 1;
    const vote = left > 0 ? `The wait then needs ${left} more` : "That decides the wait";
    return {
      count: 1,
      question: "Send a signal to 1 wait?",
      effect: html`This sends <b>${text(address.signal)}</b> for <b>${text(address.correlationId)}</b> in your name.
        ${includes(unless, address) ? "That vetoes the wait" : vote}. It cannot be undone.`,
      inputs: html`${["cycle", "address"].map((name) => hidden(name, visit.fields.get(name)))}
        <label
          >Data <span class="soft">(optional, a JSON object)</span
          ><textarea name="data" rows="3" spellcheck="false">${visit.fields.get("data")}</textarea>
        </label>`,
    };
  },
  async run(visit, [wait], { by, reason }) {
    const address = await chosenAddress(visit, wait);
    if (!address) return 0;
    const data = { ...readData(visit.fields.get("data") ?? ""), comment: reason };
    const { on } = conditionOf(wait);
    const sent = await visit.queue.signal({
      ...address,
      waitId: wait.id,
      by,
      data,
      onceAmong: includes(on, address) ? on : [],
    });
    const now = sent.duplicate && (await visit.queue.get(wait.id));
    if (now && canHear(now, address))
      throw badInput("You have already sent one of the signals that this wait needs. Someone else must send the next.");
    return sent.released;
  },
};

module.exports = { signal };
