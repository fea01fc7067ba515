// A page's language and time zone, and the sentences and times that depend on them.
"use strict";

const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { readFields } = require("./fields.js");
const { Markup, html } = require("./html.js");
const { MESSAGES } = require("./messages.js");

/**
 * @typedef {object} Locale
 * @property {string} language That of `sentences`.
 * @property {string} region The tag by which numbers and times are written, which may be narrower.
 * @property {string} timeZone
 * @property {Record<string, string>} sentences
 */

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Each unit, its length, and the length from which it is used. */
const UNITS = /** @type {const} */ ([
  ["year", 365 * DAY, 730 * DAY],
  ["day", DAY, 2 * DAY],
  ["hour", HOUR, 2 * HOUR],
  ["minute", MINUTE, 2 * MINUTE],
]);

/** @type {Locale} */
const ENGLISH = { language: "en", region: "en", timeZone: "UTC", sentences: MESSAGES.en };

/** @template T @param {() => T} make `Intl` throws for a name that it does not know. */
function ifKnown(make) {
  try {
    return make();
  } catch {
    return undefined;
  }
}

/** @param {string} tag */
const canonicalTag = (tag) => ifKnown(() => Intl.getCanonicalLocales(tag.trim().replaceAll("_", "-"))[0]);

/** @param {string} timeZone */
const isTimeZone = (timeZone) => Boolean(ifKnown(() => new Intl.DateTimeFormat("en", { timeZone })));

/** Gives the sentences of each language. @param {unknown} given */
function readMessages(given) {
  /** @type {Record<string, Record<string, string>>} */
  const languages = { ...MESSAGES };
  for (const [name, sentences] of Object.entries(read.optional(read.readObject, "messages", given) ?? {})) {
    const [field, tag] = [`messages.${name}`, canonicalTag(name)];
    if (!tag) throw codedError("ERR_INVALID_ARG_VALUE", `${field} must be named by a language tag, such as pt-BR`);
    for (const [key, sentence] of Object.entries(readFields(field, sentences, Object.keys(MESSAGES.en)))) {
      read.readString(`${field}.${key}`, sentence);
    }
    // "pt" and "pt-PT" begin as our Portuguese, and "pt" changes that too.
    const related = Object.keys(MESSAGES).find((own) => own.split("-")[0] === tag.split("-")[0]) ?? tag;
    for (const each of tag.includes("-") ? [tag] : [tag, related])
      languages[each] = { ...(languages[each] ?? languages[related]), ...sentences };
  }
  return languages;
}

/** The languages of `Accept-Language`, best first. @param {Request} request */
const acceptedBy = ({ headers }) =>
  (headers.get("accept-language") ?? "")
    .split(",", 20)
    .map((item) => item.split(/;\s*q=/i))
    .filter(([, quality = "1"]) => Number(quality) > 0)
    .sort(([, a = "1"], [, b = "1"]) => Number(b) - Number(a))
    .map(([tag]) => tag);

/** @param {Record<string, Record<string, string>>} languages @param {Request} request @param {unknown} [chosen] What `locale` gave. @returns {Locale} */
function localeOf(languages, request, chosen) {
  const given = readFields("locale's result", chosen ?? {}, ["language", "timeZone"]);
  const timeZone = read.optional(read.readString, "locale's timeZone", given.timeZone) || "UTC";
  if (!isTimeZone(timeZone))
    throw codedError("ERR_INVALID_ARG_VALUE", "locale's timeZone must be a name such as America/Sao_Paulo");
  const wanted = [read.optional(read.readString, "locale's language", given.language) ?? "", ...acceptedBy(request)];
  for (const region of wanted.flatMap((tag) => canonicalTag(tag) ?? [])) {
    const isRelated = (/** @type {string} */ tag) => tag.split("-")[0] === region.split("-")[0];
    const language = region in languages ? region : Object.keys(languages).find(isRelated);
    if (language) return { language, region, timeZone, sentences: languages[language] };
  }
  return { ...ENGLISH, timeZone, sentences: languages.en };
}

/**
 * A sentence, in the language of the page that it goes into. One that the language lacks is marked as English.
 * @param {import("./messages.js").Key} key
 * @param {Record<string, unknown>} [values] Those of its `{names}`.
 */
const say =
  (key, values = {}) =>
  (/** @type {Locale} */ { sentences }) => {
    const parts = (sentences[key] ?? MESSAGES.en[key])
      .split(/{(\w+)}/)
      .map((part, at) => (at % 2 ? values[part] : part));
    return key in sentences ? parts : html`<span lang="en">${parts}</span>`;
  };

/** A length of time in its largest unit, rounded down. @param {number} ms */
function inUnits(ms) {
  const [unit, size] = UNITS.find(([, , from]) => Math.abs(ms) >= from) ?? /** @type {const} */ (["second", 1000]);
  return /** @type {const} */ ([Math.trunc(ms / size), unit]);
}

/** @param {string} iso @param {Locale} locale */
const dateText = (iso, { region, timeZone }) =>
  new Date(iso).toLocaleString(region, {
    timeZone,
    timeZoneName: "short",
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });

/** @param {string} iso @param {Locale} locale */
function distanceText(iso, { region }) {
  const [count, unit] = inUnits(Date.parse(iso) - Date.now());
  return new Intl.RelativeTimeFormat(region, { numeric: count === 0 ? "auto" : "always" }).format(count, unit);
}

/**
 * What `Intl` writes has no markup, and in some languages needs its invisible marks. An unreadable record has no time.
 * @param {(iso: string, locale: Locale) => string} write
 */
const timeBy =
  (write) =>
  (iso = "") =>
  (/** @type {Locale} */ locale) =>
    iso
      ? html`<time datetime="${iso}" title="${new Markup([dateText(iso, locale)])}"
          >${new Markup([write(iso, locale)])}</time
        >`
      : "–";

/** "3 hours ago", and a date with its time and zone. */
const [time, date] = [timeBy(distanceText), timeBy(dateText)];

/** @param {string} iso */
const deadline = (iso) => html`${date(iso)} <small>${time(iso)}</small>`;

module.exports = { DAY, ENGLISH, MINUTE, date, deadline, inUnits, isTimeZone, localeOf, readMessages, say, time };
