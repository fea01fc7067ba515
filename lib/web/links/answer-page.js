// The page for a link that takes no answer now. It shows nothing of the request.
"use strict";

const { html, text } = require("../html.js");
const { notice } = require("../response.js");
const { some, time } = require("../words.js");

/** @import { Standing } from "./standing.js" */

const DECIDED = "This request was decided by others";

/** @param {Standing} standing @param {string} answered The title for a person whose answer stands. */
function wordsOf({ state, answers, needed }, answered) {
  const counts = answers.some((answer) => answer.counts);
  switch (state) {
    case "counted":
      return [answered, `The request needs ${some(needed, "more answer")}.`];
    case "taken":
      return ["Someone else has answered in your place", `The request needs ${some(needed, "more answer")}.`];
    case "decided":
      return counts ? [answered, "The request is decided."] : [DECIDED, "It needs nothing more from you."];
    case "vetoed":
      return counts ? [answered, "That stopped the request."] : [DECIDED, "Another answer stopped it."];
    case "expired":
      return ["This request has expired", "Its time ran out before it was decided."];
    case "cancelled":
      return ["This request was cancelled", "It needs nothing more from you."];
    case "open":
      return [answered, "The request has moved on. Your link can answer its next round."];
    case "moved":
      return answers.length > 0
        ? [answered, "The request has moved on to another step."]
        : [
            "This request is not waiting for your answer",
            "It is at a step that this link is not for. If you expected to answer, ask for a new link.",
          ];
    case "mismatched":
      return ["This link does not match the request", "The request does not ask for its answer. Ask for a new link."];
    default:
      return ["This request is no longer available", "It ended some time ago, or its record is gone."];
  }
}

/**
 * @param {Standing} standing
 * @param {import("../index.js").LinkChoice} [sent] The choice whose button led here.
 * @param {import("./standing.js").Answer} [recorded] The answer that it became.
 * @returns {import("../response.js").Page}
 */
exports.answerPage = function answerPage(standing, sent, recorded) {
  const answer = recorded ?? standing.answers.at(-1);
  const choice = recorded ? sent : answer?.choices.length === 1 ? answer.choices[0] : undefined;
  const [title, detail] = wordsOf(standing, recorded ? "Your answer is recorded" : "You have already answered");
  const body = html`<section class="card">
    <h1>${title}</h1>
    ${answer && notice("good", html`You answered ${choice && html`“${text(choice.label)}”`} ${time(answer.at)}.`)}
    ${sent && !recorded && standing.state !== "gone" && notice("warn", html`Your “${text(sent.label)}” was not recorded.`)}
    <p>${detail}</p>
  </section>`;
  return { title, body, isNarrow: true };
};
