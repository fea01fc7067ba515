// What an action came to. It travels in the query of the page that follows, as a name and two counts.
"use strict";

const { html } = require("../html.js");
const { time } = require("../locale.js");
const { notice } = require("../response.js");
const { ACTIONS } = require("./actions.js");
const { MOST_NAMED } = require("./actions/retry.js");
const { headlineOf } = require("./timeline.js");
const { number, some } = require("./words.js");

/** What can make an action stop applying. */
const OVERTAKING = [
  "heard",
  "approved",
  "rejected",
  "reassigned",
  "timed_out",
  "retried",
  "interrupted",
  "cancelled",
  "erased",
];

/**
 * @param {URLSearchParams} fields
 * @param {import("../../waits/index.js").HistoryEntry[]} [history] The wait's, on its page.
 * @param {string} [by] Who is looking at that page.
 */
exports.outcomeNotice = function outcomeNotice(fields, history, by) {
  const name = fields.get("did") ?? "";
  const [changed, missed] = ["changed", "missed"].map((field) => Number(fields.get(field)) || 0);
  if (!Object.hasOwn(ACTIONS, name)) return undefined;
  const { done, event } = ACTIONS[name];
  if (changed > 0 && history?.every((entry) => entry.event !== event)) return undefined;
  if (name === "retry-all" && changed >= MOST_NAMED)
    return notice("good", `Retried all that you confirmed: at least ${number(changed)} waits.`);
  if (changed > 0 && missed === 0) return notice("good", `${done} ${some(changed, "wait")}.`);
  if (changed > 0)
    return notice(
      "warn",
      `${done} ${some(changed, "wait")}. ${number(missed)} had changed first, and stayed as they were.`,
    );
  const first = history?.findLast((entry) => OVERTAKING.includes(entry.event));
  if (first?.event === event && first.by === by) {
    // The earlier signal may have been another one, so it is not called the same.
    const words =
      { heard: "You have already sent a signal", reassigned: "You have already reassigned it" }[String(event)] ??
      "You have already done this";
    return notice("warn", html`Nothing changed this time. ${words}: ${headlineOf(first)}, ${time(first.at)}.`);
  }
  return notice(
    "warn",
    html`Nothing changed: something else came first. ${first && html`${headlineOf(first)}, ${time(first.at)}.`}`,
  );
};
