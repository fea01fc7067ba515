// What the members of a run agree on, given only an intent's number.
import { envelopeFor, sha256 } from "../../support/envelopes.mjs";

/** A timeout that no run reaches. */
export const NEVER_MS = 86_400_000;
/** Every intent whose number is a multiple of this is parked in format 1. */
export const FORMAT1_STEP = 10;
const FORMAT1_STATES = ["waiting", "waiting", "waiting", "waiting", "overdue", "running", "dead"];

export const digest = (value) => sha256(JSON.stringify(value)).slice(0, 32);
export const addressOf = (number, signal) => ({ signal, correlationId: `customer ${number}` });

/** `conduct` tells the handler how to behave. */
export const envelopeOf = (number, conduct) =>
  envelopeFor({ kind: "pay", payload: [number, conduct], actor: { sessionId: `customer ${number}` } });

/** No producer takes up a wait beyond `count`, so those must end by themselves. */
export function format1Wait(number, count) {
  const state = number < count ? FORMAT1_STATES[(number / FORMAT1_STEP) % FORMAT1_STATES.length] : "overdue";
  const [envelope, names] = [envelopeOf(number, "steered"), Object.values(addressOf(number, "paid"))];
  return { state, envelope, names, id: digest([envelope.intentHash, ...names]) };
}
