// Resume with no network in the way: reading, verifying and parsing the blob.
import { againstBaseline } from "../contenders.mjs";
import { KB, makeEnvelopes, parkedInMemory, resume } from "../intents.mjs";
import { atLeast } from "../table.mjs";
import { inFlight, timeEach } from "../timing.mjs";

/** @param {number} bytes @param {number} count */
function resuming(bytes, count) {
  const envelopes = makeEnvelopes(count, bytes);
  const freshStore = parkedInMemory(envelopes);
  return againstBaseline(async (runtime) => {
    const redis = await freshStore();
    return timeEach(count, () => inFlight(envelopes, 1, (envelope) => resume(runtime, redis, envelope)));
  });
}

export const title = "Resume from the in-memory store, one at a time";

export const rows = [
  { name: "16 KB", target: atLeast(2, "x"), measure: () => resuming(16 * KB, 64) },
  { name: "256 KB", target: atLeast(2, "x"), measure: () => resuming(256 * KB, 8) },
];
