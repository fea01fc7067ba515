// The pages of a link with `choices`, each of which sends a signal.
"use strict";

const { addressesOf, canHear, conditionOf, includes } = require("../condition.js");
const { facts, hidden, html, text } = require("../html.js");
const { date, deadline, say } = require("../locale.js");
const { Refusal, notice, redirect } = require("../response.js");
const { answerTo, standingOf } = require("./standing.js");

/**
 * @import { Wait } from "../../waits/index.js"
 * @import { LinkChoice } from "../index.js"
 * @import { Key } from "../messages.js"
 * @import { Page } from "../response.js"
 * @import { Visit } from "./handler.js"
 * @import { Answer, ChoiceLink, Standing } from "./standing.js"
 */

const MOST_COMMENT = 2000;

/** @param {ChoiceLink} link @param {string | null} index */
const choiceAt = ({ choices }, index) => choices.find((_, at) => `${at}` === index);

/** @param {Standing} standing @param {Key} answered The title for a person whose answer stands. @returns {Key[]} */
function wordsOf({ state, answers, needed }, answered) {
  const [counts, needs] = [
    answers.some((answer) => answer.counts),
    /** @type {Key} */ (needed === 1 ? "needsOne" : "needsMore"),
  ];
  /** @type {Record<Standing["state"], Key[]>} */
  const words = {
    counted: [answered, needs],
    taken: ["taken", needs],
    decided: counts ? [answered, "wasDecided"] : ["decided", "nothingMore"],
    failed: [counts ? answered : "decided", "wasFailed"],
    unfinished: [counts ? answered : "decided", "wasUnfinished"],
    vetoed: counts ? [answered, "youStopped"] : ["decided", "wasStopped"],
    expired: ["expired", "ranOut"],
    cancelled: ["cancelled", "nothingMore"],
    open: [answered, "nextRound"],
    moved: answers.length > 0 ? [answered, "movedOn"] : ["not_an_approver", "otherStep"],
    mismatched: ["mismatched", "askForLink"],
    gone: ["not_found", "gone"],
  };
  return words[state];
}

/**
 * For a link that takes no answer now. It shows nothing of the request.
 * @param {Standing} standing
 * @param {LinkChoice} [sent] The choice whose button led here.
 * @param {Answer} [recorded] The answer that it became.
 * @returns {Page}
 */
function answerPage(standing, sent, recorded) {
  const answer = recorded ?? standing.answers.at(-1);
  const choice = recorded ? sent : answer?.choices.length === 1 ? answer.choices[0] : undefined;
  const words = wordsOf(standing, recorded ? "recorded" : "already_answered");
  const [title, detail] = words.map((key) => say(key, { count: standing.needed }));
  const isDropped = sent && !recorded && standing.state !== "gone";
  const body = html`<section class="card">
    <h1>${title}</h1>
    ${answer && notice("good", say(choice ? "youChose" : "youAnswered", { label: text(choice?.label), time: date(answer.at) }))}
    ${isDropped && notice("warn", sent === choice ? say("notRecorded") : say("choiceDropped", { label: text(sent.label) }))}
    <p>${detail}</p>
  </section>`;
  return { title, body, isNarrow: true };
}

/** @param {Visit} visit @param {ChoiceLink} link @param {Wait} wait @param {{ answeredAt?: string, problem?: Key, comment?: string }} before @returns {Promise<Page>} */
async function questionPage({ describe }, { by, choices }, wait, { answeredAt, problem, comment }) {
  const [{ title, rows }, { need, heard }] = [await describe(wait), conditionOf(wait)];
  const buttons = choices.map(
    (choice, at) => canHear(wait, choice) && html`<button name="choice" value="${at}">${text(choice.label)}</button>`,
  );
  const warnings = choices.map((choice) => {
    const key = includes(heard, choice) ? "choiceTaken" : !includes(addressesOf(wait), choice) && "choiceLeftOut";
    return key && notice("warn", say(key, { label: text(choice.label) }));
  });
  const body = html`<form class="card" method="post">
    <h1>${title}</h1>
    ${answeredAt && notice("warn", say("askingAgain"))}${problem && notice("bad", say(problem))}${warnings}
    ${facts([...rows, [say("deadline"), deadline(wait.deadline)]])}
    <label
      >${say("comment")} <span class="soft">${say("optional")}</span
      ><textarea name="comment" rows="3" maxlength="${MOST_COMMENT}">${comment && `\n${comment}`}</textarea>
    </label>
    ${hidden("cycle", wait.cycle)}${hidden("after", answeredAt)}
    <div class="row choices">${buttons}</div>
    <small
      >${say("finalAnswer", { by: text(by) })} ${need > 1 && say("heardSoFar", { count: heard.length, need })}</small
    >
  </form>`;
  return { title, body, isNarrow: true };
}

/** @param {Visit} visit @param {ChoiceLink} link */
async function choicePage(visit, link) {
  const wait = await visit.queue.get(link.id);
  const [standing, sent] = [standingOf(link, wait), choiceAt(link, visit.query.get("sent"))];
  const recorded = sent && answerTo(standing, sent, visit.query.get("after") ?? "");
  if (recorded || standing.state !== "open" || !wait?.envelope) return answerPage(standing, sent, recorded);
  return questionPage(visit, link, wait, { answeredAt: standing.answers.at(-1)?.at });
}

/** @param {Visit} visit @param {ChoiceLink} link @param {URLSearchParams} form */
async function vote(visit, link, form) {
  const [{ queue, query }, { id, by, choices }] = [visit, link];
  const [choice, comment] = [choiceAt(link, form.get("choice")), (form.get("comment") ?? "").replaceAll("\r\n", "\n")];
  if (!choice) throw new Refusal(400, say("refused"), say("tryAgain"));
  const before = await queue.get(id);
  const { state, answers } = standingOf(link, before);
  // Between two clicks a handler may defer on the same address, and the second must not answer the new round.
  const isAsked = state === "open" && (form.get("cycle") ?? `${before?.cycle}`) === `${before?.cycle}`;
  if (isAsked && comment.length <= MOST_COMMENT) {
    const { signal, correlationId, data } = choice;
    const onceAmong = choices.map((it) => ({ signal: it.signal, correlationId: it.correlationId }));
    await queue.signal({ signal, correlationId, waitId: id, by, onceAmong, data: { ...data, comment } });
  }

  const [wait, after] = [await queue.get(id), (isAsked ? answers.at(-1)?.at : form.get("after")) ?? ""];
  const standing = standingOf(link, wait);
  const recorded = answerTo(standing, choice, after);
  if (recorded && (recorded.comment ?? comment) === comment) {
    for (const [name, value] of Object.entries({ after, sent: `${form.get("choice")}` })) query.set(name, value);
    return redirect(`?${query}`);
  }
  if (standing.state !== "open" || !wait?.envelope) return answerPage(standing, choice);
  const problem = comment.length > MOST_COMMENT ? "commentTooLong" : "voteDropped";
  const page = await questionPage(visit, link, wait, { answeredAt: standing.answers.at(-1)?.at, problem, comment });
  return { ...page, status: problem === "commentTooLong" ? 400 : 200 };
}

module.exports = { choicePage, vote };
