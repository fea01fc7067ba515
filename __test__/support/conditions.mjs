// What the tests of conditions share.
import { envelopeFor } from "./envelopes.mjs";
import { HOUR } from "./queue.mjs";

export const CANCELED = { signal: "canceled", correlationId: "charge-1" };
export const VERIFIED = { signal: "verified", correlationId: "customer-1" };
export const [HEARD, UNHEARD] = [1, 0].map((released) => ({ released, duplicate: false }));
export const DUPLICATE = { released: 0, duplicate: true };

export const other = (nonce) => envelopeFor({ nonce });
export const namesIn = ({ signals }) => signals.map(({ correlationId }) => correlationId);
export const deferTo =
  (condition) =>
  (_, { defer }) =>
    defer({ timeoutMs: HOUR, ...condition });

/** Drains with both handlers, and gives the waits that each saw. */
export async function decisions({ drain }, handler) {
  const vetoed = [];
  return { handled: await drain(handler, { onVeto: (wait) => void vetoed.push(wait) }), vetoed };
}
