// Properties of the whole blob's text, where `properties.test.mjs` varies only the payload.
import { computeIntentHash, verifyParkedEnvelopeHash } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { blobOf, envelopeFor, modelHash } from "../support/envelopes.mjs";
import { jsonText, mutated } from "../support/json-text.mjs";
import { seeded } from "../support/random.mjs";
import { resumeText } from "../support/session.mjs";

/** A blob whose own members are shuffled, escaped and shadowed, with later kernels' fields at random. */
function blobText(random) {
  const { below, chance, pick } = random;
  const any = () => jsonText(random, 3);
  const maybe = () => (chance(0.4) ? any() : undefined);
  const spell = (key) => key.replace(/./g, (unit) => (chance(0.1) ? `\\u00${unit.charCodeAt(0).toString(16)}` : unit));
  const object = (fields) => {
    const present = Object.entries(fields).filter(([, text]) => text !== undefined);
    const shadowed = present.filter(() => chance(0.2)).map(([key]) => [key, any()]);
    const shuffled = [...present].map(() => present.splice(below(present.length), 1)[0]);
    return `{${[...shadowed, ...shuffled].map(([key, text]) => `"${spell(key)}"${pick(["", " ", "\n"])}:${text}`)}}`;
  };
  const [role, roleIsFlat] = [maybe(), chance(0.5)];
  const envelope = object({
    intentHash: '"HASH"',
    version: pick(["2", "2.0", "20e-1", "3"]),
    kind: pick(['"k"', '"e\\u0301"']),
    nonce: pick(['"n"', '""', '"\\ud800"']),
    taint: '"TRUSTED"',
    actorPrincipal: pick(['"user"', '"\\u006clm"']),
    actor: object({ sessionId: pick(['"s"', '"\\u0073"']), role: roleIsFlat ? undefined : role, unhashed: maybe() }),
    actorRole: roleIsFlat ? role : undefined,
    payload: maybe(),
    origin: maybe(),
    resourceRefs: maybe(),
    unhashed: maybe(),
  });
  const text = object({ envelope, signal: pick(['"go"', '"g\\u006f"']), parkedAt: maybe() });
  return text.replace("HASH", modelHash(JSON.parse(text).envelope));
}

/** Why the model refuses this text as session "s" and signal "go", if it does. */
function modelReason(text) {
  try {
    const { signal, envelope } = JSON.parse(text);
    if (signal !== "go") return "signal_mismatch";
    const { version, nonce, taint, actorPrincipal, intentHash } = envelope;
    if (typeof version !== "number" || [nonce, taint, actorPrincipal].some((field) => typeof field !== "string")) {
      return "park_blob_unverifiable";
    }
    return modelHash(envelope) === intentHash ? undefined : "park_blob_tampered";
  } catch {
    return "malformed_envelope";
  }
}

test("a blob means what JSON.parse makes of it, however its own members are spelt", async () => {
  for (let seed = 0; seed < 1500; seed++) {
    const text = blobText(seeded(seed));
    const parked = JSON.parse(text);
    const { intentHash } = parked.envelope;
    expect(await resumeText(text), `seed ${seed}`).toEqual({ resumed: true, intentHash, parked });
    expect(verifyParkedEnvelopeHash(parked), `seed ${seed}`).toEqual({ verified: true });
    expect(computeIntentHash(parked.envelope), `seed ${seed}`).toBe(intentHash);
  }
});

test.each([
  ["small", 4000, ""],
  ["large", 150, " ".repeat(1 << 20)],
])("an edited %s blob gets the model's verdict", async (_, seeds, padding) => {
  const reasons = new Set();
  for (let seed = 0; seed < seeds; seed++) {
    const random = seeded(seed);
    const text = mutated(random, random.chance(0.5) ? blobText(random) : blobOf(envelopeFor()));
    const reason = modelReason(text);
    expect((await resumeText(text + padding)).reason, `seed ${seed}`).toBe(reason);
    reasons.add(reason);
  }
  expect(reasons.size).toBe(5);
});
