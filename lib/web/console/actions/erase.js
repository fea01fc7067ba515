// Erases one wait, or every wait of its session.
"use strict";

const { hidden, html, text } = require("../../html.js");
const { sessionOf } = require("../summary.js");
const { some } = require("../words.js");
const { BATCH, badInput } = require("./confirmed.js");

/**
 * @import { BriefWaitPage } from "../../../waits/index.js"
 * @import { Action } from "../actions.js"
 * @import { Visit } from "../handler.js"
 */

const ERASURE = "All that users wrote is deleted, and what is still open is cancelled. It cannot be undone.";
const ERASURE_HINT = "It outlasts the erasure, so put no personal data in it.";

/** @param {Visit} visit @param {string} sessionId */
async function surveySession({ queues }, sessionId) {
  const parks = new Map();
  for (const queue of queues) {
    /** @type {string | null} */
    let cursor = null;
    do {
      /** @type {BriefWaitPage} */
      const page = await queue.page({ sessionId, limit: BATCH, cursor, brief: true });
      for (const { id, parkedAt } of page.waits) parks.set(`${queue.name} ${id}`, parkedAt);
      cursor = page.cursor;
    } while (cursor);
  }
  return { count: parks.size, asked: [...parks.values()].sort().at(-1) ?? "" };
}

/** @type {Action} */
const erase = {
  right: "canErase",
  label: "Erase",
  verb: "Yes, erase",
  done: "Erased",
  event: "erased",
  ids: "one",
  isGrave: true,
  reasonHint: ERASURE_HINT,
  appliesTo: ({ erased }) => !erased,
  plan: () => ({ count: 1, question: "Erase 1 wait?", effect: ERASURE }),
  run: async ({ queue }, [{ id }], note) => (await queue.erase({ id }, note)).erased,
};

// The form has the session in hex, since a browser would change its line ends and controls.
/** @type {Action} */
const eraseSession = {
  right: "canErase",
  label: "Erase session",
  verb: "Yes, erase the session",
  done: "Erased",
  event: "erased",
  ids: "one",
  isGrave: true,
  reasonHint: ERASURE_HINT,
  appliesTo: (wait) => Boolean(sessionOf(wait)),
  async plan(visit, [wait]) {
    const sessionId = sessionOf(wait) ?? "";
    const { count, asked } = await surveySession(visit, sessionId);
    return {
      count,
      asked,
      question: `Erase ${some(count, "wait")}?`,
      effect: html`That is every wait of the session <b>${text(sessionId)}</b>, in every queue:
        ${visit.queues.map(({ name }) => name).join(", ")}. ${ERASURE}`,
      inputs: [hidden("count", count), hidden("session", Buffer.from(sessionId, "utf16le").toString("hex"))],
    };
  },
  async run(visit, [wait], note) {
    const [{ queues, fields }, count] = [visit, Number(visit.fields.get("count"))];
    const sessionId = sessionOf(wait) ?? Buffer.from(fields.get("session") ?? "", "hex").toString("utf16le");
    if (!sessionId) return 0;
    const now = await surveySession(visit, sessionId);
    if (!(now.count <= count) || now.asked > (fields.get("asked") ?? now.asked))
      throw badInput("The session has more waits than when you were asked.");
    for (const queue of queues) await queue.erase({ sessionId }, note);
    // They are all erased now, even if an earlier click erased some.
    return count;
  },
};

module.exports = { erase, eraseSession };
