// Whether a long run leaks.
import * as ours from "@adjudicate/runtime";
import { makeEnvelopes, parkAndResume } from "../intents.mjs";
import { residentGrowth } from "../resident.mjs";
import { atMost } from "../table.mjs";
import { inFlight } from "../timing.mjs";

function cycling() {
  const envelopes = makeEnvelopes(1000, 256);
  return residentGrowth(1000, () => {
    // A store keeps its tokens for 14 days, which is growth that Redis would bear and this process would not.
    const redis = ours.createMemoryRedis();
    return inFlight(envelopes, 64, (envelope) => parkAndResume(ours, redis, envelope));
  });
}

export const title = "Resident memory, in-memory store";

// The two readings are 600,000 cycles apart, so a leak of 17 bytes a cycle misses the target.
export const rows = [{ name: "A million parks and resumes, 256 B", target: atMost(10, " MB"), measure: cycling }];
