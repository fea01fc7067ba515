// The steps that every action shares: it checks the person's right and reads the waits. Then a GET asks for
// confirmation, and a POST makes the change.
"use strict";

const { MOST_NAME_BYTES } = require("../fields.js");
const { query } = require("../html.js");
const { Refusal, redirect } = require("../response.js");
const { ACTIONS } = require("./actions.js");
const { badInput } = require("./actions/confirmed.js");
const { confirmPage } = require("./confirm-page.js");

/** @import { Visit } from "./handler.js" */

const MOST_IDS = { none: 0, one: 1, many: 100 };

/** @param {boolean} hasRight */
function demand(hasRight) {
  if (!hasRight) throw new Refusal(403, "You do not have the right to do this", "Nothing changed.");
}

/** Reading first also means that no change is left in a client's queue while Redis is down. @param {Visit} visit */
async function readRequest({ queue, user, fields }) {
  const name = fields.get("action") ?? "";
  if (!Object.hasOwn(ACTIONS, name)) throw badInput("There is no such action.");
  const [action, ids] = [ACTIONS[name], [...new Set(fields.getAll("id"))]];
  demand(user[action.right]);
  if (ids.length > MOST_IDS[action.ids]) throw badInput("That is too many waits for this action.");
  const waits = (await Promise.all(ids.map((id) => queue.get(id)))).filter((wait) => wait !== null);
  const status = name === "retry-all" ? "dead" : (fields.get("status") ?? undefined);
  const origin = status || ids.length !== 1 ? { queue: queue.name, status } : { queue: queue.name, id: ids[0] };
  return { name, action, ids, waits, origin };
}

/** @param {Visit} visit @param {unknown} [problem] */
async function confirm(visit, problem) {
  const { action, ids, waits, origin } = await readRequest(visit);
  const reached = waits.filter(action.appliesTo);
  return confirmPage(visit, action, {
    waits: reached,
    skipped: ids.length - reached.length,
    back: query(origin),
    problem,
  });
}

/** It can be undone, so nothing is asked first. @param {Visit} visit @param {"pause" | "unpause"} name */
async function setPaused({ queue, user }, name) {
  demand(user.canSteer);
  await queue.health();
  await queue[name]();
  return redirect(query({ did: name, to: queue.name }));
}

/** @param {Visit} visit */
async function act(visit) {
  const given = visit.fields.get("action");
  if (given === "pause" || given === "unpause") return setPaused(visit, given);
  const { name, action, ids, waits, origin } = await readRequest(visit);
  const reason = visit.fields.get("reason")?.trim() || undefined;
  try {
    if (action.reasonHint && !reason) throw badInput("Give a reason.");
    const bytes = Buffer.byteLength(reason ?? "");
    if (bytes > MOST_NAME_BYTES) {
      throw badInput(
        `The reason is too long: it takes ${bytes} bytes, and the limit is ${MOST_NAME_BYTES}. A character takes up to four.`,
      );
    }
    // The queue decides whether it still applies, since the waits may have changed again.
    const changed =
      waits.length > 0 || action.ids === "none" ? await action.run(visit, waits, { by: visit.user.by, reason }) : 0;
    const [missed, zone] = [Math.max(ids.length - changed, 0), visit.fields.get("zone") ?? undefined];
    return redirect(query({ ...origin, did: name, changed, missed, zone }));
  } catch (error) {
    if (error instanceof Refusal && error.status === 400)
      return { ...(await confirm(visit, error.advice)), status: 400 };
    throw error;
  }
}

module.exports = { act, confirm };
