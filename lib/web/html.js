// The one way to make markup. Whatever goes into the template is escaped, unless the template made it.
"use strict";

class Markup {
  /** @param {string} source */
  constructor(source) {
    this.source = source;
  }
}

/** @type {Record<string, string>} */
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
/** Markup's own characters, controls other than white space, lone surrogates, and those that reorder text. */
const UNSAFE = /[&<>"'\p{Cs}\u202a-\u202e\u2066-\u2069]|(?![\t\n]|\r\n)\p{Cc}/gu;

/** @param {string} character */
const escape = (character) => ENTITIES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** @param {unknown} value @returns {string} */
function render(value) {
  if (value instanceof Markup) return value.source;
  if (Array.isArray(value)) return value.map(render).join("");
  return value === undefined || value === null || value === false ? "" : String(value).replace(UNSAFE, escape);
}

/** The template's indentation is left out. @param {TemplateStringsArray} parts @param {unknown[]} values */
const html = (parts, ...values) =>
  new Markup(parts.map((part, at) => part.replace(/\n\s*/g, "\n") + render(values[at])).join(""));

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

/** A description list of the rows that have a value. @param {readonly (readonly [unknown, unknown])[]} rows */
const facts = (rows) =>
  html`<dl>
    ${rows.map(
      ([label, value]) =>
        Boolean(value) &&
        html`<dt>${label}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;

module.exports = { Markup, clip, facts, hidden, html, query, text };
