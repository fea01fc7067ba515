// The document around every page, and the headers of every response.
"use strict";

const { createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { Markup, html, render } = require("./html.js");
const { ENGLISH } = require("./locale.js");

// A browser hashes the text after it has changed its line ends, so the text has none.
const CSS = readFileSync(join(__dirname, "style.css"), "utf8").replace(/\s+/g, " ");
const STYLE = new Markup([`<style>${CSS}</style>`]);

// There is no `form-action`, which would also stop the redirect of a form to a login on another origin.
const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    `style-src 'sha256-${createHash("sha256").update(CSS).digest("base64")}'`,
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "cache-control": "no-store",
  // Under `no-referrer`, a browser would give our own forms the origin "null".
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "x-robots-tag": "noindex",
};

/** @typedef {{ title: unknown, body: unknown, header?: unknown, isNarrow?: boolean, status?: number }} Page */

/** @param {Page} page @param {import("./locale.js").Locale} locale */
function respond({ title, body, header, isNarrow, status = 200 }, locale = ENGLISH) {
  const plainTitle = new Markup([render(title, locale).replace(/<[^>]*>/g, "")]);
  const document = html`<!doctype html>
    <html lang="${locale.language}">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${plainTitle}</title>
        ${STYLE}
      </head>
      <body>
        ${header}
        <main class="${isNarrow ? "narrow" : "wide"}">${body}</main>
      </body>
    </html>`;
  const allow = status === 405 && { allow: "GET, HEAD, POST" };
  return new Response(render(document, locale), {
    status,
    headers: { ...HEADERS, ...allow, "content-type": "text/html; charset=utf-8" },
  });
}

/** After a change, so that a reload does not repeat it. @param {string} location */
const redirect = (location) => new Response(null, { status: 303, headers: { ...HEADERS, location } });

/** Thrown to end a request with a page that says why. */
class Refusal extends Error {
  /** @param {number} status @param {unknown} title @param {unknown} advice @param {ErrorOptions} [options] */
  constructor(status, title, advice, options) {
    super("The request was refused", options);
    this.advice = advice;
    this.status = status;
    this.title = title;
  }
}

/** @param {Refusal} refusal @param {unknown} [more] @returns {Page} */
const refusalPage = ({ status, title, advice }, more) => ({
  status,
  title,
  isNarrow: true,
  body: html`<section class="card">
    <h1>${title}</h1>
    <p>${advice}</p>
    ${more}
  </section>`,
});

/** @param {"good" | "warn" | "bad"} tone @param {unknown} message */
const notice = (tone, message) =>
  html`<p class="notice ${tone}" role="${tone === "good" ? "status" : "alert"}">${message}</p>`;

module.exports = { Refusal, notice, redirect, refusalPage, respond };
