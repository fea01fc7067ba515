import { expect, test } from "vitest";
import { cli } from "../support/cli.mjs";
import { blobOf, envelopeFor } from "../support/envelopes.mjs";
import { freshRk, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const client = useClient();
const parked = (rk, more = [], options) => cli(["parked", "--prefix", rk(""), ...more], options);

test("a sound intent is listed with its time and quota, under a prefix that is not a pattern", async () => {
  const outer = freshRk();
  const { park, rk } = session(client, { rk: (raw) => outer(`[a*]?\\${raw}`) });
  await park();
  await park();
  await session(client, { rk: (raw) => outer(`ab${raw}`) }).park();
  expect(await parked(rk)).toMatchObject({
    code: 0,
    out: `\
SESSION              KIND               SIGNAL              LEFT  QUOTA  RESUMES
s                    charge.capture     go                  14m   2      yes
1 parked, of which 0 would not resume.
`,
  });
});

const write =
  (text) =>
  ({ keys }) =>
    client.set(keys.pending, text);

test.for([
  ["malformed_envelope", /not valid JSON/, write("{")],
  [
    "malformed_envelope",
    /not valid JSON/,
    ({ keys }) => client.del(keys.pending).then(() => client.lPush(keys.pending, "x")),
  ],
  ["signal_mismatch", /no signal/, write("{}")],
  ["park_blob_tampered", /intentHash/, write(blobOf({ ...envelopeFor(), payload: 1 }))],
  ["park_blob_tampered", /another session's/, write(blobOf(envelopeFor({ actor: { sessionId: "t" } })))],
  ["park_blob_unverifiable", /nonce/, write(blobOf(envelopeFor({ nonce: undefined })))],
  ["cycle_cap_exceeded", /maxResumeCycles, 3/, ({ keys }) => client.set(keys.cycle, "3")],
  ["duplicate_resume_suppressed", /token/, ({ keys }) => client.set(keys.token, "{}")],
])("%s is a finding, and says why (%#)", async ([reason, why, spoil]) => {
  const subject = session(client);
  await subject.park();
  await spoil(subject);
  const { code, json } = await parked(subject.rk, ["--json"]);
  expect([code, json]).toMatchObject([
    1,
    [{ sessionId: "s", resumes: false, reason, why: expect.stringMatching(why) }],
  ]);
});

test("seals are checked with the environment's keys", async () => {
  const { park, rk } = session(client, { sealKeys: ["a".repeat(32)] });
  await park();
  const withKey = (letter) => parked(rk, [], { env: { ADJUDICATE_SEAL_KEYS: letter.repeat(32) } });
  expect((await withKey("a")).code).toBe(0);
  expect(await withKey("b")).toMatchObject({ code: 1, out: expect.stringMatching(/seal\s+is\s+wrong/) });
});

test("a displaced intent is listed as kept, with its hash", async () => {
  const { park, rk, intentHash } = session(client);
  await park();
  await park({ signal: "other" });
  const { json } = await cli(["parked", "--json", "--prefix", rk("")]);
  expect(json).toMatchObject([
    { signal: "other" },
    { sessionId: "s", signal: "go", kept: true, intentHash, resumes: true },
  ]);
});
