// Makes approval links, and answers them.
"use strict";

const read = require("../../arguments.js");
const { codedError } = require("../../errors.js");
const { readFields } = require("../fields.js");
const { readQueue } = require("../queue-calls.js");
const { fetchHandler, isChange, readForm } = require("../request.js");
const { Refusal, redirect, respond } = require("../response.js");
const { answerPage } = require("./answer-page.js");
const { MOST_COMMENT, questionPage } = require("./question-page.js");
const { answerTo, standingOf } = require("./standing.js");
const { open, readLink, readSecrets, sign } = require("./token.js");

/** @import { Link } from "./token.js" */

/** @param {unknown} value */
function readBaseUrl(value) {
  const url = value instanceof URL ? value.href : read.readString("baseUrl", value);
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url;
  throw codedError("ERR_INVALID_ARG_VALUE", "baseUrl must be a whole http or https URL");
}

/** @param {Link} link @param {string | null} index */
const choiceAt = ({ choices }, index) => choices.find((_, at) => `${at}` === index);

/**
 * Sends the vote if the link can still answer. Gives the time of the person's last answer before this click's form.
 * @param {import("../queue-calls.js").Queue} queue
 * @param {Link} link
 * @param {URLSearchParams} form
 */
async function vote(queue, link, form) {
  const [choice, comment] = [choiceAt(link, form.get("choice")), (form.get("comment") ?? "").replaceAll("\r\n", "\n")];
  if (!choice) throw new Refusal(400, "That is not one of the choices", "Nothing was recorded. Open the link again.");
  if (comment.length > MOST_COMMENT)
    throw new Refusal(400, "The comment is too long", "Nothing was recorded. Go back, and shorten it.");
  const wait = await queue.get(link.id);
  const { state, answers } = standingOf(link, wait);
  if (state !== "open") return form.get("after");
  // Between two clicks a handler may defer on the same address, and the second must not answer the new round.
  if (form.has("cycle") && form.get("cycle") !== `${wait?.cycle}`) return form.get("after");
  const { signal, correlationId, data } = choice;
  await queue.signal({ signal, correlationId, waitId: link.id, by: link.by, data: { ...data, comment } });
  return answers.at(-1)?.at;
}

/** @param {import("../index.js").LinksOptions<any, any, any, any>} options @returns {import("../index.js").Links<any>} */
exports.createLinks = function createLinks(options) {
  readFields("options", options, ["waits", "secrets", "baseUrl", "describe", "authorize"]);
  const [queue, keys] = [readQueue("waits", options.waits), readSecrets(options.secrets)];
  const [baseUrl, describe] = [readBaseUrl(options.baseUrl), read.readFunction("describe", options.describe)];
  const authorize = read.optional(read.readFunction, "authorize", options.authorize);

  /** The votes under way, by wait and person. @type {Map<string, Promise<unknown>>} */
  const voting = new Map();

  /**
   * Takes one person's votes on a wait one at a time. Otherwise two buttons that are pressed at once would both count,
   * if their addresses differ.
   * @param {Link} link
   * @param {URLSearchParams} form
   */
  async function voteInTurn(link, form) {
    const key = link.id + link.by;
    while (voting.has(key)) await voting.get(key);
    const turn = vote(queue, link, form).finally(() => voting.delete(key));
    voting.set(key, turn);
    return turn;
  }

  /** @param {Request} request */
  async function serve(request) {
    const { searchParams } = new URL(request.url);
    const link = open(keys, searchParams.get("link") ?? "");
    if (link?.queue !== queue.name) {
      throw new Refusal(403, "This link is not valid", "Check that you have the whole of it, or ask for a new one.");
    }
    const access = authorize ? await authorize(request, link.by) : true;
    if (access instanceof Response) return access;
    if (access !== true)
      throw new Refusal(403, "This link is not for you", "Sign in as the person to whom it was sent.");

    if (isChange(request)) {
      const form = await readForm(request);
      const after = await voteInTurn(link, form);
      if (after) searchParams.set("after", after);
      else searchParams.delete("after");
      searchParams.set("sent", `${form.get("choice")}`);
      return redirect(`?${searchParams}`);
    }
    const wait = await queue.get(link.id);
    const [standing, sent] = [standingOf(link, wait), choiceAt(link, searchParams.get("sent"))];
    const recorded = sent && answerTo(standing, sent, searchParams.get("after") ?? "");
    if (recorded || standing.state !== "open" || !wait?.envelope) return respond(answerPage(standing, sent, recorded));
    const { id, by, choices } = link;
    const description = await describe({ ...wait, envelope: wait.envelope }, { id, by, choices });
    return respond(
      questionPage(link, wait, description, { answeredAt: standing.answers.at(-1)?.at, wasDropped: Boolean(sent) }),
    );
  }

  return {
    url(args) {
      const url = new URL(baseUrl);
      url.searchParams.set("link", sign(keys, readLink(queue.name, args)));
      return url.href;
    },
    handler: fetchHandler(serve),
  };
};
