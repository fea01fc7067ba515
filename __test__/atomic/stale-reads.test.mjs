// A plain GET may come from a client's cache or a replica. No refusal may rest on one.
import { createClient } from "redis";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../scripts/proxy.mjs";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const admin = useClient();
const blobOf = (envelope, signal = "go") => JSON.stringify({ envelope, signal });
const older = envelopeFor({ nonce: "older" });

const REFUSED = [
  ["no_parked_envelope", null, 0],
  ["signal_mismatch", blobOf(older, "other"), 0],
  ["malformed_envelope", "{", 1],
  ["park_blob_tampered", blobOf({ ...older, payload: 1 }), 1],
  ["park_blob_unverifiable", blobOf({ intentHash: "h" }), 1],
];

const stuckOn = (text) => intercepted(admin, (method, send) => (method === "get" ? text : send()));
const warnings = (lines) => lines.filter(([level]) => level === "warn");

test.each([...REFUSED, ["an intent that was replaced", blobOf(older)]])(
  "a stale read (%s) neither drops the signal nor logs a warning",
  async (_, text) => {
    const { park, resume, envelope, lines } = session(admin);
    await park();
    expect((await resume({ redis: stuckOn(text) })).parked?.envelope).toEqual(envelope);
    expect(warnings(lines)).toEqual([]);
  },
);

test.each(REFUSED)("%s stands when the master agrees, and is logged at most once", async (reason, text, logged) => {
  const { resume, keys, lines } = session(admin);
  if (text !== null) await admin.set(keys.pending, text);
  expect([(await resume()).reason, warnings(lines).length]).toEqual([reason, logged]);
});

test("a stale read of an intent that has resumed does not hide the next", async () => {
  const { park, resume, keys, envelope } = session(admin);
  await park({ envelope: older });
  const text = await admin.get(keys.pending);
  await resume();
  await park();
  expect((await resume({ redis: stuckOn(text) })).parked?.envelope).toEqual(envelope);
});

test("a miss in node-redis's clientSideCache does not hide another client's park", async () => {
  // The invalidation is held back until the client next writes, as a slow network would.
  const proxy = await startProxy(Number(new URL(redisUrl()).port), () => {
    const held = [];
    return {
      request: (_, forward) => (held.splice(0).forEach((release) => release()), forward()),
      reply: (chunk, forward) => (chunk.includes("invalidate") && isHolding ? held.push(forward) : forward()),
    };
  });
  let isHolding = true;
  const redis = await createClient({ url: proxy.url, RESP: 3, clientSideCache: {} }).connect();
  onTestFinished(() => (redis.destroy(), proxy.stop()));
  const { park, resume, keys } = session(redis);
  expect((await resume()).reason).toBe("no_parked_envelope");
  await park({ redis: admin });
  expect(await admin.exists(keys.pending)).toBe(1);
  expect(await redis.get(keys.pending)).toBeNull();
  const resumed = resume({ redis: intercepted(redis, (method, send) => ((isHolding &&= method === "get"), send())) });
  expect((await resumed).resumed).toBe(true);
});
