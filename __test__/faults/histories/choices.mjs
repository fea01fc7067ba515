// The random arguments of a history. There are few intents and addresses, so that they meet often.
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, NONE } from "../../support/queue.mjs";

/** Each key has two intents, and each nonce is in several sessions. */
const ENVELOPES = [..."aaaaabbbbccddeff".repeat(2)].map((sessionId, at) =>
  [1, 2].map((payload) => envelopeFor({ actor: { sessionId }, nonce: `${at % 11}`, payload })),
);

const addresses = (names) => [...names].map((correlationId) => ({ signal: "paid", correlationId }));
const FEW = [...addresses("wxy"), { signal: "refused", correlationId: "x" }];
/** Two cycles on these hear more signals than a wait lists. */
export const MANY = addresses("abcdefghijklmnopqr");

/** With `isWide`, many conditions are on all of `MANY`. */
export function choices({ pick, below, chance }, clock, isWide) {
  const address = () => pick([...FEW, FEW[1], FEW[1]]);
  const sessionId = () => pick("aab");
  const note = () => pick([{}, { by: `user ${below(100)}` }, { by: "é", reason: `reason ${below(100)}` }]);

  function expiry() {
    if (chance(0.75)) return { timeoutMs: pick([1000, 2000, 40_000, HOUR, HOUR]) };
    const deadline = new Date(clock.now + pick([-1000, 0, 1, 1000, 40_000]));
    return { deadline: pick([deadline, deadline.toISOString()]) };
  }

  function condition() {
    if (isWide && chance(0.9)) return { on: MANY, need: "all", timeoutMs: 40_000 };
    if (chance(0.25)) return { ...address(), ...expiry() };
    const unused = [...FEW];
    const take = (count) => Array.from({ length: count }, () => unused.splice(below(unused.length), 1)[0]);
    const on = take(pick([1, 2, 2, 3, 3]));
    const unless = chance(0.5) ? { unless: take(1 + below(Math.min(unused.length, 2))) } : {};
    if (on.length === 1 && chance(0.5)) return { ...on[0], ...unless, ...expiry() };
    return { on, need: pick(["any", "all", "all", 1 + below(on.length)]), ...unless, ...expiry() };
  }

  const contents = () => ({ data: pick([undefined, below(1000), { n: below(1000) }]), by: note().by });
  const listFilter = () => ({
    ...pick([{}, {}, { sessionId: sessionId() }]),
    ...pick([{}, { status: pick(Object.keys(NONE)) }]),
    ...pick([{}, {}, {}, address(), { correlationId: address().correlationId }]),
    ...pick([{}, {}, {}, { key: `${below(11)}` }]),
    ...pick([{}, {}, { brief: true }]),
  });

  return {
    note,
    expiry,
    contents,
    address,
    listFilter,
    park: () => ({ envelope: pick(ENVELOPES)[chance(0.1) ? 1 : 0], ...condition() }),
    signal: () => ({ ...address(), ...contents(), retainMs: pick([undefined, 0, 0, 0, 0, 1000, 1000, 100_000]) }),
    /** What a handler does. */
    ending: () => pick([{ error: "no" }, { defer: condition() }, { defer: condition() }, { result: below(1000) }]),
    eraseFilter(id) {
      const status = pick(["done", "cancelled"]);
      const ended = pick([{ status }, { status, endedBefore: new Date(clock.now - pick([0, 1000])) }]);
      return pick([{ id }, { id }, { sessionId: sessionId() }, address(), ended]);
    },
  };
}
