import { computeIntentHash } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { canonicalJson } from "../../bench/baseline.mjs";
import { blobAround, canonical, envelopeFor } from "../support/envelopes.mjs";
import { jsonText, mutated } from "../support/json-text.mjs";
import { seeded } from "../support/random.mjs";
import { resumeText } from "../support/session.mjs";

test("generated JSON text has the model's hash, and the model agrees with the baseline", async () => {
  for (let seed = 0; seed < 5000; seed++) {
    const text = jsonText(seeded(seed));
    const expected = canonical(JSON.parse(text));
    if (!expected.includes("__proto__")) expect(canonicalJson(JSON.parse(text))).toBe(expected);
    expect((await resumeText(blobAround(text, expected))).resumed, `seed ${seed}`).toBe(true);
  }
});

test("mutated text is malformed exactly when JSON.parse refuses it", async () => {
  let valid = 0;
  for (let seed = 0; seed < 5000; seed++) {
    const random = seeded(seed);
    const text = `[${mutated(random, jsonText(random, 2))}]`;
    const isValid = await (async () => JSON.parse(text))().then(Boolean, () => false);
    expect((await resumeText(text)).reason, `seed ${seed}`).toBe(isValid ? "signal_mismatch" : "malformed_envelope");
    valid += isValid;
  }
  expect(Math.min(valid, 5000 - valid)).toBeGreaterThan(500);
});

test("every assigned character is normalised as Node does it, whole and decomposed", () => {
  const assigned = Array.from({ length: 0x30000 }, (_, point) => String.fromCodePoint(point)).filter((character) =>
    /\p{Assigned}/u.test(character),
  );
  const envelope = envelopeFor({ payload: assigned.map((it) => [it, it.normalize("NFD"), `a\u0301${it}\u0323`]) });
  expect(computeIntentHash(envelope)).toBe(envelope.intentHash);
});

test("megabytes of combining marks are put in order", async () => {
  const [above, below, count] = ["\u0301", "\u0316", 500_000];
  const blob = blobAround(`"0${(above + below).repeat(count)}"`, `"0${below.repeat(count)}${above.repeat(count)}"`);
  expect((await resumeText(blob)).resumed).toBe(true);
});
