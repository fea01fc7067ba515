// One wait: what it has heard and what it lacks, what it holds, and its history.
"use strict";

const { addressesOf, canHear, conditionOf, includes, isSameAddress, isUndecided } = require("../condition.js");
const { clip, facts, html, query, text } = require("../html.js");
const { date, deadline, time } = require("../locale.js");
const { Refusal, notice } = require("../response.js");
const { stepList } = require("../steps.js");
const { ACTIONS } = require("./actions.js");
const { outcomeNotice } = require("./outcome.js");
const { visibleEntry } = require("./rights.js");
const { PAUSED, addressText, kindOf, sessionOf, statusBadge, timeoutBadge } = require("./summary.js");
const { timeline } = require("./timeline.js");
const { number } = require("./words.js");

/**
 * @import { Wait } from "../../waits/index.js"
 * @import { Visit } from "./handler.js"
 */

const MOST_JSON = 20_000;

/** @param {unknown} label @param {unknown} value */
function jsonBlock(label, value) {
  if (value === undefined) return undefined;
  const compact = JSON.stringify(value);
  // Indenting a large and deep value would take gigabytes.
  const json = compact.length > MOST_JSON ? compact : JSON.stringify(value, null, 2);
  const rest = html`<small
    >This is the start of ${number(compact.length)} characters. <code>adjudicate-runtime show --json</code> gives them
    all.</small
  >`;
  return html`<details ${json.length < 2000 && "open"}>
    <summary>${label}</summary>
    <pre>${clip(json, MOST_JSON)}</pre>
    ${json.length > MOST_JSON && rest}
  </details>`;
}

/** The only part of the page, besides the history, that holds what `canSeeContents` covers. @param {Wait} wait */
function contents({ envelope, meta, approval, signals = [], result, error }) {
  const blocks = [
    jsonBlock("Payload", envelope?.payload),
    jsonBlock("Payload as it was requested", approval?.requestedPayload),
    jsonBlock("Meta", meta),
    ...signals.map(({ signal, by, data, dataOmitted }) => {
      const label = html`Data of ${text(signal, 100)} ${by && html`from ${text(by, 100)}`}`;
      return dataOmitted ? html`<p class="soft">${label} is too large to show.</p>` : jsonBlock(label, data);
    }),
    jsonBlock("Result", result),
  ].filter(Boolean);
  return [
    error &&
      html`<section class="card">
        <h2>Error</h2>
        <pre class="notice bad">${error}</pre>
      </section>`,
    blocks.length > 0 &&
      html`<section class="card">
        <h2>Contents</h2>
        ${blocks}
      </section>`,
  ];
}

/** @param {Visit} visit @param {Wait} wait */
async function conditionCard({ queue, user }, wait) {
  const { on, need, heard } = conditionOf(wait);
  if (addressesOf(wait).length === 0) return undefined;
  const items = addressesOf(wait).map(async (address, at) => {
    const isVeto = at >= on.length;
    const isHeard = isVeto ? wait.vetoed && isSameAddress(wait, address) : includes(heard, address);
    const signal = isHeard ? wait.signals?.findLast((other) => isSameAddress(other, address)) : undefined;
    const [tone, state] = isHeard
      ? isVeto
        ? ["bad", "vetoed"]
        : ["good", "heard"]
      : ["", isVeto ? "would veto" : "not heard"];
    const href = query({ queue: queue.name, action: "signal", id: wait.id, cycle: wait.cycle, address: at });
    const canSend = canHear(wait, address) && (await user.canSend(wait, address));
    return html`<li class="row spread">
      <div>
        ${addressText(address)}
        ${signal && html`<small>${signal.by && html`${text(signal.by, 100)}, `}${time(signal.at)}</small>`}
      </div>
      <div class="row">
        <span class="badge ${tone}">${state}</span>
        ${canSend && html`<a class="button" href="${href}" aria-label="Send ${clip(address.signal, 100)} ${clip(address.correlationId, 100)}">Send</a>`}
      </div>
    </li>`;
  });
  return html`<section class="card">
    <div class="row spread">
      <h2>Signals</h2>
      ${on.length > 0 && html`<span class="soft">Heard ${heard.length} of the ${need} needed</span>`}
    </div>
    <ul class="items">
      ${await Promise.all(items)}
    </ul>
  </section>`;
}

/** @param {Wait} wait */
const warnings = (wait) => [
  wait.erased && notice("warn", "This wait was erased. Only its id, status and times are left."),
  wait.encrypted && notice("warn", "This wait is encrypted under a key that this server lacks."),
  !wait.erased &&
    !wait.encrypted &&
    !wait.envelope &&
    notice("bad", "This wait's record is unreadable, so no handler will be given it."),
  wait.interrupted && notice("warn", "Its handler was told to stop while it ran, so it may have had effects."),
  wait.status === "waiting" &&
    !isUndecided(wait) &&
    notice("warn", "Its deadline has passed, so it hears nothing more. The next worker will time it out."),
];

/** @param {Visit} visit @param {Wait} wait */
const buttons = ({ queue, user }, wait) =>
  Object.entries(ACTIONS)
    .filter(([, action]) => action.label && user[action.right] && action.appliesTo(wait))
    .map(
      ([action, { label, isGrave }]) =>
        html`<a class="button ${isGrave && "bad"}" href="${query({ queue: queue.name, action, id: wait.id })}"
          >${label}</a
        >`,
    );

/** @param {Visit} visit */
exports.waitPage = async function waitPage(visit) {
  const { queue, user, fields } = visit;
  const id = fields.get("id") ?? "";
  const [wait, entries, { paused }] = await Promise.all([queue.get(id), queue.history(id), queue.health()]);
  if (!wait)
    throw new Refusal(
      404,
      "There is no such wait",
      "It is in another queue, or it ended and its retention has passed.",
    );
  const [history, session] = [(entries ?? []).map((entry) => visibleEntry(user, entry)), sessionOf(wait)];
  const body = html`<div class="row spread">
      <h1>${text(kindOf(wait), 200)} ${statusBadge(wait)} ${timeoutBadge(wait)}</h1>
      <div class="row">${buttons(visit, wait)}</div>
    </div>
    ${outcomeNotice(fields, history, user.by)}${paused && PAUSED}${warnings(wait)}
    <div class="columns">
      <div class="stack">
        <div class="card">
          ${facts([
            ["Id", html`<code>${wait.id}</code>`],
            ["Session", session && html`<a href="${query({ find: session })}">${text(session)}</a>`],
            ["Key", wait.envelope?.nonce && text(wait.envelope.nonce)],
            ["Requested by", wait.approval?.requestedBy && text(wait.approval.requestedBy)],
            ["Parked", date(wait.parkedAt)],
            ["Deadline", deadline(wait.deadline)],
            ["Cycle", wait.cycle > 1 && wait.cycle],
            ["Attempts", wait.attempt],
          ])}
        </div>
        ${
          wait.approval &&
          html`<section class="card">
            <h2>Approval</h2>
            ${stepList(wait.approval, user.canSeeContents)}
          </section>`
        }
        ${await conditionCard(visit, wait)}
        ${user.canSeeContents ? contents(wait) : html`<p class="soft">You do not have the right to see payloads, data, results, reasons or errors.</p>`}
      </div>
      <section class="card">
        <h2>History</h2>
        ${timeline(history)}
      </section>
    </div>`;
  return { title: `${clip(kindOf(wait), 60)} ${wait.id.slice(0, 8)}`, body };
};
