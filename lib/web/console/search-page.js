// A search of every queue, for whatever support may know of a wait.
"use strict";

const { MOST_NAME_BYTES } = require("../fields.js");
const { html, query, text } = require("../html.js");
const { ROWS, searchForm, table } = require("./list-page.js");

/**
 * @import { BriefWait, PageArgs } from "../../waits/index.js"
 * @import { Visit } from "./handler.js"
 */

/** What a search may mean, each with its name. An address is its two parts with a space between. @param {string} find */
function meaningsOf(find) {
  const words = find.trim();
  /** @type {[string, PageArgs][]} */
  const meanings = [
    ["session", { sessionId: words }],
    ["key", { key: words }],
    ["correlation id", { correlationId: words }],
  ];
  if (find !== words) meanings.push(["session", { sessionId: find }]);
  for (const { 0: space, index } of [...words.matchAll(/\s+/g)].slice(0, 4)) {
    meanings.push(["address", { signal: words.slice(0, index), correlationId: words.slice(index + space.length) }]);
  }
  if (/^[\da-f]{1,32}$/i.test(words)) meanings.push(["start of the id", { idPrefix: words }]);
  /** @param {any} part */
  const canBeStored = (part) => part !== "" && Buffer.byteLength(part) <= MOST_NAME_BYTES;
  return meanings.filter(([, filter]) => Object.values(filter).every(canBeStored));
}

/** A cursor belongs to one meaning, so the link to a further page names it. @param {Visit} visit @param {string} find */
async function resultsIn(visit, find) {
  const { queue, fields } = visit;
  /** @type {Map<string, BriefWait & { matched: string[] }>} */
  const found = new Map();
  const more = [];
  for (const [meaning, [name, filter]] of meaningsOf(find).entries()) {
    if (fields.has("meaning") && meaning !== Number(fields.get("meaning"))) continue;
    const { waits, cursor } = await queue.page({ ...filter, limit: ROWS, cursor: fields.get("cursor"), brief: true });
    for (const wait of waits) found.set(wait.id, { ...wait, matched: [...(found.get(wait.id)?.matched ?? []), name] });
    if (cursor)
      more.push(
        html`<a class="button" rel="next" href="${query({ queue: queue.name, find, meaning, cursor })}"
          >More by ${name}</a
        >`,
      );
  }
  return (
    found.size + more.length > 0 &&
    html`<h2>${queue.name}</h2>
      ${found.size > 0 && table(visit, [...found.values()])}
      <div class="row">${more}</div>`
  );
}

/** @param {Visit} visit @param {string} find */
exports.searchPage = async function searchPage(visit, find) {
  const queues = visit.fields.has("meaning") ? [visit.queue] : visit.queues;
  const results = await Promise.all(queues.map((queue) => resultsIn({ ...visit, queue }, find)));
  const nothing = "Nothing was found. Give a whole session id, key or correlation id, or the start of a wait's id.";
  const body = html`<div class="row spread">
      <h1>Search for ${text(find, 60)}</h1>
      ${searchForm(find)}
    </div>
    ${results.some(Boolean) ? results : html`<p class="card soft">${nothing}</p>`}`;
  return { title: "Search", body };
};
