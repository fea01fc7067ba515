// The page that shows an approver the request, and a button for each choice.
"use strict";

const read = require("../../arguments.js");
const { wrongType } = require("../../errors.js");
const { canHear, conditionOf, includes } = require("../condition.js");
const { clip, facts, hidden, html, text } = require("../html.js");
const { notice } = require("../response.js");
const { exactTime, time } = require("../words.js");

const MOST_COMMENT = 2000;

/** An approver must see the whole of what they approve, so nothing here is clipped. @param {any} description */
function readDescription(description) {
  const { title, rows = [] } = read.readObject("describe's result", description);
  if (!Array.isArray(rows) || !rows.every(Array.isArray)) throw wrongType("describe's rows", "an array of pairs", rows);
  return {
    title: read.readString("describe's title", title),
    rows: rows.map(([label, value]) => /** @type {const} */ ([text(label, Infinity), text(value ?? "", Infinity)])),
  };
}

/**
 * @param {import("./token.js").Link} link
 * @param {import("../../waits/index.js").Wait} wait
 * @param {unknown} description
 * @param {{ answeredAt?: string, wasDropped: boolean }} before
 * @returns {import("../response.js").Page}
 */
function questionPage({ by, choices }, wait, description, { answeredAt, wasDropped }) {
  const [{ title, rows }, { need, heard }] = [readDescription(description), conditionOf(wait)];
  const buttons = choices.map(
    (choice, at) => canHear(wait, choice) && html`<button name="choice" value="${at}">${text(choice.label)}</button>`,
  );
  const taken = choices.filter((choice) => includes(heard, choice));
  const body = html`<form class="card" method="post">
    <h1>${text(title, Infinity)}</h1>
    ${answeredAt && notice("warn", "You answered an earlier round of this request. It is now asking again.")}
    ${wasDropped && notice("bad", "Your answer was not recorded: the request had changed, or had just expired.")}
    ${taken.map(({ label }) => notice("warn", html`Someone else has already answered “${text(label)}” in your place.`))}
    ${rows.length > 0 && facts(rows)}
    <label
      >Comment <span class="soft">(optional)</span
      ><textarea name="comment" rows="3" maxlength="${MOST_COMMENT}"></textarea>
    </label>
    ${hidden("cycle", wait.cycle)}${hidden("after", answeredAt)}
    <div class="row choices">${buttons}</div>
    <small>
      You answer as ${text(by)}, and cannot change it afterwards.
      ${need > 1 && `It has ${heard.length} of the ${need} answers that it needs.`} It expires ${time(wait.deadline)},
      at ${exactTime(wait.deadline)}.
    </small>
  </form>`;
  return { title: clip(title, 100), body, isNarrow: true };
}

module.exports = { MOST_COMMENT, questionPage };
