// `createAgentRuns`: an agent's run as a chain of waits, one for each tool call that needs approval. Each wait has the
// paused run in its `meta`, and the id of the wait before it in its key, so a retry finds the next link and makes no other.
"use strict";

const { createHash } = require("node:crypto");
const read = require("../arguments.js");
const { codedError } = require("../errors.js");
const { createEnvelope } = require("../drop-in/create-envelope.js");
const { readFilledName, readJson, readOptions } = require("./arguments.js");
const { FatalError } = require("./handler-errors.js");

/**
 * @import * as api from "./index.js"
 * @typedef {{ sessionId: string, requestedBy: string, inputHash?: string }} Chat
 * @typedef {{ state: unknown, calls: readonly api.AgentCall[], decisions: api.AgentDecision[], runId?: string }} Pause
 */

const KIND = "agent.call";
/** Begins the key of every wait of a run but the first. */
const AFTER = "agent.after:";
const FIELDS = new Set(["waits", "agent", "approval", "timeoutMs"]);
const START_FIELDS = new Set(["sessionId", "key", "requestedBy", "input"]);
const OUTCOME_FIELDS = new Set(["timeoutMs"]);
/** How often in a row a model may have all its calls refused with nobody asked. */
const MAX_REFUSED_TURNS = 8;

/** @param {api.AgentCall} call @param {string} note @returns {api.AgentDecision} */
const refuse = (call, note) => ({ ...call, approved: false, note });

/** @param {api.AgentCall} call @param {api.QueueRunningWait<api.AgentPayload>} wait @returns {api.AgentDecision} */
function decisionOf(call, { cause, vetoed, approval, envelope }) {
  if (vetoed) return refuse(call, approval?.rejectedBy?.comment || "The approver refused.");
  if (cause !== "approval") return refuse(call, "Nobody answered in time.");
  const { input } = envelope.payload;
  const isEdited = approval?.requestedPayload !== undefined;
  return {
    ...call,
    input,
    approved: true,
    ...(isEdited && { note: `The approver changed the input to ${JSON.stringify(input)}.` }),
  };
}

/** Refuses a call that has no idempotency key of its own, or that cannot be stored.
 * @param {api.AgentCall} call @param {readonly api.AgentCall[]} calls @returns {api.AgentCall} */
function checked(call, calls) {
  try {
    readJson("call", call);
  } catch (/** @type {any} */ error) {
    return { ...call, input: null, refusal: `Approval cannot be asked for: ${error.message}.` };
  }
  const isShared = calls.filter(({ id }) => id === call.id).length > 1;
  return isShared ? { ...call, refusal: "Another call has the same id." } : call;
}

/** @param {api.AgentTurn} turn @returns {Pause | api.AgentReply} */
const undecided = (turn) =>
  "calls" in turn
    ? { state: turn.state, calls: turn.calls.map((call) => checked(call, turn.calls)), decisions: [] }
    : turn;

/** The order of an object's keys does not count, since a model may change it. @param {unknown} input */
function hashOf(input) {
  /** @param {string} _key @param {unknown} value */
  const sorted = (_key, value) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const json = JSON.stringify(JSON.parse(read.readJson("input", input), sorted));
  return createHash("sha256").update(json).digest("base64");
}

/** A reply whose messages cannot be stored is still a reply. @param {api.AgentReply} reply */
function storable({ text, messages }) {
  try {
    readJson("reply", { text, messages });
    return { text, messages };
  } catch {
    return { text };
  }
}

/** @type {typeof api.createAgentRuns} */
exports.createAgentRuns = function createAgentRuns(options) {
  readOptions("createAgentRuns", options, FIELDS);
  const { agent, approval, timeoutMs } = options;
  const waits = /** @type {api.WaitQueue<api.AgentPayload, unknown, api.AgentStep<any>>} */ (options.waits);
  read.requireMethods("waits", read.readObject("waits", waits), ["park"]);
  read.requireMethods("agent", read.readObject("agent", agent), ["start", "resume"]);
  read.readFunction("approval", approval);
  read.readNumber("timeoutMs", timeoutMs);

  /** The wait that this key has led to already. @param {Chat} chat @param {string} key */
  async function find({ sessionId, requestedBy, inputHash }, key) {
    for await (const { id, envelope, meta } of waits.list({ sessionId, key })) {
      if (envelope && envelope.kind !== KIND) continue;
      const first = /** @type {Chat | undefined} */ (meta);
      if (!first || (first.inputHash === inputHash && first.requestedBy === requestedBy)) return { waitId: id };
      const message = "This session has used the key for other input or another requester";
      throw Object.assign(codedError("ERR_KEY_CONFLICT", message), { id });
    }
  }

  /** Asks about the first call that has no decision, or refuses it. @param {Chat} chat @param {string} key @param {Pause} pause */
  async function ask(chat, key, pause) {
    const { sessionId, requestedBy } = chat;
    const call = pause.calls[pause.decisions.length];
    if (call.refusal) return void pause.decisions.push(refuse(call, call.refusal));
    const policy = { ...(await approval(call, { sessionId, requestedBy })), requestedBy };
    try {
      const envelope = createEnvelope({ kind: KIND, sessionId, key, payload: { tool: call.tool, input: call.input } });
      const parked = await waits.park({ envelope, meta: { ...chat, ...pause }, approval: policy, timeoutMs });
      if (parked.parked) return (parked.duplicate && (await find(chat, key))) || { waitId: parked.id };
      pause.decisions.push(refuse(call, "Too many requests are waiting for approval."));
    } catch (/** @type {any} */ error) {
      // Another try at this request has parked first, and its model said something else.
      if (error?.code === "ERR_KEY_CONFLICT") return (await find(chat, key)) ?? { waitId: error.id };
      if (error?.code !== "ERR_LIMIT_EXCEEDED") throw error;
      pause.decisions.push(refuse(call, `Approval cannot be asked for: ${error.message}.`));
    }
  }

  /** Runs until the agent replies or a person is asked. @param {Chat} chat @param {string} key @param {api.AgentRun} run @param {Pause | api.AgentReply} turn */
  async function advance(chat, key, run, turn) {
    for (let turns = 0; "calls" in turn; turns++) {
      if (turns > MAX_REFUSED_TURNS)
        throw codedError("ERR_LIMIT_EXCEEDED", "The model keeps making calls that are refused");
      while (turn.decisions.length < turn.calls.length) {
        const step = await ask(chat, key, turn);
        if (step) return step;
      }
      turn = undecided(await agent.resume(/** @type {any} */ (turn.state), turn.decisions, run));
    }
    return turn;
  }

  /** @type {api.QueueHandler<api.AgentPayload, unknown, api.AgentStep<any>>} */
  async function handle(wait, { abortSignal }) {
    if (wait.envelope.kind !== KIND)
      throw new FatalError("This wait is no agent's call: give createAgentRuns a queue of its own");
    // A pause is resumed under the id of its first wait, since a rerun may change which wait is its last.
    const {
      sessionId,
      requestedBy,
      state,
      calls,
      decisions,
      runId = wait.id,
    } = /** @type {Chat & Pause} */ (wait.meta);
    const [chat, key] = [{ sessionId, requestedBy }, AFTER + wait.id];
    const pause = { state, calls, decisions: [...decisions, decisionOf(calls[decisions.length], wait)], runId };
    const step = (await find(chat, key)) ?? (await advance(chat, key, { id: runId, sessionId, abortSignal }, pause));
    return "waitId" in step ? step : storable(step);
  }

  return {
    async start(args) {
      readOptions("start", args, START_FIELDS);
      const { sessionId, key, input } = args;
      const id = createEnvelope({ kind: KIND, sessionId, key, payload: null }).intentHash;
      if (String(key).startsWith(AFTER)) throw codedError("ERR_INVALID_ARG_VALUE", `key must not begin with ${AFTER}`);
      const chat = {
        sessionId,
        requestedBy: readFilledName("requestedBy", args.requestedBy),
        inputHash: hashOf(input),
      };
      const run = { id, sessionId };
      return /** @type {any} */ (
        (await find(chat, key)) ?? advance(chat, key, run, undecided(await agent.start(input, run)))
      );
    },
    async outcome(waitId, given) {
      const until =
        performance.now() + read.readNumber("timeoutMs", readOptions("outcome", given, OUTCOME_FIELDS).timeoutMs);
      for (;;) {
        const wait = await waits.outcome(waitId, { timeoutMs: Math.max(0, Math.ceil(until - performance.now())) });
        const next = Object(wait?.result).waitId;
        if (!next) return /** @type {any} */ (wait);
        waitId = next;
      }
    },
    work: (more) => waits.work(handle, { ...more, onTimeout: handle, onVeto: handle }),
    drain: (more) => waits.drain(handle, { ...more, onTimeout: handle, onVeto: handle }),
  };
};
