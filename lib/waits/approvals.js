// The calls of approvals, and their arguments, read into what `src/waits/approval/` takes.
"use strict";

const read = require("../arguments.js");
const { codedError, wrongType } = require("../errors.js");
const { channels, trace } = require("../events/tracing.js");
const { readFilledName, readJson, readName, readNumber, readOptions } = require("./arguments.js");
const { toWait } = require("./results.js");

/** @import { OpenQueue } from "./open.js" */

const ESCALATE_FIELDS = new Set(["afterMs", "people", "groups"]);
const STEP_FIELDS = new Set(["people", "groups", "need", "escalate"]);
const POLICY_FIELDS = new Set(["requestedBy", "steps", "editable", "remindEveryMs", ...STEP_FIELDS]);
const APPROVE_FIELDS = new Set(["by", "comment", "revision", "edit"]);
const REJECT_FIELDS = new Set(["by", "comment", "revision"]);
const REASSIGN_FIELDS = new Set(["from", "to", "by", "reason"]);
/** An edit is stored with the wait's state, which every change rewrites. */
const MAX_EDIT_BYTES = 64 << 10;

/**
 * A list that is too long is cut to one over its limit, which is enough for the addon to refuse it.
 * @template T
 * @param {string} field
 * @param {unknown} value
 * @param {number} most
 * @param {(field: string, item: any) => T} readItem
 */
function readList(field, value, most, readItem) {
  if (!Array.isArray(value)) throw wrongType(field, "an array", value);
  return Array.from(value.slice(0, most + 1), (item, at) => readItem(`${field}[${at}]`, item));
}

/** An object whose keys are paths. @param {string} field @param {unknown} value */
function readPaths(field, value) {
  if (Array.isArray(value) || Symbol.toStringTag in read.readObject(field, value))
    throw wrongType(field, "a plain object", value);
  return Object.entries(/** @type {object} */ (value)).map(([path, item]) => [
    readFilledName(`a path of ${field}`, path),
    item,
  ]);
}

/** @param {string} path @param {any} args @param {boolean} hasGroupsOf */
function readMembers(path, { people, groups }, hasGroupsOf) {
  const members = {
    path,
    people: readList(`${path}.people`, people ?? [], 256, readFilledName),
    groups: readList(`${path}.groups`, groups ?? [], 32, readFilledName),
  };
  if (members.groups.length > 0 && !hasGroupsOf) {
    throw codedError("ERR_INVALID_ARG_VALUE", `${path}.groups needs the option groupsOf of createWaits`);
  }
  return members;
}

/** @param {string} path @param {any} args @param {boolean} hasGroupsOf */
function readStep(path, args, hasGroupsOf) {
  const escalate = read.optional(
    (field, value) => {
      read.refuseUnknown(field, read.readObject(field, value), ESCALATE_FIELDS);
      return { ...readMembers(field, value, hasGroupsOf), afterMs: readNumber(`${field}.afterMs`, value.afterMs) };
    },
    `${path}.escalate`,
    args.escalate,
  );
  return {
    ...readMembers(path, args, hasGroupsOf),
    need: read.optional(readNumber, `${path}.need`, args.need),
    escalate,
  };
}

/** @param {any} args @param {boolean} hasGroupsOf */
function readPolicy(args, hasGroupsOf) {
  read.refuseUnknown("approval", read.readObject("approval", args), POLICY_FIELDS);
  const hasSteps = args.steps !== undefined && args.steps !== null;
  if (hasSteps && [...STEP_FIELDS].some((field) => args[field] !== undefined && args[field] !== null)) {
    throw codedError("ERR_INVALID_ARG_VALUE", "approval takes steps, or one step's people, groups, need and escalate");
  }
  const editable = read.optional(readPaths, "approval.editable", args.editable) ?? [];
  if (editable.some(([, rule]) => rule !== "lower" && rule !== "any")) {
    throw codedError("ERR_INVALID_ARG_VALUE", 'each rule of approval.editable must be "lower" or "any"');
  }
  return {
    requestedBy: read.optional(readFilledName, "approval.requestedBy", args.requestedBy),
    steps: hasSteps
      ? readList("approval.steps", args.steps, 8, (path, step) => {
          read.refuseUnknown(path, read.readObject(path, step), STEP_FIELDS);
          return readStep(path, step, hasGroupsOf);
        })
      : [readStep("approval", args, hasGroupsOf)],
    editable: editable.slice(0, 33),
    remindEveryMs: read.optional(readNumber, "approval.remindEveryMs", args.remindEveryMs),
  };
}

/** A person with their groups as they are now. It is a promise only if it must be. @param {OpenQueue} queue @param {string} name */
function personNamed({ groupsOf }, name) {
  /** @param {unknown} given */
  const person = (given) => {
    const groups =
      Object.prototype.toString.call(given) === "[object Set]"
        ? [.../** @type {Set<unknown>} */ (given)]
        : (given ?? []);
    return { name, groups: readList("groupsOf's result", groups, Infinity, readName) };
  };
  const groups = groupsOf?.(name);
  return groups?.then ? Promise.resolve(groups).then(person) : person(groups);
}

/** @param {unknown} value */
function readEdit(value) {
  const given = read.optional(readPaths, "edit", value) ?? [];
  const edit = given.filter(([, item]) => item !== undefined).map(([path, item]) => [path, readJson("edit", item)]);
  if (edit.length > 256 || Buffer.byteLength(edit.join()) > MAX_EDIT_BYTES) {
    throw codedError("ERR_LIMIT_EXCEEDED", "edit is over the limit of 64 KiB or 256 paths");
  }
  return edit;
}

/** @param {any} result */
const summarize = ({ accepted, duplicate, reason }) => ({
  outcome: accepted ? (duplicate ? "duplicate" : "accepted") : reason,
});

/** @param {OpenQueue} queue @param {"approve" | "reject"} call @param {unknown} givenId @param {unknown} given */
async function answer(queue, call, givenId, given) {
  const options = readOptions(call, given, call === "approve" ? APPROVE_FIELDS : REJECT_FIELDS);
  const [id, name] = [readName("id", givenId), readFilledName("by", options.by)];
  const revision = read.optional(read.readNumber, "revision", options.revision);
  if (revision !== undefined && !(Number.isInteger(revision) && revision >= 1 && revision < 2 ** 32)) {
    throw codedError("ERR_OUT_OF_RANGE", `revision must be a whole number, 1 or more, got ${revision}`);
  }
  const args = {
    approves: call === "approve",
    comment: read.optional(readName, "comment", options.comment) || undefined,
    revision,
    edit: readEdit(options.edit),
  };

  async function send() {
    const by = personNamed(queue, name);
    const result = await queue.link.call({
      answer: { id, args: { ...args, by: by instanceof Promise ? await by : by } },
    });
    if (result.accepted) toWait(result.wait);
    return result;
  }
  if (channels.answer.hasSubscribers === false) return await send();
  return await trace(channels.answer, { queue: queue.name, id, answer: call, by: name }, send, summarize);
}

/** @param {OpenQueue} queue @param {unknown} id @param {unknown} given */
async function reassign({ link }, id, given) {
  const options = readOptions("reassign", given, REASSIGN_FIELDS);
  const [from, to, by] = ["from", "to", "by"].map((field) => readFilledName(field, options[field]));
  const args = { from, to, by, reason: read.optional(readName, "reason", options.reason) };
  return await link.call({ reassign: { id: readName("id", id), args } });
}

module.exports = { answer, personNamed, readPolicy, reassign };
