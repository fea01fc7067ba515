// Lists the drop-in's parked intents, and rehearses the resume of each.
"use strict";

const { deferCounterKey, deferParkKey, resumeDeferredIntent } = require("../index.js");
const { messageOf } = require("../lib/errors.js");
const { scan } = require("./connection.js");
const { duration, print, printJson, printWrapped, streamedTable } = require("./terminal.js");

/** @import { Command, Invocation } from "./main.js" */

/** Bounds how many blobs are in memory. */
const SCAN_COUNT = "100";
/** A hash of 64 digits, a colon and the session follow it. */
const KEPT = "defer:kept:";

/** @param {string} text */
const literalPattern = (text) => text.replace(/[\\*?[\]]/g, "\\$&");

/** @param {unknown} value */
const textOrNull = (value) => (typeof value === "string" ? value : null);

/** @param {string} blob */
function parseOrNothing(blob) {
  try {
    return JSON.parse(blob);
  } catch {
    return undefined;
  }
}

/**
 * Words for a refusal, from the fields that resume logged with it.
 * @type {Record<string, (fields: any, hasKeys: boolean) => string>}
 */
const WHY = {
  malformed_envelope: ({ err }) => err,
  signal_mismatch: () => "the blob names no signal",
  park_blob_tampered: ({ stored, derived }, hasKeys) =>
    derived && stored !== derived
      ? "the envelope does not match its intentHash"
      : `it is another session's, or its two forms of the actor disagree${hasKeys ? ", or its seal is wrong" : ""}`,
  park_blob_unverifiable: (_, hasKeys) =>
    `it lacks ${hasKeys ? "a seal, or " : ""}version, nonce, taint or actorPrincipal`,
  cycle_cap_exceeded: ({ cap }) => `it has used the default maxResumeCycles, ${cap}`,
  duplicate_resume_suppressed: () => "its token for this signal is taken",
};

/**
 * Runs the real resume on an adapter that reads from Redis and only pretends to write.
 * @param {Invocation} invocation
 * @param {{ blob: string, sessionId: string, signal: string }} intent
 */
async function rehearse({ connection: { send }, options: { rk, sealKeys } }, { blob, sessionId, signal }) {
  /** @type {import("../index.js").DeferRedis} */
  const redis = {
    get: async (wanted) =>
      wanted === rk(deferParkKey(sessionId))
        ? blob
        : wanted.startsWith(rk("defer:cycle:"))
          ? send("GET", wanted)
          : null,
    set: async (token) => ((await send("EXISTS", token)) ? null : "OK"),
    incr: async () => 1,
    del: async () => 1,
  };
  let logged = {};
  const log = { warn: (/** @type {object} */ fields) => void (logged = fields) };
  const { reason } = await resumeDeferredIntent({ sessionId, signal, redis, rk, log, sealKeys });
  return reason ? { resumes: false, reason, why: WHY[reason](logged, sealKeys !== undefined) } : { resumes: true };
}

/** `undefined` if the key has gone since the scan. @param {Invocation} invocation @param {string} key */
async function examine(invocation, key) {
  const { rk } = invocation.options;
  const isKept = key.startsWith(rk(KEPT));
  const sessionId = key.slice(isKept ? rk(KEPT).length + 65 : rk(deferParkKey("")).length);
  /** A key of another type holds no text. @param {string} name */
  const read = (name) =>
    invocation.connection
      .send("GET", name)
      .catch((error) => (messageOf(error).startsWith("WRONGTYPE") ? "" : Promise.reject(error)));
  const [blob, left, count] = await Promise.all([
    read(key),
    invocation.connection.send("PTTL", key),
    read(rk(deferCounterKey(sessionId))),
  ]);
  if (blob === null || left === -2) return undefined;
  const stored = parseOrNothing(blob);
  const [kind, signal] = [stored?.envelope?.kind, stored?.signal].map(textOrNull);
  const verdict = await rehearse(invocation, { blob, sessionId, signal: signal ?? "" });
  const kept = isKept && { kept: true, intentHash: textOrNull(stored?.envelope?.intentHash) };
  return { sessionId, kind, signal, ...kept, leftMs: left < 0 ? null : left, quotaUsed: Number(count), ...verdict };
}

/** @param {Invocation} invocation */
async function* parkedIntents(invocation) {
  for (const start of [deferParkKey(""), KEPT]) {
    for await (const keys of scan(
      invocation.connection,
      `${literalPattern(invocation.options.rk(start))}*`,
      SCAN_COUNT,
    )) {
      for (const intent of await Promise.all(keys.map((key) => examine(invocation, key)))) if (intent) yield intent;
    }
  }
}

/** @type {Command} */
exports.parked = async (invocation) => {
  const { json, prefix } = invocation.flags;
  const addRow = streamedTable({ SESSION: 19, KIND: 17, SIGNAL: 18, LEFT: 4, QUOTA: 5, RESUMES: 7 });
  let [count, refused] = [0, 0];
  for await (const intent of parkedIntents(invocation)) {
    const { sessionId, kind, signal, leftMs, quotaUsed, resumes, reason, why } = intent;
    count++;
    if (!resumes) refused++;
    if (json) {
      await printJson(intent);
      continue;
    }
    const cells = [sessionId, kind ?? "?", signal ?? "?", leftMs === null ? "-" : duration(leftMs), `${quotaUsed}`];
    await addRow([...cells, resumes ? "yes" : "no"], resumes ? undefined : "red");
    if (intent.kept) await printWrapped("  ", `kept, with the intentHash ${intent.intentHash}`);
    if (!resumes) await printWrapped("  ", `${reason}: ${why}`);
  }
  if (!json && count > 0) await print(`${count} parked, of which ${refused} would not resume.`);
  else if (!json)
    await print(`Nothing is parked${prefix ? " under this prefix." : ". If rk adds a prefix, give it as --prefix."}`);
  return refused === 0;
};
