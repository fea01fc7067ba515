// Random parks and resumes of one session, on both paths and by the original, compared with a model of the rules.
import * as runtime from "@adjudicate/runtime";
import { expect, test } from "vitest";
import * as baseline from "../../bench/baseline.mjs";
import { inFlight } from "../../bench/timing.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { seeded } from "../support/random.mjs";
import { freshRk, portable, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const client = useClient();
const QUOTA = 5;

class Model {
  kept = [];
  slots = 0;
  tokens = new Set();

  park(intent, { replace, isOriginal }) {
    const slots = this.slots >= QUOTA && !isOriginal && !this.newest ? this.kept.length : this.slots;
    if (slots >= QUOTA) return false;
    this.slots = slots + 1;
    if (!isOriginal) {
      const follow = ({ name, signal }) => {
        this.kept = this.kept
          .filter((it) => it.name !== name)
          .map((it) => ({ ...it, needsHash: it.needsHash || it.signal === signal }));
      };
      if (this.newest && !replace) this.kept = (follow(this.newest), [...this.kept, this.newest]);
      follow(intent);
    }
    return ((this.newest = intent), this.slots);
  }

  resume({ signal, nonce }, isOriginal) {
    const matches = (it) => it?.signal === signal && (nonce ? it.nonce === nonce : !it.needsHash);
    const found = [this.newest, ...(isOriginal ? [] : this.kept)].find(matches);
    if (!found) return this.newest && !nonce ? "signal_mismatch" : "no_parked_envelope";
    if (this.tokens.has(found.name)) return "duplicate_resume_suppressed";
    this.tokens.add(found.name);
    this.slots--;
    if (found === this.newest) this.newest = undefined;
    this.kept = this.kept.filter((it) => it !== found);
    return found.nonce;
  }
}

async function play(seed, met) {
  const [{ pick, chance }, rk, model] = [seeded(seed), freshRk(), new Model()];
  const options = { rk, quotaPerSession: QUOTA, maxResumeCycles: 0 };
  const ours = [client, portable(client)].map((redis) => session(redis, { ...options, library: runtime }));
  const original = session(client, { ...options, library: baseline });
  for (let step = 0; step < 30; step++) {
    const [isOriginal, nonce, signal] = [
      seed % 2 === 0 && chance(0.2),
      pick("abcdefgh"),
      pick(["paid", "sent", "signed"]),
    ];
    const [it, envelope] = [isOriginal ? original : pick(ours), envelopeFor({ nonce })];
    if (chance(0.45)) {
      const replace = chance(0.1);
      const { count = false } = await it.park({ envelope, signal, replace });
      expect(count, `seed ${seed}`).toBe(model.park({ nonce, signal, name: nonce + signal }, { replace, isOriginal }));
      continue;
    }
    const wanted = !isOriginal && chance(0.4) ? (pick(model.kept) ?? { nonce, signal }) : { signal };
    const intentHash = wanted.nonce && envelopeFor({ nonce: wanted.nonce }).intentHash;
    const { parked, reason } = await it.resume({ signal: wanted.signal, intentHash });
    expect(parked?.envelope.nonce ?? reason, `seed ${seed}`).toBe(model.resume(wanted, isOriginal));
    met.add(reason);
  }
}

test("200 seeded histories end as the model says", async () => {
  const met = new Set();
  await inFlight(
    Array.from({ length: 200 }, (_, seed) => seed),
    8,
    (seed) => play(seed, met),
  );
  expect(met.size).toBe(4);
});
