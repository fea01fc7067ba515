// The page that shows an approver the request, and a button for each choice.
"use strict";

const read = require("../../arguments.js");
const { codedError, wrongType } = require("../../errors.js");
const { addressesOf, canHear, conditionOf, includes } = require("../condition.js");
const { clip, facts, hidden, html, text } = require("../html.js");
const { notice } = require("../response.js");
const { exactTime, time } = require("../words.js");

const MOST_COMMENT = 2000;

/** A blank must not stand beside a button that approves. @param {string} field @param {unknown} value */
function readCell(field, value) {
  if (value === undefined || value === null) throw wrongType(field, "a string or a number", value);
  return text(value, Infinity);
}

/** An approver must see the whole of what they approve, so nothing here is clipped. @param {any} description */
function readDescription(description) {
  const { title, rows = [] } = read.readObject("describe's result", description);
  if (!Array.isArray(rows) || !rows.every(Array.isArray)) throw wrongType("describe's rows", "an array of pairs", rows);
  if (read.readString("describe's title", title).trim() === "") {
    throw codedError("ERR_INVALID_ARG_VALUE", "describe's title must not be empty");
  }
  return {
    title,
    rows: rows.map(
      ([label, value], at) =>
        /** @type {const} */ ([
          readCell(`describe's rows[${at}][0]`, label),
          readCell(`describe's rows[${at}][1]`, value),
        ]),
    ),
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
  const unmatched = choices.filter((choice) => !includes(addressesOf(wait), choice));
  const body = html`<form class="card" method="post">
    <h1>${text(title, Infinity)}</h1>
    ${answeredAt && notice("warn", "You answered an earlier round of this request. It is now asking again.")}
    ${wasDropped && notice("bad", "Your answer was not recorded: the request had changed, or had just expired.")}
    ${taken.map(({ label }) => notice("warn", html`Someone else has already answered “${text(label)}” in your place.`))}
    ${unmatched.map(({ label }) => notice("warn", html`“${text(label)}” is left out: the request is not waiting for it. If you need it, ask for a new link.`))}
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
