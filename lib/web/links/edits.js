// The editable values of an approval: how each is shown in the form, and how what is typed there is read.
"use strict";

const { isDeepStrictEqual } = require("node:util");
const { html, text, visible } = require("../html.js");
const { findChangedNumber } = require("../json-numbers.js");
const { say } = require("../locale.js");

/**
 * @import { Locale } from "../locale.js"
 * @typedef {ReturnType<typeof fieldsOf>[number]} Field
 */

/** A longer value might not fit in the form that is posted back. */
const MOST_OFFERED = 2000;

/** @param {any} payload @param {string} path */
const valueAt = (payload, path) =>
  path.split(".").reduce((value, name) => (Object.hasOwn(Object(value), name) ? value[name] : undefined), payload);

/** Moves the point in the digits, since dividing would round. @param {number | string} number @param {number} places */
function shifted(number, places) {
  const [digits, exponent = "0"] = String(number).split("e");
  return Number(`${digits}e${Number(exponent) + places}`);
}

/** @param {unknown} value @param {number | undefined} decimals @param {Locale} locale */
function write(value, decimals, { region }) {
  if (typeof value !== "number") return typeof value === "string" ? value : JSON.stringify(value);
  const options = {
    useGrouping: false,
    numberingSystem: "latn",
    minimumFractionDigits: decimals,
    maximumFractionDigits: 20,
  };
  return shifted(value, -(decimals ?? 0)).toLocaleString(region, options);
}

/**
 * Takes a point or a comma. "1,200" is a thousand in one country and one in another, so it is read only where the field
 * has three decimals and the page writes that mark.
 * @param {string} typed @param {Field} field @param {Locale} locale
 */
function readNumber(typed, { value, decimals }, locale) {
  const grouped = /^(-?\d{1,3}([.,])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)$/.exec(typed);
  const plain = grouped ? grouped[1].replace(/[.,]/g, "") + grouped[3] : typed;
  const [, whole, mark, fraction = ""] = /^(-?\d+)(?:([.,])(\d+))?$/.exec(plain) ?? [];
  const most = decimals ?? (Number.isInteger(value) ? 0 : Infinity);
  const isAmbiguous = /^-?[1-9]\d{0,2}[.,]\d{3}$/.test(typed) && (most < 3 || !write(0.5, 1, locale).includes(mark));
  if (whole === undefined || isAmbiguous || fraction.length > (decimals ?? Infinity)) return undefined;
  const digits = `${whole}.${fraction}0`.replace(/^(-?)0+(?=\d)/, "$1");
  return findChangedNumber(digits) ? undefined : shifted(digits, decimals ?? 0);
}

/** Puts back the characters that were shown as escapes. @param {string} typed @param {string} original */
const unescaped = (typed, original) =>
  [...new Set(original)].reduce((whole, it) => whole.replaceAll(visible(it), () => it), typed);

/** @param {string} typed */
function readJson(typed) {
  try {
    const value = JSON.parse(typed);
    return findChangedNumber(typed) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** @param {import("../../waits/index.js").Wait} wait @param {import("./description.js").Description} description */
function fieldsOf({ envelope, approval }, { labels }) {
  const isUnanswered = approval?.steps[0].approvedBy.length === 0;
  const fields = Object.entries(approval?.editable ?? {}).map(([path, rule]) => {
    const [value, requested] = [envelope?.payload, approval?.requestedPayload].map((payload) => valueAt(payload, path));
    const isOffered =
      rule === "any" ? isUnanswered && `${JSON.stringify(value)}`.length <= MOST_OFFERED : typeof value === "number";
    const { label = path, decimals } = labels.get(path) ?? {};
    return { path, rule, value, requested, isOffered, label: text(label), decimals };
  });
  return fields.filter(({ value }) => value !== undefined);
}

/** @param {Field} field @param {Locale} locale */
const changeOf = ({ label, value, requested, decimals }, locale) =>
  requested !== undefined &&
  !isDeepStrictEqual(value, requested) &&
  say("edited", {
    label,
    from: text(write(requested, decimals, locale), Infinity),
    to: text(write(value, decimals, locale), Infinity),
  });

/** @param {Field} field @param {Locale} locale @param {URLSearchParams} [form] What was typed last time. */
function inputOf({ path, rule, value, label, decimals }, locale, form) {
  const name = `edit.${path}`;
  const shown = form?.get(name) ?? write(value, decimals, locale);
  /** @param {"yes" | "no"} word @param {string} json */
  const option = (word, json) => html`<option value="${json}" ${shown === json && "selected"}>${say(word)}</option>`;
  const input =
    typeof value === "boolean"
      ? html`<select name="${name}">
          ${option("yes", "true")}${option("no", "false")}
        </select>`
      : typeof value === "number"
        ? html`<input type="text" inputmode="decimal" autocomplete="off" name="${name}" value="${shown}" />`
        : html`<textarea name="${name}" rows="2">${`\n${shown}`}</textarea>`;
  return html`<label>${label}${input}<small>${say(rule === "lower" ? "lowerHint" : "anyHint")}</small></label>`;
}

/**
 * The edit that a form asks for, or what is wrong with it. A value that comes back as it was shown is the current one,
 * whatever showing it has changed.
 * @param {Field[]} fields @param {URLSearchParams} form @param {Locale} locale
 */
function readEdit(fields, form, locale) {
  /** @type {Record<string, unknown>} */
  const edit = Object.create(null);
  const isUnknown = (/** @type {string} */ name) =>
    name.startsWith("edit.") && !fields.some(({ path }) => name === `edit.${path}`);
  if ([...form.keys()].some(isUnknown)) return { edit, problem: say("edit_refused") };
  for (const field of fields.filter(({ path }) => form.has(`edit.${path}`))) {
    const { path, rule, value, label, decimals } = field;
    const [shown, typed] = [write(value, decimals, locale), `${form.get(`edit.${path}`)}`.replaceAll("\r\n", "\n")];
    if (typed === visible(shown).replaceAll("\r\n", "\n")) {
      // A second click on an edit must repeat it, to be taken for the same answer.
      if (typed.length < 1000) edit[path] = value;
    } else if (typeof value === "number") {
      const number = (edit[path] = readNumber(typed.trim().replace(/(?<=\d)\s(?=\d{3}(?!\d))/g, ""), field, locale));
      const isPart = rule === "lower" && Number.isInteger(value) && !Number.isInteger(number);
      if (number === undefined || isPart) return { edit, problem: say("badNumber", { label, example: shown }) };
      if (rule === "lower" && (number < 0 || number > value))
        return { edit, problem: say("notLower", { label, most: shown }) };
    } else {
      edit[path] = typeof value === "string" ? unescaped(typed, value) : readJson(unescaped(typed, shown));
      if (edit[path] === undefined) return { edit, problem: say("badValue", { label }) };
    }
  }
  return { edit };
}

module.exports = { changeOf, fieldsOf, inputOf, readEdit };
