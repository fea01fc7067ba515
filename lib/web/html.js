// The one way to make markup. Whatever goes into the template is escaped, unless the template made it.
"use strict";

/** @typedef {import("./locale.js").Locale} Locale */

/** It is written out only with its page, so a value may be a function of that page's locale. */
class Markup {
  /** @param {readonly string[]} parts @param {unknown[]} values Each follows the part with its index. */
  constructor(parts, values = []) {
    this.parts = parts;
    this.values = values;
  }
}

/** @type {Record<string, string>} */
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
const INVISIBLE = /(?![\t\n]|\r\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/u;
const SCRIPTS = "Arab Syrc Nkoo Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Mymr Khmr".split(" ");
const JOINING = `[[${SCRIPTS.map((script) => `\\p{Script=${script}}`).join("")}]&&[\\p{L}\\p{M}]]`;
/** The second group is an invisible character that joins neither an emoji nor letters of a script that needs it. */
const NEEDED_OR_INVISIBLE = new RegExp(
  `(\\p{RGI_Emoji}|${JOINING}[\\u200c\\u200d](?=${JOINING}))|(${INVISIBLE.source})`,
  "gv",
);

/** @param {string} character */
function escape(character) {
  const hex = Number(character.codePointAt(0)).toString(16).padStart(4, "0");
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`;
}

/** Two texts that differ must not look the same, so what cannot be seen becomes an escape. @param {string} whole */
const visible = (whole) =>
  INVISIBLE.test(whole) ? whole.replace(NEEDED_OR_INVISIBLE, (_, needed, other) => needed ?? escape(other)) : whole;

/** The template's indentation is left out. @param {unknown} value @param {Locale} locale @returns {string} */
function render(value, locale) {
  if (value instanceof Markup) {
    return value.parts.map((part, at) => part.replace(/\n\s*/g, "\n") + render(value.values[at], locale)).join("");
  }
  if (typeof value === "function") return render(value(locale), locale);
  if (Array.isArray(value)) return value.map((item) => render(item, locale)).join("");
  if (value === undefined || value === null || value === false) return "";
  return visible(String(value)).replace(/[&<>"']/g, (character) => ENTITIES[character]);
}

/** @param {TemplateStringsArray} parts @param {unknown[]} values */
const html = (parts, ...values) => new Markup(parts, values);

/** @param {string} whole @param {number} most */
const clip = (whole, most) => (whole.length > most ? `${whole.slice(0, most - 1).replace(/\p{Cs}$/u, "")}…` : whole);

/** Users' text, isolated so that its direction cannot move what is around it. @param {unknown} value */
const text = (value, most = 2000) => html`<bdi>${clip(String(value), most)}</bdi>`;

/**
 * A link that is only a query, so that it holds under any path and behind any proxy.
 * @param {Record<string, string | number | undefined>} fields
 */
function query(fields) {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(Object.fromEntries(given.map(([name, value]) => [name, `${value}`])))}`;
}

/** @param {string} name @param {unknown} value */
const hidden = (name, value) => value !== undefined && html`<input type="hidden" name="${name}" value="${value}" />`;

/** A description list of the rows that have a value. @param {readonly (readonly unknown[])[]} rows */
const facts = (rows) =>
  html`<dl>
    ${rows.map(
      ([label, value]) =>
        Boolean(value) &&
        html`<dt>${label}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;

module.exports = { Markup, clip, facts, hidden, html, query, render, text, visible };
