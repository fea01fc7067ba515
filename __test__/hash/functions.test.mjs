import { computeIntentHash, verifyParkedEnvelopeHash } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { envelopeFor, modelHash, nestedText } from "../support/envelopes.mjs";
import { resumeText } from "../support/session.mjs";
import vectors from "../vectors/envelopes.json";

const sound = envelopeFor();
const verify = (envelope) => verifyParkedEnvelopeHash({ envelope });
const coded = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

test.each(vectors)("vector: $name", async ({ stored, sha256 }) => {
  const parked = JSON.parse(stored);
  expect(await resumeText(stored)).toEqual({ resumed: true, intentHash: sha256, parked });
  expect(verifyParkedEnvelopeHash(parked)).toStrictEqual({ verified: true });
  expect(computeIntentHash(parked.envelope)).toBe(sha256);
});

test("a tampered envelope's verdict has both hashes", () => {
  const edited = { ...sound, kind: "other" };
  const verdict = { verified: false, reason: "tampered", derived: modelHash(edited), stored: sound.intentHash };
  expect(verify(edited)).toStrictEqual(verdict);
});

test.each(["version", "nonce", "taint", "actorPrincipal"])("without %s there is no verdict", (field) => {
  expect(verify({ ...sound, [field]: undefined })).toStrictEqual({ verified: null, reason: "missing_fields" });
});

test("a live object is judged by its JSON", () => {
  const { intentHash } = envelopeFor({ payload: { at: "1970-01-01T00:00:00.000Z", ratio: null } });
  expect(verify({ ...sound, intentHash, payload: { at: new Date(0), ratio: NaN, gone: undefined } }).verified).toBe(
    true,
  );
});

test("both forms of an envelope have one hash", () => {
  const kernel = { ...sound, actorPrincipal: undefined, actor: { sessionId: "s", principal: "user", role: "CLERK" } };
  expect(computeIntentHash(kernel)).toBe(envelopeFor({ actorRole: "CLERK" }).intentHash);
});

test("an absent payload is left out of the hash", () => {
  expect(computeIntentHash({ ...sound, payload: undefined })).toBe(modelHash({ ...sound, payload: undefined }));
});

test.each([
  ...["version", "kind", "nonce", "taint", "actor", "actorPrincipal"].map((field) => [field, { [field]: undefined }]),
  ["actor.sessionId", { actor: {} }],
])("computeIntentHash names a missing %s", (field, edit) => {
  expect(() => computeIntentHash({ ...sound, ...edit })).toThrow(coded("ERR_INVALID_ARG_TYPE", `envelope.${field} `));
});

test("computeIntentHash refuses two principals, which would never verify", () => {
  const envelope = { ...sound, actor: { sessionId: "s", principal: "system" } };
  expect(() => computeIntentHash(envelope)).toThrow(coded("ERR_INVALID_ARG_VALUE", "actor.principal"));
});

test.each([verify, computeIntentHash])("function %# counts nesting as resume does", (call) => {
  const nested = (depth) => ({ ...sound, payload: JSON.parse(nestedText(depth)) });
  expect(call(nested(2998))).toBeTruthy();
  for (const depth of [2999, 100_000])
    expect(() => call(nested(depth))).toThrow(coded("ERR_LIMIT_EXCEEDED", "envelope"));
});
