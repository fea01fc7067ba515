// The synchronous check of a live object, which includes turning it into text.
import { againstBaseline } from "../contenders.mjs";
import { asParked, KB, makeEnvelopes } from "../intents.mjs";
import { atLeast } from "../table.mjs";
import { timeEach } from "../timing.mjs";

/** @param {number} bytes @param {number} count */
function verifying(bytes, count) {
  const batch = makeEnvelopes(count, bytes).map(asParked);
  return againstBaseline(
    (runtime) =>
      timeEach(count, () => {
        for (const parked of batch) {
          if (runtime.verifyParkedEnvelopeHash(parked).verified !== true) throw new Error("The hash did not verify");
        }
      }),
    5,
  );
}

export const title = "verifyParkedEnvelopeHash on mixed JSON";

export const rows = [
  { name: "1 KB", target: atLeast(1.8, "x"), measure: () => verifying(KB, 400) },
  { name: "16 KB", target: atLeast(1.8, "x"), measure: () => verifying(16 * KB, 40) },
];
