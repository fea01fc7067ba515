// The page for a link that takes no answer now. It shows nothing of the request.
"use strict";

const { html, text } = require("../html.js");
const { notice } = require("../response.js");
const { some, time } = require("../words.js");

/** @import { Standing } from "./standing.js" */

const DECIDED = "This request was decided by others";

/** @param {Standing} standing @param {string} answered The title for a person whose answer stands. */
function wordsOf({ state, answer, needed }, answered) {
  switch (state) {
    case "counted":
      return [answered, `The request needs ${some(needed, "more answer")}.`];
    case "taken":
      return ["Someone else has answered in your place", `The request needs ${some(needed, "more answer")}.`];
    case "decided":
      return answer ? [answered, "The request is decided."] : [DECIDED, "It needs nothing more from you."];
    case "vetoed":
      return answer?.isDeciding ? [answered, "That stopped the request."] : [DECIDED, "Another answer stopped it."];
    case "expired":
      return ["This request has expired", "Its time ran out before it was decided."];
    case "cancelled":
      return ["This request was cancelled", "It needs nothing more from you."];
    case "moved":
      return answer
        ? [answered, "The request has moved on to another step."]
        : [
            "This request is not waiting for your answer",
            "It was decided by others or expired, and is at another step.",
          ];
    default:
      return ["This request is no longer available", "It ended some time ago, or its record is gone."];
  }
}

/**
 * @param {Standing} standing
 * @param {import("../index.js").LinkChoice} [sent] The choice whose button led here.
 * @returns {import("../response.js").Page}
 */
exports.answerPage = function answerPage(standing, sent) {
  const { answer } = standing;
  const isRecorded = sent !== undefined && sent === answer?.choice;
  const [title, detail] = wordsOf(standing, isRecorded ? "Your answer is recorded" : "You have already answered");
  const body = html`<section class="card">
    <h1>${title}</h1>
    ${answer && notice("good", html`You answered ${answer.choice && html`“${text(answer.choice.label)}”`} ${time(answer.at)}.`)}
    ${sent && !isRecorded && standing.state !== "gone" && notice("warn", html`Your “${text(sent.label)}” was not recorded.`)}
    <p>${detail}</p>
  </section>`;
  return { title, body, isNarrow: true };
};
