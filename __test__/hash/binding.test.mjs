import { DEFAULT_RESOURCE_BINDING_POLICY, createMemoryRedis, verifyResourceBinding } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { canonical, nestedText, sha256 } from "../support/envelopes.mjs";
import { session } from "../support/session.mjs";

const fields = {
  version: 2,
  kind: "refund.issue",
  payload: { note: "cafe\u0301", 10: null, 9: [1e21] },
  nonce: "n-1",
  actor: { sessionId: "s", principal: "llm", attestation: { keyId: "k", sig: "abc" } },
  taint: "UNTRUSTED",
  origin: "LLM",
  resourceRefs: { account: "a" },
};
const hashOf = (changes) => sha256(canonical({ ...fields, ...changes }));
const stored = hashOf();
const envelope = { ...fields, intentHash: stored };
const cycle = {};
cycle.self = cycle;

test("the default policy is strict", () => expect(DEFAULT_RESOURCE_BINDING_POLICY).toBe("strict"));

test.each([
  ["every field", {}],
  ["no origin or resourceRefs", { origin: undefined, resourceRefs: undefined }],
  ["a Date and a Buffer", { payload: [new Date(), Buffer.from("ab")] }],
])("an envelope with %s is bound, whatever its unhashed fields hold", (_, changes) => {
  const unhashed = { createdAt: NaN, actorPrincipal: "system", intentHash: hashOf(changes) };
  expect(verifyResourceBinding({ ...fields, ...changes, ...unhashed })).toStrictEqual({ bound: true });
});

test.each([
  ...Object.keys(fields).map((name) => ({ [name]: "changed" })),
  { actor: { ...fields.actor, attestation: { keyId: "k", sig: "abd" } } },
  { payload: { toJSON: () => fields.payload }, expected: { payload: {} } },
])("a change is not bound: %j", ({ expected, ...changes }) => {
  const derived = hashOf(expected ?? changes);
  expect(verifyResourceBinding({ ...envelope, ...changes })).toStrictEqual({ bound: false, derived, stored });
});

test.each([
  ["NaN in place of null", { ...fields.payload, 10: NaN }],
  ["Infinity", [Infinity]],
  ["a bigint", 1n],
  ["a cycle", cycle],
  ["too deep a nesting", JSON.parse(nestedText(3001))],
  ["a getter that throws", Object.defineProperty({}, "a", { enumerable: true, get: () => JSON.parse("") })],
])("a payload with %s derives no hash", (_, payload) => {
  expect(verifyResourceBinding({ ...envelope, payload })).toStrictEqual({ bound: false, derived: "", stored });
});

test.each([stored.toUpperCase(), stored.slice(1), "", undefined, 7])("the intentHash %j is not bound", (intentHash) => {
  const verdict = { bound: false, derived: stored, stored: typeof intentHash === "string" ? intentHash : "" };
  expect(verifyResourceBinding({ ...envelope, intentHash })).toStrictEqual(verdict);
});

test.each([null, undefined])("%s is not bound", (value) => {
  expect(verifyResourceBinding(value)).toStrictEqual({ bound: false, derived: "", stored: "" });
});

test("a hash that covers an attestation does not resume under strict, and is bound after a resume under off", async () => {
  const { park, resume } = session(createMemoryRedis());
  await park({ envelope });
  expect((await resume()).reason).toBe("park_blob_unverifiable");
  expect(verifyResourceBinding((await resume({ verifyHash: "off" })).parked.envelope)).toEqual({ bound: true });
});
