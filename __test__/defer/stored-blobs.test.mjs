// What resume makes of the text that it finds.
import { expect, test } from "vitest";
import { blobAround, blobOf, envelopeFor, modelHash, nestedText } from "../support/envelopes.mjs";
import { useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const redis = useClient();
const sound = envelopeFor();
const { intentHash } = sound;
const subject = { sessionId: "s", intentHash, signal: "go" };

async function resumeStored(text, args) {
  const { resume, keys, lines } = session(redis);
  await redis.set(keys.pending, text);
  const result = await resume(args);
  expect(await redis.exists(keys.pending)).toBe(result.resumed ? 0 : 1);
  return { result, lines };
}

test.each(["1", "[]", "{}", '"go"', "true", '{"signal":1}'])("%s waits for another signal", async (text) => {
  expect(await resumeStored(text)).toStrictEqual({ result: { resumed: false, reason: "signal_mismatch" }, lines: [] });
});

test.each([
  ["not JSON", '{"payload":"secret" oops'],
  ["null", "null"],
  ["no envelope", '{"signal":"go"}'],
  ["a null envelope", '{"signal":"go","envelope":null}'],
  ["no actor", blobOf({ ...sound, actor: undefined })],
  ["1e999", blobAround('["secret",1e999]')],
  ["3,001 levels", blobAround(nestedText(2999))],
  ["a million levels", blobAround(nestedText(1e6))],
])("a blob with %s is malformed, and the log does not quote it", async (_, text) => {
  const { result, lines } = await resumeStored(text);
  expect(result).toStrictEqual({ resumed: false, reason: "malformed_envelope" });
  const fields = { sessionId: "s", err: expect.not.stringContaining("secret") };
  expect(lines).toEqual([["warn", "[defer-resolver] malformed parked envelope", fields]]);
  expect(lines[0][2].err).toBeTypeOf("string");
});

test.each(["strict", "warn"])("an edited blob is refused under %s", async (verifyHash) => {
  const edited = { ...sound, payload: { amount: 1 } };
  const fields = { ...subject, stored: intentHash, derived: modelHash(edited) };
  expect(await resumeStored(blobOf(edited), { verifyHash })).toStrictEqual({
    result: { resumed: false, reason: "park_blob_tampered", intentHash },
    lines: [["warn", "[defer-resolver] park blob tampered — refusing to resume", fields]],
  });
});

test.each([{ version: "2" }, { nonce: undefined }, { taint: null }, { actorPrincipal: 1 }])(
  "a blob with %o is refused under strict, and logged under warn",
  async (edit) => {
    const text = blobOf({ ...sound, ...edit });
    expect(await resumeStored(text)).toStrictEqual({
      result: { resumed: false, reason: "park_blob_unverifiable", intentHash },
      lines: [["warn", "[defer-resolver] park blob lacks verification fields and verifyHash=strict", subject]],
    });
    expect(await resumeStored(text, { verifyHash: "warn" })).toStrictEqual({
      result: { resumed: true, intentHash, parked: JSON.parse(text) },
      lines: [["warn", "[defer-resolver] park blob lacks verification fields — v0.5 will require these", subject]],
    });
  },
);

test.each([blobOf({ ...sound, payload: 1 }), blobOf({ intentHash }), blobOf({ intentHash: 7 }), blobAround("1e999")])(
  "with verification off, blob %# resumes unchecked",
  async (text) => {
    const { result, lines } = await resumeStored(text, { verifyHash: "off" });
    expect([result.parked, lines]).toEqual([JSON.parse(text), []]);
  },
);

test.each([
  { origin: "Human" },
  { origin: null },
  { resourceRefs: { owner: "u", account: "a" } },
  { actorRole: "MANAGER" },
  { actorRole: null },
  { actor: { sessionId: "s", role: "MANAGER" } },
])("%j is hashed when present, so it cannot be added", async (field) => {
  expect((await resumeStored(blobOf(envelopeFor(field)))).result.resumed).toBe(true);
  expect((await resumeStored(blobOf({ ...sound, ...field }))).result.reason).toBe("park_blob_tampered");
});

test.each([
  ["an added __proto__", blobOf(sound).replace('"amount"', '"__proto__":{"admin":true},"amount"')],
  ["a second principal", blobOf(envelopeFor({ actor: { sessionId: "s", principal: "system" } }))],
  ["a second role", blobOf(envelopeFor({ actorRole: "CLERK", actor: { sessionId: "s", role: "MANAGER" } }))],
  ["another session's envelope", blobOf(envelopeFor({ actor: { sessionId: "t" } }))],
  ["an upper-case hash", blobOf({ ...sound, intentHash: intentHash.toUpperCase() })],
  ["no hash", blobOf({ ...sound, intentHash: undefined })],
  ["a second payload", blobOf(sound).replace('"nonce"', '"p\\u0061yload":0,"nonce"')],
])("a blob with %s is tampered", async (_, text) => {
  expect((await resumeStored(text)).result.reason).toBe("park_blob_tampered");
});

test("two spellings of a session are one when rk gives them one key", async () => {
  const { park, resume, rk } = session(redis);
  const folding = (raw) => rk(raw.toLowerCase());
  await park({ rk: folding });
  expect((await resume({ sessionId: "S", rk: folding })).resumed).toBe(true);
});

test.each([
  ["3,000 levels", () => blobAround(nestedText(2998))],
  ["over 32 MiB", () => blobAround(`"${"x".repeat(33 << 20)}"`)],
])("a stored blob of %s resumes", async (_, text) => {
  expect((await resumeStored(text())).result.resumed).toBe(true);
});

test("a kernel's envelope that does not verify is stored as given", async () => {
  const { park, keys } = session(redis);
  const envelope = { ...sound, actorPrincipal: undefined, actor: { sessionId: "s", principal: "llm" } };
  await park({ envelope });
  expect(JSON.parse(await redis.get(keys.pending)).envelope).toEqual(envelope);
});

test.each([
  ["an origin that the hash does not cover", { ...sound, origin: "Human" }],
  ["a second principal", envelopeFor({ actor: { sessionId: "s", principal: "system" } })],
  ["another session's envelope", envelopeFor({ actor: { sessionId: "t" } })],
])("a blob with %s is refused and logged under warn too, but not under off", async (_, envelope) => {
  const hash = envelope.intentHash;
  const fields = { ...subject, intentHash: hash, stored: hash, derived: expect.stringMatching(/^[0-9a-f]{64}$/) };
  expect(await resumeStored(blobOf(envelope), { verifyHash: "warn" })).toStrictEqual({
    result: { resumed: false, reason: "park_blob_tampered", intentHash: hash },
    lines: [["warn", "[defer-resolver] park blob tampered — refusing to resume", fields]],
  });
  expect((await resumeStored(blobOf(envelope), { verifyHash: "off" })).result.resumed).toBe(true);
});

test("an actor that agrees with the flat fields resumes", async () => {
  const envelope = envelopeFor({ actorRole: "CLERK", actor: { sessionId: "s", principal: "user", role: "CLERK" } });
  expect((await resumeStored(blobOf(envelope))).result.parked.envelope).toEqual(envelope);
});

test.each([
  ["no envelope", '{"signal":"go"}'],
  ["3,001 levels", blobAround(nestedText(2999))],
  ["3,001 levels outside the envelope", `{"note":${nestedText(3000)},${blobOf(sound).slice(1)}`],
])("a blob with %s is malformed under every policy", async (_, text) => {
  for (const verifyHash of ["strict", "warn", "off"]) {
    const { result } = await resumeStored(text, { verifyHash });
    expect(result).toStrictEqual({ resumed: false, reason: "malformed_envelope" });
  }
});

test("the signal is compared before the hash", async () => {
  const outcome = await resumeStored(blobOf({ ...sound, payload: 1 }, "other"));
  expect(outcome).toStrictEqual({ result: { resumed: false, reason: "signal_mismatch" }, lines: [] });
});
