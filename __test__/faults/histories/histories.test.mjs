// Seeded histories on real Redis, compared with the model.
import { expect, test } from "vitest";
import { inFlight } from "../../../bench/timing.mjs";
import { useClient } from "../../support/redis.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { play, servers } from "./play.mjs";

const redis = servers(useClient());

const duringFanOut = (...steps) => steps.map((step) => `${step} during a fan-out`);

// Each row names what its histories must come across, so that they cannot agree by doing nothing.
test.for([
  {
    title: "conditions",
    count: scaled(20, 4000),
    meets: [
      "waiting",
      "ready",
      "done",
      "dead",
      "cancelled",
      "signal",
      "timeout",
      "deferred",
      "retried",
      "cycle_cap_exceeded",
      "onVeto",
      "veto with no onVeto",
      "key conflict",
      "removed by a call",
      ...duringFanOut("call", "calls", "tick", "drain", "list"),
    ],
  },
  { title: "wide conditions", count: scaled(3, 200), isWide: true, meets: ["over 32 signals"] },
  {
    title: "stalled workers",
    count: scaled(12, 2000),
    stalls: true,
    meets: ["running", "lease_lost", "stale outcome", ...duringFanOut("stall")],
  },
  {
    title: "steering",
    count: scaled(20, 4000),
    stalls: true,
    steers: true,
    meets: [
      "rescheduled",
      "interrupted",
      "erased",
      "key of an erased wait",
      "duplicate of a removed wait",
      ...duringFanOut("call", "erase", "page"),
    ],
  },
])("random histories with $title end as the model says", async ({ title, count, meets, ...kind }) => {
  const [seeds, met] = [Array.from({ length: count }, (_, seed) => seed), new Set()];
  // A stalled worker gives up after 15 seconds of real time, so such histories do not share the machine.
  await inFlight(seeds, kind.stalls ? 1 : 8, (seed) => play(redis, seed, { ...kind, met }));
  expect(meets.filter((fact) => !met.has(fact))).toEqual([]);
  report(`Histories with ${title}`, { agreed: count });
});
