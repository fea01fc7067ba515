// What an action came to. It travels in the query of the page that follows, as a name and two counts.
"use strict";

const { html } = require("../html.js");
const { notice } = require("../response.js");
const { number, some, time } = require("../words.js");
const { ACTIONS } = require("./actions.js");
const { headlineOf } = require("./timeline.js");

/** @type {Record<string, [changed: string, unchanged: string]>} */
const PAUSES = {
  pause: ["Paused the queue.", "Nothing changed: the queue was paused already."],
  unpause: ["Unpaused the queue.", "Nothing changed: the queue was not paused."],
};

/** @param {URLSearchParams} fields @param {import("../../waits/index.js").HistoryEntry[]} [history] The wait's, on its page. */
exports.outcomeNotice = function outcomeNotice(fields, history = []) {
  const name = fields.get("did") ?? "";
  const [changed, missed] = ["changed", "missed"].map((field) => Number(fields.get(field)) || 0);
  if (Object.hasOwn(PAUSES, name)) return notice(changed ? "good" : "warn", PAUSES[name][changed ? 0 : 1]);
  if (!Object.hasOwn(ACTIONS, name)) return undefined;
  const { done, event } = ACTIONS[name];
  if (changed > 0 && missed === 0) return notice("good", `${done} ${some(changed, "wait")}.`);
  if (changed > 0)
    return notice(
      "warn",
      `${done} ${some(changed, "wait")}. ${number(missed)} had changed first, and stayed as they were.`,
    );
  const first = history.findLast((entry) => entry.event === event && entry.by) ?? history.at(-1);
  return notice(
    "warn",
    html`Nothing changed: something else came first. ${first && html`${headlineOf(first)}, ${time(first.at)}.`}`,
  );
};
