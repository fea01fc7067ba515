// A wait of the model, as the queue's calls give it.
import { addressOf, inOrderReceived } from "./model.mjs";

const HISTORY_KEPT = 99;

const iso = (ms) => new Date(ms).toISOString();

export function waitView(wait) {
  const { id, status, cycle, attempt, cause, vetoed, interrupted, erased, on, need, unless, decider } = wait;
  const times = { parkedAt: iso(wait.parkedAt), deadline: iso(wait.deadline) };
  const state = { id, status, cycle, attempt, cause, vetoed, interrupted, erased, ...times };
  if (erased) return { ...state, signal: "", correlationId: "", signals: [] };
  const signals = inOrderReceived(wait.signals);
  return {
    ...state,
    ...addressOf(decider ?? on[0]),
    envelope: wait.envelope,
    data: decider?.data,
    condition: on.length + unless.length > 1 ? { on, need, unless, heard: wait.votes.map(addressOf) } : undefined,
    signals: signals.map(({ data, by, at, ...address }) => ({ ...addressOf(address), data, by, at: iso(at) })),
    result: wait.result,
    error: wait.error,
  };
}

export function briefView(wait) {
  const { envelope, data: _, result: __, signals, ...view } = waitView(wait);
  const { kind, nonce, intentHash, actor } = envelope ?? {};
  return {
    ...view,
    envelope: envelope && { kind, nonce, intentHash, actor },
    signals: signals.map(({ data, ...signal }) => (data === undefined ? signal : { ...signal, dataOmitted: true })),
  };
}

export function historyView({ history: [first, ...rest] }) {
  return [first, ...rest.slice(-HISTORY_KEPT)].map(({ at, deadline, ...entry }) => ({
    ...entry,
    at: iso(at),
    deadline: deadline && iso(deadline),
  }));
}
