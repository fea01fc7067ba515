// Reads what `park` and `defer` have in common: what a wait listens for, and until when.
"use strict";

const read = require("../arguments.js");
const { codedError, wrongType } = require("../errors.js");
const { readPolicy } = require("./approvals.js");
const { isGiven, readAddress, readExpiry, readNumber } = require("./arguments.js");

const ADDRESS_FIELDS = new Set(["signal", "correlationId"]);
const CONDITION_FIELDS = [...ADDRESS_FIELDS, "on", "need", "unless", "approval", "timeoutMs", "deadline"];

/** @param {string} field @param {unknown} value */
function readAddresses(field, value) {
  if (!Array.isArray(value)) throw wrongType(field, "an array of addresses", value);
  // A list that is too long is cut to one over the limit of 32, which is enough for the addon to refuse it.
  return Array.from(value.slice(0, 33), (item, at) => {
    read.refuseUnknown(`${field}[${at}]`, read.readObject(`${field}[${at}]`, item), ADDRESS_FIELDS);
    return readAddress(item, `${field}[${at}].`);
  });
}

/** @param {unknown} need @param {number} count */
function readNeed(need, count) {
  if (need === "any" || need === "all") return need === "any" ? 1 : count;
  const expected = '"any", "all" or a count';
  if (typeof need !== "number" && typeof need !== "string") throw wrongType("need", expected, need);
  if (typeof need === "string" && !/^\s*\d+\s*$/.test(need)) {
    throw codedError("ERR_INVALID_ARG_VALUE", `need must be ${expected}`);
  }
  return readNumber("need", need);
}

/** @param {Record<string, any>} args @param {boolean} hasGroupsOf */
function readCondition(args, hasGroupsOf) {
  const unless = read.optional(readAddresses, "unless", args.unless);
  if (isGiven(args.approval)) {
    const other = ["signal", "correlationId", "on", "need"].find((field) => isGiven(args[field]));
    if (other) throw codedError("ERR_INVALID_ARG_VALUE", `approval takes the place of ${other}: give one or the other`);
    return { approval: readPolicy(args.approval, hasGroupsOf), unless, expiry: readExpiry(args) };
  }
  if (!isGiven(args.on)) {
    if (isGiven(args.need)) throw codedError("ERR_INVALID_ARG_VALUE", "need goes with on, which is missing");
    return { address: readAddress(args), unless, expiry: readExpiry(args) };
  }
  if (isGiven(args.signal) || isGiven(args.correlationId)) {
    throw codedError("ERR_INVALID_ARG_VALUE", "on takes the place of signal and correlationId: give one or the other");
  }
  const on = readAddresses("on", args.on);
  return { on, need: readNeed(args.need, on.length), unless, expiry: readExpiry(args) };
}

module.exports = { CONDITION_FIELDS, readAddresses, readCondition };
