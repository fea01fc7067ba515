// We and the baseline take turns on one store, and must end where the baseline alone does.
import * as runtime from "@adjudicate/runtime";
import { describe, expect, test } from "vitest";
import * as baseline from "../../bench/baseline.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { seeded } from "../support/random.mjs";
import { freshRk, portable, stored, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const client = useClient();

function step({ below, chance, pick }) {
  const [sessionId, signal] = [pick(["a", "b"]), pick(["paid", "paid", "approved"])];
  if (chance(0.5)) {
    return [
      "resume",
      { sessionId, signal, maxResumeCycles: pick([undefined, 0, 1]), verifyHash: pick([undefined, "warn", "off"]) },
    ];
  }
  const flaw = pick([{}, {}, {}, {}, { payload: "edited" }, { nonce: undefined }]);
  const envelope = { ...envelopeFor({ actor: { sessionId }, nonce: `n-${below(3)}` }), ...flaw };
  return ["park", { envelope, signal, replace: true, quotaPerSession: pick([undefined, undefined, 2]) }];
}

/** The baseline, but for its wrong refusals: of a session with no intent, and on the portable path of duplicates. */
const mended = (isPortable) => ({
  async parkDeferredIntent(args) {
    const [counter, pending] = ["count", "pending"].map((name) =>
      args.rk(`defer:${name}:${args.envelope.actor.sessionId}`),
    );
    const isFull = (await client.get(counter)) >= (args.quotaPerSession ?? 16);
    if (isFull && !(await client.exists(pending))) await client.del(counter);
    return baseline.parkDeferredIntent(args);
  },
  async resumeDeferredIntent(args) {
    const { envelope } = JSON.parse(await client.get(args.rk(`defer:pending:${args.sessionId}`))) ?? {};
    const hasToken = await client.exists(
      args.rk(`defer:resumed:${baseline.deferResumeHash(envelope?.intentHash, args.signal)}`),
    );
    return baseline.resumeDeferredIntent({ ...args, ...(isPortable && hasToken && { maxResumeCycles: 0 }) });
  },
});

/** Everything observable, less the times and the token's `attempt`. */
async function play(steps, redis, libraryFor) {
  const rk = freshRk();
  const seen = [];
  for (const [call, args] of steps) {
    const turn = session(redis, { rk, library: libraryFor() });
    seen.push([await turn[call](args), turn.lines]);
  }
  const data = Object.entries(await stored(client, rk)).sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify([seen, data])
    .replaceAll(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME")
    .replaceAll(/,\\"attempt\\":\\"\w+\\"/g, "");
}

describe.each([
  ["a client", client],
  ["a thin wrapper", portable(client)],
])("through %s", (_, redis) => {
  test("150 seeded histories give the baseline's results, logs and data", async () => {
    const [reasons, original] = [new Set(), mended(redis !== client)];
    for (let seed = 0; seed < 150; seed++) {
      const random = seeded(seed);
      const steps = Array.from({ length: 30 }, () => step(random));
      const [alone, mixed] = await Promise.all([
        play(steps, redis, () => original),
        play(steps, redis, () => random.pick([runtime, runtime, original])),
      ]);
      expect(JSON.parse(mixed), `seed ${seed}`).toEqual(JSON.parse(alone));
      for (const [reason] of mixed.matchAll(/"reason":"\w+"/g)) reasons.add(reason);
    }
    expect(reasons.size).toBe(7);
  });
});
