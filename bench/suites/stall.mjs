// How long a large resume keeps the event loop from everything else.
import { againstBaseline } from "../contenders.mjs";
import { KB, makeEnvelopes, parkedInMemory, resume } from "../intents.mjs";
import { atLeast } from "../table.mjs";
import { longestStall } from "../timing.mjs";

/** @param {number} bytes */
function stalling(bytes) {
  const [envelope] = makeEnvelopes(1, bytes);
  const freshStore = parkedInMemory([envelope]);
  return againstBaseline(async (runtime) => {
    const redis = await freshStore();
    // One pause decides the figure, so it must not be the collection of the last contender's garbage.
    globalThis.gc?.();
    return longestStall(() => resume(runtime, redis, envelope));
  });
}

export const title = "Longest event-loop stall during a resume from the in-memory store (3x is a third as long)";

export const rows = [{ name: "4 MiB", target: atLeast(3, "x"), measure: () => stalling(4 * KB * KB) }];
