import { runInNewContext } from "node:vm";
import { createEnvelope, parkDeferredIntent, resumeDeferredIntent, verifyResourceBinding } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, test } from "vitest";
import { modelHash } from "../support/envelopes.mjs";
import { useClient } from "../support/redis.mjs";

const redis = useClient();

const ARGS = { kind: "refund.issue", sessionId: "customer-1", key: "refund-17", payload: { cents: 900 } };
const create = (changes) => createEnvelope({ ...ARGS, ...changes });
const coded = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

test("an envelope has the kernel's form, the defaults, and the model's hash", () => {
  const { intentHash, ...intent } = create();
  expect(intent).toStrictEqual({
    version: 2,
    kind: "refund.issue",
    payload: { cents: 900 },
    nonce: "refund-17",
    actor: { principal: "llm", sessionId: "customer-1" },
    taint: "UNTRUSTED",
  });
  expect(intentHash).toBe(modelHash({ ...intent, actorPrincipal: "llm" }));
});

test("each argument changes the hash", () => {
  const changes = { kind: "a", sessionId: "a", key: "a", payload: null, principal: "user", taint: "TRUSTED" };
  const hashes = Object.entries(changes).map(([field, value]) => create({ [field]: value }).intentHash);
  expect(new Set([...hashes, create().intentHash]).size).toBe(7);
});

test("an id gives the same envelope as a number and as its digits, and null means the default", () => {
  expect(create({ key: 17, sessionId: 4, taint: null })).toStrictEqual(create({ key: "17", sessionId: "4" }));
});

test("the payload is a copy of what will come back, so the envelope stays bound", () => {
  const payload = { at: new Date(0), gone: undefined, lines: [1] };
  const envelope = create({ payload });
  payload.lines.push(2);
  expect(envelope.payload).toStrictEqual({ at: "1970-01-01T00:00:00.000Z", lines: [1] });
  expect(verifyResourceBinding(envelope)).toEqual({ bound: true });
});

test("a retried request is a duplicate wait, whose handler runs once", async () => {
  const waits = createWaits({ redis, name: crypto.randomUUID() });
  const park = () => waits.park({ envelope: create(), signal: "approved", correlationId: "17", deadline: new Date(0) });
  expect([await park(), await park()]).toMatchObject([{ duplicate: false }, { duplicate: true }]);
  const seen = [];
  const handler = (wait) => seen.push(wait.envelope);
  await waits.drain(handler, { onTimeout: handler });
  expect(seen).toEqual([create()]);
});

test("a retried park resumes once", async () => {
  const prefix = crypto.randomUUID();
  const shared = { signal: "approved", redis, rk: (raw) => prefix + raw };
  async function parkAndResume() {
    await parkDeferredIntent({ ...shared, envelope: create(), ttlSeconds: 60 });
    return await resumeDeferredIntent({ ...shared, sessionId: ARGS.sessionId });
  }
  expect(await parkAndResume()).toMatchObject({ resumed: true, parked: { envelope: create() } });
  expect(await parkAndResume()).toMatchObject({ reason: "duplicate_resume_suppressed" });
});

test.each([
  ["a Map", new Map([[1, 2]])],
  ["a Map", runInNewContext("new Map()")],
  ["a Set", new Set([1])],
  ["an Error", new TypeError("secret")],
  ["a typed array", new Uint8Array(1)],
  ["a typed array", Buffer.from("secret")],
  ["NaN or Infinity", NaN],
  ["NaN or Infinity", -Infinity],
  ["a Promise", Promise.resolve(900)],
  ["a RegExp", /secret/],
  ["an invalid Date", new Date("soon")],
])("%s is refused, with its path (%#)", (what, value) => {
  const message = `payload.lines[1]["unit price"] is ${what}, which JSON does not keep`;
  expect(() => create({ payload: { lines: [0, { "unit price": value }] } })).toThrow(
    expect.objectContaining({ code: "ERR_INVALID_ARG_VALUE", message }),
  );
});

test.each([
  ["key", "ERR_INVALID_ARG_TYPE", { key: undefined }],
  ["key", "ERR_INVALID_ARG_TYPE", { key: 2 ** 53 }],
  ["key", "ERR_INVALID_ARG_VALUE", { key: "" }],
  ["kind", "ERR_INVALID_ARG_VALUE", { kind: "" }],
  ["sessionId", "ERR_INVALID_ARG_TYPE", { sessionId: null }],
  ["payload", "ERR_INVALID_ARG_TYPE", { payload: undefined }],
  ["payload", "ERR_INVALID_ARG_VALUE", { payload: { cents: 900n } }],
  ["principal", "ERR_INVALID_ARG_VALUE", { principal: "agent" }],
  ["taint", "ERR_INVALID_ARG_VALUE", { taint: "trusted" }],
  ["nonce", "ERR_INVALID_ARG_VALUE", { nonce: "1" }],
])("a bad %s is an %s (%#)", (field, code, changes) => {
  expect(() => create(changes)).toThrow(coded(code, field));
});
