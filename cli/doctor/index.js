// Runs the checks of a queue and of each master, and reports them.
"use strict";

const { messageOf } = require("../../lib/errors.js");
const { print, printJson, printWrapped } = require("../terminal.js");
const { queueChecks } = require("./queue.js");
const { SERVER_CHECKS } = require("./server.js");

/** @import { Verdict } from "./verdicts.js" */

const COLOURS = /** @type {const} */ ({
  ok: "green",
  note: undefined,
  warning: "yellow",
  risk: "red",
  unknown: "yellow",
});

/** @type {import("../main.js").Command} */
exports.doctor = async (invocation) => {
  const { flags, connection } = invocation;
  let isHealthy = true;
  /** @param {string} check @param {Promise<Verdict>} checking @param {string} [server] */
  async function report(check, checking, server) {
    /** @type {Verdict} */
    const verdict = await checking.catch((error) => ({ status: "unknown", found: messageOf(error) }));
    const { status, found, risk, cure } = verdict;
    isHealthy &&= status !== "risk";
    if (flags.json) return printJson({ check, server, ...verdict });
    await printWrapped(status.padEnd(9) + check.padEnd(13), found, COLOURS[status]);
    if (risk) await printWrapped("Risk: ".padStart(28), risk);
    if (cure) await printWrapped("Cure: ".padStart(28), cure);
  }

  for (const [name, check] of Object.entries(queueChecks(invocation))) await report(name, check(invocation));
  for (const { address, send } of connection.masters) {
    if (connection.masters.length > 1 && !flags.json) await print(address, "bold");
    for (const [name, check] of Object.entries(SERVER_CHECKS)) await report(name, check(send), address);
  }
  return isHealthy;
};
