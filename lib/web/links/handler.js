// Makes approval links, and answers them: it finds out who asks, and picks the page.
"use strict";

const read = require("../../arguments.js");
const { codedError } = require("../../errors.js");
const { readFields, readName } = require("../fields.js");
const { localeOf, readMessages, say } = require("../locale.js");
const { readQueue } = require("../queue-calls.js");
const { fetchHandler, isChange, passOn, readForm } = require("../request.js");
const { Refusal } = require("../response.js");
const { answer, approvalPage } = require("./approval.js");
const { choicePage, vote } = require("./choices.js");
const { readDescription } = require("./description.js");
const { inboxPage } = require("./inbox.js");
const { open, readLink, readSecrets, seal } = require("./token.js");

/**
 * @typedef {object} Visit
 * @property {import("../queue-calls.js").Queue} queue
 * @property {string} by
 * @property {import("../locale.js").Locale} locale
 * @property {URLSearchParams} query
 * @property {(wait: import("../../waits/index.js").Wait) => Promise<import("./description.js").Description>} describe
 * @property {(to: { id?: string, cursor?: string }) => string} hrefTo A wait's page, or the inbox.
 * @property {string | undefined} inbox
 * @property {(answeredAt: string) => string} after Where an answer leads.
 */

const OPTIONS = ["waits", "secrets", "baseUrl", "describe", "authorize", "identify", "locale", "messages"];

/** @param {unknown} value */
function readBaseUrl(value) {
  const url = value instanceof URL ? value.href : read.readString("baseUrl", value);
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url;
  throw codedError("ERR_INVALID_ARG_VALUE", "baseUrl must be a whole http or https URL");
}

/** A mail client may break a link's line, and add punctuation to its end. @param {Request} request */
const tokenIn = ({ url }) =>
  new URLSearchParams(new URL(url).search.replace(/%(0[9ad]|20)|\+/gi, ""))
    .get("link")
    ?.match(/^[\w.-]*[a-z\d]|/i)?.[0];

/** @param {import("../index.js").LinksOptions<any, any, any, any>} options @returns {import("../index.js").Links<any>} */
exports.createLinks = function createLinks(options) {
  readFields("options", options, OPTIONS);
  const [queue, keys] = [readQueue("waits", options.waits), readSecrets(options.secrets)];
  const [baseUrl, describe] = [readBaseUrl(options.baseUrl), read.readFunction("describe", options.describe)];
  const [authorize, identify, chooseLocale] = /** @type {const} */ (["authorize", "identify", "locale"]).map((name) =>
    read.optional(read.readFunction, name, options[name]),
  );
  const languages = readMessages(options.messages);

  /** @param {Record<string, string | undefined>} fields */
  function urlWith(fields) {
    const url = new URL(baseUrl);
    for (const [name, value] of Object.entries(fields)) if (value) url.searchParams.set(name, value);
    return url;
  }

  /** @type {Parameters<typeof fetchHandler>[0]} */
  async function serve(request, setting) {
    setting.locale = localeOf(languages, request);
    const [token, query] = [tokenIn(request), new URL(request.url).searchParams];
    const link = token === undefined ? undefined : open(keys, queue.name, token);
    if (!link && (token !== undefined || !identify)) throw new Refusal(403, say("badLink"), say("badLinkAdvice"));
    const person = identify ? await identify(request) : link?.by;
    if (person instanceof Response) return passOn(request, person);
    if (!person) throw new Refusal(403, say("signedOut"), say("signedOutAdvice"));
    const by = readName("identify's result", person);
    const locale = (setting.locale = localeOf(languages, request, await chooseLocale?.(request, by)));
    const access = authorize ? await authorize(request, by) : true;
    if (access instanceof Response) return passOn(request, access);
    if (access !== true || (link?.choices && link.by !== by))
      throw new Refusal(403, say("notYours"), say("notYoursAdvice"));

    /** @param {Record<string, string | undefined>} fields */
    const href = (fields) => urlWith(fields).search || "?";
    /** @type {Visit} */
    const visit = {
      queue,
      by,
      locale,
      query,
      describe: async (wait) =>
        readDescription(await describe(/** @type {any} */ (wait), { id: wait.id, by, choices: link?.choices ?? [] })),
      hrefTo: ({ id, cursor }) => href({ link: id && seal(keys, queue.name, { id }), cursor }),
      inbox: identify && href({}),
      after: (answered) => href(identify ? { answered: token } : { link: token, answered }),
    };
    const form = isChange(request) && (await readForm(request));
    if (!link) return inboxPage(visit, open(keys, queue.name, query.get("answered") ?? "")?.id);
    const { id, choices } = link;
    if (choices) return form ? vote(visit, { id, by, choices }, form) : choicePage(visit, { id, by, choices });
    return form ? answer(visit, id, form) : approvalPage(visit, id);
  }

  return {
    url: (args) => urlWith({ link: seal(keys, queue.name, readLink(args, identify !== undefined)) }).href,
    handler: fetchHandler(serve),
  };
};
