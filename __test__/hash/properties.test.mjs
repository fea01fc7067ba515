import { computeIntentHash } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { canonicalJson } from "../../bench/baseline.mjs";
import { blobAround, canonical, envelopeFor } from "../support/envelopes.mjs";
import { jsonText, mutated } from "../support/json-text.mjs";
import { seeded } from "../support/random.mjs";
import { scaled } from "../support/scale.mjs";
import { resumeText } from "../support/session.mjs";

const TEXTS = scaled(5000, 500_000);

test("generated JSON text has the model's hash, and the model agrees with the baseline", async () => {
  for (let seed = 0; seed < TEXTS; seed++) {
    const text = jsonText(seeded(seed));
    const expected = canonical(JSON.parse(text));
    if (!expected.includes("__proto__")) expect(canonicalJson(JSON.parse(text))).toBe(expected);
    expect((await resumeText(blobAround(text, expected))).resumed, `seed ${seed}`).toBe(true);
  }
});

test("mutated text is malformed exactly when JSON.parse refuses it, and otherwise has the model's hash", async () => {
  let valid = 0;
  for (let seed = 0; seed < TEXTS; seed++) {
    const random = seeded(seed);
    const text = `[${mutated(random, jsonText(random, 2))}]`;
    const isValid = await (async () => JSON.parse(text))().then(Boolean, () => false);
    expect((await resumeText(text)).reason, `seed ${seed}`).toBe(isValid ? "signal_mismatch" : "malformed_envelope");
    valid += isValid;
    if (!isValid) continue;
    const expected = await (async () => canonical(JSON.parse(text)))().catch(() => undefined);
    // An edit can make a number too large for a double, which has no hash.
    const { reason } = await resumeText(blobAround(text, expected));
    expect(reason, `seed ${seed}`).toBe(expected ? undefined : "malformed_envelope");
  }
  expect(Math.min(valid, TEXTS - valid)).toBeGreaterThan(TEXTS / 10);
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
