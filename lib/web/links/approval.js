// An approval's page, and the answers that are posted to it.
"use strict";

const { hasTimedOut, isUndecided } = require("../condition.js");
const { MOST_NAME_BYTES } = require("../fields.js");
const { facts, hidden, html, text } = require("../html.js");
const { deadline, say } = require("../locale.js");
const { Refusal, notice, redirect } = require("../response.js");
const { stepList } = require("../steps.js");
const { changeOf, fieldsOf, inputOf, readEdit } = require("./edits.js");

/**
 * @import { Wait } from "../../waits/index.js"
 * @import { Key } from "../messages.js"
 * @import { Page } from "../response.js"
 * @import { Visit } from "./handler.js"
 * @typedef {Awaited<ReturnType<typeof standingOf>>} Standing
 */

/** @param {string | undefined} a @param {string} b */
const isSamePerson = (a, b) => a?.trim().toLowerCase() === b.trim().toLowerCase();

/** What this person has done, and can do now. Only someone who can answer, or has, is shown the request. @param {Visit} visit @param {string} id */
async function standingOf({ queue, by, describe }, id) {
  // The right to answer is read first, so that a wait which has moved on since is never shown as open.
  const { waits } = await queue.page({ approver: by, idPrefix: id, brief: true });
  const found = await queue.get(id);
  const wait = found?.envelope && found.approval ? { ...found, approval: found.approval } : undefined;
  const { steps = [], rejectedBy, step = null } = wait?.approval ?? {};
  const approvals = steps.flatMap(({ approvedBy }) => approvedBy);
  const own = rejectedBy?.by === by ? rejectedBy : approvals.find((answer) => answer.by === by);
  const isOpen = wait !== undefined && step !== null && isUndecided(wait);
  const mayApprove = isOpen && waits.length > 0 && !own;
  const description = wait && (mayApprove || own) ? await describe(wait) : undefined;
  return { wait, own, isOpen, mayApprove, description, isCancelled: found?.status === "cancelled" && !found.vetoed };
}

/** What has become of the request, and its tone. @param {NonNullable<Standing["wait"]>} wait @returns {[Key, "good" | "warn" | "bad"]} */
function fateOf(wait) {
  const { approval, status, vetoed, cause, signal } = wait;
  const isMet = approval.steps.every(({ approvedBy, need }) => approvedBy.length >= need);
  if (approval.rejectedBy) return ["wasRejected", "bad"];
  if (vetoed) return ["wasVetoed", "bad"];
  if (status === "cancelled") return ["wasCancelled", "warn"];
  if (isMet) return status === "dead" && cause !== "timeout" ? ["wasFailed", "bad"] : ["wasApproved", "good"];
  if (signal !== undefined) return ["movedOn", "warn"];
  return hasTimedOut(wait) ? ["ranOut", "warn"] : ["stillOpen", "warn"];
}

/** The title and the detail for someone who cannot answer, and has not. @param {Visit} visit @param {Standing} standing @returns {Key[]} */
function whyNot({ by }, { wait, isOpen, isCancelled }) {
  if (isCancelled) return ["cancelled", "nothingMore"];
  if (!wait) return ["not_found", "gone"];
  const [fate] = fateOf(wait);
  if (!isOpen) return [fate === "ranOut" ? "expired" : fate === "movedOn" ? "not_an_approver" : "decided", fate];
  if (isSamePerson(wait.approval.requestedBy, by)) return ["requester", fate];
  const hasAnswered = wait.approval.steps.some(({ approvedBy }) => approvedBy.some((it) => isSamePerson(it.by, by)));
  return [hasAnswered ? "already_answered" : "not_an_approver", fate];
}

/** @param {Visit} visit @param {Standing} standing @param {import("./edits.js").Field[]} fields @param {URLSearchParams} [form] */
function formOf({ by, locale }, { wait, mayApprove }, fields, form) {
  // What was typed for another revision would pass for the request's own values.
  const typed = form?.get("revision") === `${wait?.approval.revision}` ? form : undefined;
  return html`<form class="card" method="post">
    ${mayApprove ? fields.map((field) => field.isOffered && inputOf(field, locale, typed)) : html`<p>${say("mayStillReject")}</p>`}
    <label
      >${say("comment")} <span class="soft">${say("neededToReject")}</span
      ><textarea name="comment" rows="2" maxlength="${MOST_NAME_BYTES}">
${form && `\n${form.get("comment") ?? ""}`}</textarea>
    </label>
    ${hidden("revision", wait?.approval.revision)}
    <button disabled hidden></button>
    <div class="row choices">
      ${mayApprove && html`<button class="solid primary" name="answer" value="approve">${say("approve")}</button>`}
      <button class="bad" name="answer" value="reject">${say("reject")}</button>
    </div>
    <small>${say("answeringAs", { by: text(by) })}</small>
  </form>`;
}

/** What was typed and has no place in the form now, so that it can be copied. @param {Standing} standing @param {URLSearchParams} form */
function unsent({ wait, isOpen, mayApprove, description }, form) {
  const isSame = wait && description && mayApprove && form.get("revision") === `${wait.approval.revision}`;
  const kept = isSame
    ? fieldsOf(wait, description).flatMap(({ path, isOffered }) => (isOffered ? `edit.${path}` : []))
    : [];
  const lost = [...form].filter(
    ([name, value]) =>
      value && (name === "comment" ? !(isOpen && description) : name.startsWith("edit.") && !kept.includes(name)),
  );
  return (
    lost.length > 0 && say("youTyped", { text: lost.map(([, value], at) => html`${at > 0 && ", "}“${text(value)}”`) })
  );
}

/**
 * The form's first button is disabled, so that Enter in a field approves nothing.
 * @param {Visit} visit
 * @param {Standing} standing
 * @param {{ form: URLSearchParams, problem?: unknown, status: number }} [refused] An answer that was not recorded.
 * @returns {Page}
 */
function pageOf(visit, standing, refused) {
  const { wait, own, isOpen, description } = standing;
  const back = visit.inbox && html`<p><a href="${visit.inbox}">${say("toInbox")}</a></p>`;
  const problem =
    refused && notice("bad", html`${say("notRecorded")} ${refused.problem} ${unsent(standing, refused.form)}`);
  if (!wait || !description) {
    const [title, detail] = whyNot(visit, standing).map((key) => say(key));
    const body = html`<section class="card">
        <h1>${title}</h1>
        ${problem}
        <p>${detail}</p>
      </section>
      ${back}`;
    return { title, body, isNarrow: true, status: refused?.status };
  }
  const [fields, [fate, tone], { requestedBy }] = [fieldsOf(wait, description), fateOf(wait), wait.approval];
  const isJustAnswered = !refused && visit.query.get("answered") === own?.at;
  const body = html`<section class="card">
      <h1>${description.title}</h1>
      ${own && notice("good", say(isJustAnswered ? "recorded" : "already_answered"))}${problem}
      ${!isOpen && notice(tone, say(fate))}
      ${fields.map((field) => changeOf(field, visit.locale)).map((change) => change && notice("warn", change))}
      ${facts([...description.rows, [say("requestedBy"), requestedBy && text(requestedBy)], [say("deadline"), isOpen && deadline(wait.deadline)]])}
    </section>
    <section class="card">
      <h2>${say("approvals")}</h2>
      ${stepList(wait.approval, true)}
    </section>
    ${isOpen && formOf(visit, standing, fields, refused?.form)}${back}`;
  return { title: description.title, body, isNarrow: true, status: refused?.status };
}

/** @param {Visit} visit @param {string} id */
const approvalPage = async (visit, id) => pageOf(visit, await standingOf(visit, id));

/** @param {Visit} visit @param {string} id @param {URLSearchParams} form */
async function answer(visit, id, form) {
  const [{ queue, by, locale }, verb] = [visit, form.get("answer")];
  if (verb !== "approve" && verb !== "reject") throw new Refusal(400, say("refused"), say("tryAgain"));
  const [standing, revision] = [await standingOf(visit, id), Number(form.get("revision") ?? 1)];
  const { wait, description } = standing;
  const comment = form.get("comment")?.replaceAll("\r\n", "\n").trim() || undefined;
  const { edit, problem } =
    verb === "approve" && wait && description ? readEdit(fieldsOf(wait, description), form, locale) : {};
  /** @param {unknown} words */
  const askAgain = (words) =>
    pageOf(visit, standing, {
      form,
      problem: [words, " ", standing.mayApprove && revision !== wait?.approval.revision && say("changed")],
      status: 400,
    });
  if (Buffer.byteLength(comment ?? "") > MOST_NAME_BYTES) return askAgain(say("commentTooLong"));
  if (verb === "reject" && !comment) return askAgain(standing.isOpen && description && say("commentNeeded"));
  if (problem) return askAgain(revision === wait?.approval.revision && problem);

  const result = await (verb === "approve"
    ? queue.approve(id, { by, comment, revision, edit })
    : queue.reject(id, { by, comment, revision: form.has("revision") ? revision : undefined }));
  const now = result.accepted ? result.wait.approval : undefined;
  const own =
    verb === "reject" ? now?.rejectedBy : now?.steps.flatMap(({ approvedBy }) => approvedBy).find((it) => it.by === by);
  if (own && own.comment === comment) return redirect(visit.after(own.at));
  const reason =
    !result.accepted && (result.reason === "changed" || result.reason === "edit_refused") && say(result.reason);
  return pageOf(visit, await standingOf(visit, id), { form, problem: reason, status: 409 });
}

module.exports = { answer, approvalPage, standingOf };
