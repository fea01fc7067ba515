// The commands that look at a queue of waits.
"use strict";

const { SHORT_ID, describeMissingQueue, findWait } = require("./finding.js");
const { duration, isReaderGone, print, printJson, streamedTable } = require("./terminal.js");

/**
 * @import { Command, Invocation } from "./main.js"
 * @import { Answer, Approval, Approvers, BriefWait, HistoryEntry, Wait, WaitAddress, WaitFilter } from "../lib/waits/index.js"
 */

const LABEL_WIDTH = 15;

/** @type {Command} */
exports.stats = async ({ flags, waits }) => {
  const counts = await waits.stats();
  if (flags.json) return (await printJson(counts), true);
  for (const [status, count] of Object.entries(counts)) {
    await print(status.padEnd(9) + `${count}`.padStart(9), status === "dead" && count > 0 ? "red" : undefined);
  }
  return true;
};

/** @param {Partial<WaitAddress>} address */
const addressText = ({ signal, correlationId }) => `${signal} ${correlationId}`;

/** @param {Approvers} approvers */
const namesOf = ({ people = [], groups = [] }) => [...people, ...groups.map((group) => `group ${group}`)].join(", ");

/** @param {Approval} approval */
function approvalText({ steps, step, rejectedBy }) {
  if (rejectedBy) return `rejected by ${rejectedBy.by}`;
  const open = steps[step ?? steps.findIndex(({ approvedBy, need }) => approvedBy.length < need)];
  if (open) return `approval ${open.approvedBy.length}/${open.need}: ${namesOf(open)}`;
  return `approved by ${steps.flatMap(({ approvedBy }) => approvedBy.map(({ by }) => by)).join(", ")}`;
}

/** @param {Approval} approval */
function approvalLines({ requestedBy, steps, revision, rejectedBy, requestedPayload, unless = [] }) {
  /** @param {string} verb @param {Answer} answer */
  const answerLine = (verb, { by, at, comment, edit }) =>
    [`    ${verb} by ${by} at ${at}`, edit && `set ${JSON.stringify(edit)}`, comment].filter(Boolean).join(", ");
  return [
    `revision ${revision}${requestedBy ? `, requested by ${requestedBy}` : ""}`,
    ...steps.flatMap((step, at) => [
      `  step ${at + 1}: ${step.need} of ${namesOf(step)}` +
        (step.escalate ? `; after ${duration(step.escalate.afterMs)} also ${namesOf(step.escalate)}` : ""),
      ...step.approvedBy.map((answer) => answerLine("approved", answer)),
    ]),
    ...(rejectedBy ? [answerLine("rejected", rejectedBy)] : []),
    ...unless.map((address) => `  unless ${addressText(address)}`),
    ...(requestedPayload === undefined ? [] : [`  requested ${JSON.stringify(requestedPayload)}`]),
  ];
}

/** What a wait listens for. With a condition, the votes heard and needed come first. @param {BriefWait} wait */
function awaited(wait) {
  const { condition } = wait;
  if (wait.erased) return "(erased)";
  if (wait.approval && wait.signal === undefined) return approvalText(wait.approval);
  if (wait.vetoed) return `veto: ${addressText(wait)}`;
  if (!condition || condition.on.length === 1) return addressText(wait);
  return `${condition.heard.length}/${condition.need} of ${condition.on.length}: ${addressText(wait)}`;
}

/** Redis's clock less this machine's. @param {Invocation["connection"]} connection */
async function clockSkew({ masters }) {
  const [seconds, microseconds] = await masters[0].send("TIME");
  return seconds * 1000 + microseconds / 1000 - Date.now();
}

/** @param {Invocation["flags"]} flags */
const filterOf = ({ session: sessionId, status, signal, correlation: correlationId, key, approver }) =>
  /** @type {WaitFilter} */ ({
    sessionId,
    status,
    signal,
    correlationId,
    key,
    ...(approver !== undefined && { approver }),
  });

/** @type {Command} */
exports.list = async (invocation) => {
  const { flags, waits, connection } = invocation;
  const addRow = streamedTable({ ID: SHORT_ID, KIND: 16, ADDRESS: 29, STATUS: 9, AGE: 4, LEFT: 4 });
  const skew = await clockSkew(connection);
  let count = 0;
  for await (const wait of waits.list({ ...filterOf(flags), brief: !flags.json })) {
    if (isReaderGone()) break;
    count++;
    if (flags.json) {
      await printJson(wait);
      continue;
    }
    const now = Date.now() + skew;
    const [age, left] = [now - Date.parse(wait.parkedAt), Date.parse(wait.deadline) - now];
    const { kind } = wait.envelope ?? {};
    const cells = [
      wait.id.slice(0, SHORT_ID),
      typeof kind === "string" ? kind : wait.erased ? "-" : wait.encrypted ? "(encrypted)" : "?",
      awaited(wait),
    ];
    const times = [duration(age), wait.status !== "waiting" ? "-" : left > 0 ? duration(left) : "due"];
    await addRow([...cells, wait.status, ...times], wait.status === "dead" ? "red" : undefined);
  }
  if (count > 0 || flags.json) return true;
  await print(`No waits match in the queue "${waits.name}".`);
  const missing = await describeMissingQueue(invocation);
  if (missing) await print(missing);
  return true;
};

/** @param {NonNullable<Wait["condition"]>} condition @param {Wait} wait */
function conditionLines({ on, need, unless, heard }, wait) {
  /** @param {WaitAddress} address @param {readonly Partial<WaitAddress>[]} among */
  const has = (address, among) =>
    among.some((it) => it.signal === address.signal && it.correlationId === address.correlationId);
  return [
    `${need} of ${on.length} needed, ${heard.length} heard`,
    ...on.map((address) => `  ${has(address, heard) ? "heard  " : "missing"}  ${addressText(address)}`),
    ...unless.map(
      (address) => `  ${wait.vetoed && has(address, [wait]) ? "vetoed " : "unless "}  ${addressText(address)}`,
    ),
  ];
}

/** @param {HistoryEntry} entry */
function historyLine({ at, event, attempt, signal, correlationId, deadline, by, reason, error, ...rest }) {
  const details = [
    attempt !== undefined && `attempt ${attempt}`,
    signal !== undefined && `${signal} ${correlationId}`,
    deadline && `until ${deadline}`,
    rest.notice,
    rest.from && `from ${rest.from}`,
    rest.to && `to ${rest.to}`,
    by && `by ${by}`,
    reason ?? rest.comment,
    error && `${error.name}: ${error.message}`,
  ];
  return `  ${at}  ${event.padEnd(11)}  ${details.filter(Boolean).join(", ")}`.trimEnd();
}

/** @param {string} field @param {unknown} value @param {Wait} wait */
function fieldLines(field, value, wait) {
  if (field === "condition" && wait.condition) return conditionLines(wait.condition, wait);
  if (field === "approval" && wait.approval) return approvalLines(wait.approval);
  const isPlain = typeof value === "string" && !["meta", "data", "result"].includes(field);
  return isPlain ? [value] : JSON.stringify(value, null, 2).split("\n");
}

/** @type {Command} */
exports.show = async (invocation) => {
  const { flags, operands, waits } = invocation;
  const { id } = await findWait(invocation, operands[0], 1);
  const [wait, history] = await Promise.all([waits.get(id), waits.history(id)]);
  if (!wait || !history) throw new Error(`The wait ${id} has just been removed`);
  if (flags.json) return (await printJson({ ...wait, history }), true);
  for (const [field, value] of Object.entries(wait)) {
    const [first, ...rest] = fieldLines(field, value, wait);
    for (const line of [field.padEnd(LABEL_WIDTH) + first, ...rest]) await print(line);
  }
  for (const line of ["history", ...history.map(historyLine)]) await print(line);
  return true;
};

exports.filterOf = filterOf;
