// The intents that the suites park and resume, and calls that throw on a refusal, so none is timed as a success.
import { createHash } from "node:crypto";
import { createMemoryRedis, deferCounterKey, deferParkKey } from "@adjudicate/runtime";
import { bestPlainJs } from "./baseline.mjs";
import { inFlight, timeEach } from "./timing.mjs";

/** @import { DeferRedis, IntentEnvelope, ParkRedis } from "@adjudicate/runtime" */
/** @import { Client } from "./server.mjs" */

/** @typedef {import("./contenders.mjs").Runtime} Runtime */

export const KB = 1024;

const signal = "payment.confirmed";
const ttlSeconds = 900;

/** @param {string} raw */
const rk = (raw) => `bench:${raw}`;

const NOTES = [
  "Leave at the front desk if nobody answers before noon.",
  "Entrega após as 18h, portão azul, São Paulo",
  'The customer wrote:\n"please call first"',
  "Gift wrap, with no prices on the packing slip.",
  "Replacement for a damaged unit, see https://example.com/returns?id=4471",
  "午前中に配達してください 📦",
  "Backordered until the next restock.",
  "Ships separately from the rest of the order.",
];

/** Unsorted keys, nesting, whole and fractional numbers, escapes and non-ASCII text. @param {number} n */
const orderLine = (n) => ({
  sku: `SKU-${(n * 7919 + 104_729).toString(36).toUpperCase()}`,
  quantity: 1 + (n % 7),
  price: { currency: n % 3 === 0 ? "BRL" : "USD", amount: (199 + ((n * 3571) % 49_800)) / 100 },
  note: NOTES[n % NOTES.length],
  tags: ["fragile", "priority", "oversize"].slice(n % 4),
  inStock: n % 5 !== 0,
  coupon: n % 6 === 0 ? `SAVE${n % 40}` : null,
});

/** An order whose JSON is `bytes` long, to within a line. @param {number} bytes @param {number} seed */
function order(bytes, seed) {
  const lines = [];
  for (let size = 0; size < bytes - 128;) {
    const line = orderLine(seed + lines.length);
    lines.push(line);
    size += Buffer.byteLength(JSON.stringify(line)) + 1;
  }
  return { orderId: `order-${seed}`, placedAt: "2026-03-02T09:30:00.000Z", lines };
}

let lastKey = 0;

/** Each has a key of its own, and the baseline computes its hash. @param {unknown} sessionId @param {unknown} payload */
function newEnvelope(sessionId, payload) {
  const fields = { version: 2, kind: "order.submit", payload, nonce: `nonce-${lastKey++}`, taint: "UNTRUSTED" };
  const intentHash = bestPlainJs.sha256Canonical({ ...fields, actor: { principal: "llm", sessionId } });
  return /** @type {IntentEnvelope} */ ({ intentHash, ...fields, actor: { sessionId }, actorPrincipal: "llm" });
}

/** Envelopes of different sessions, each with its own payload of about `bytes`. @param {number} count @param {number} bytes */
export const makeEnvelopes = (count, bytes) =>
  Array.from({ length: count }, (_, n) => newEnvelope(`session-${n}`, order(bytes, n)));

/** One key is one wait, so an envelope needs another to be parked again. @param {IntentEnvelope} envelope */
export const withNewKey = ({ actor, payload }) => newEnvelope(actor.sessionId, payload);

/** @param {IntentEnvelope} envelope */
export const asParked = (envelope) => ({ envelope, signal, parkedAt: "2026-03-02T09:30:01.000Z" });

/**
 * Gives a function that makes an in-memory store in which the envelopes are parked.
 * @param {IntentEnvelope[]} envelopes
 */
export function parkedInMemory(envelopes) {
  // Through bytes, as a client's reply comes: `JSON.stringify` gives a rope, which its first reader pays to flatten.
  const blobs = envelopes.map((envelope) => Buffer.from(JSON.stringify(asParked(envelope))).toString());
  return async () => {
    const redis = createMemoryRedis();
    for (const [n, { actor }] of envelopes.entries()) {
      await redis.incr(rk(deferCounterKey(actor.sessionId)));
      await redis.set(rk(deferParkKey(actor.sessionId)), blobs[n], { EX: ttlSeconds });
    }
    return redis;
  };
}

/** @param {Runtime} runtime @param {DeferRedis} redis @param {IntentEnvelope} envelope @param {string[]} [sealKeys] */
export async function resume(runtime, redis, { actor, intentHash }, sealKeys) {
  const result = await runtime.resumeDeferredIntent({ sessionId: actor.sessionId, signal, redis, rk, sealKeys });
  if (!result.resumed || result.parked?.envelope.intentHash !== intentHash) {
    throw new Error(`The intent did not resume: ${result.reason}`);
  }
}

/**
 * @param {Runtime} runtime
 * @param {DeferRedis & ParkRedis} redis
 * @param {IntentEnvelope} envelope
 * @param {string[]} [sealKeys]
 */
export async function parkAndResume(runtime, redis, envelope, sealKeys) {
  const result = await runtime.parkDeferredIntent({ envelope, signal, ttlSeconds, redis, rk, sealKeys });
  if (!result.parked) throw new Error(`The intent was not parked: ${result.reason}`);
  await resume(runtime, redis, envelope, sealKeys);
}

/**
 * Three plain commands that carry a cycle's bytes: the blob out, back, and out again. No JSON, hash or script.
 * @param {Client} client
 * @param {IntentEnvelope[]} envelopes
 */
export function sendBare(client, envelopes) {
  const blobs = new Map(envelopes.map((envelope) => [envelope, JSON.stringify(asParked(envelope))]));
  return async (/** @type {IntentEnvelope} */ envelope) => {
    const key = rk(`defer:pending:${envelope.actor.sessionId}`);
    await client.set(key, blobs.get(envelope) ?? "", { EX: ttlSeconds });
    await client.set(key, (await client.get(key)) ?? "", { EX: ttlSeconds });
  };
}

/**
 * Those three commands, with the work that no implementation avoids: writing, hashing and parsing the blob once each.
 * @param {Client} client
 */
export const sendWithJson = (client) => async (/** @type {IntentEnvelope} */ envelope) => {
  const key = rk(`defer:pending:${envelope.actor.sessionId}`);
  await client.set(key, JSON.stringify(asParked(envelope)), { EX: ttlSeconds });
  const blob = (await client.get(key)) ?? "";
  JSON.parse(blob);
  createHash("sha256").update(blob).digest("hex");
  await client.set(key, blob, { EX: ttlSeconds });
};

/**
 * Makes turns that put each envelope through a cycle.
 * @param {Client} client
 * @param {IntentEnvelope[]} envelopes
 * @param {number} width
 */
export const cyclingTurn =
  (client, envelopes, width) => (/** @type {(envelope: IntentEnvelope) => Promise<void>} */ cycle) => async () => {
    // The last turn's tokens would refuse every resume.
    await client.flushAll();
    return timeEach(envelopes.length, () => inFlight(envelopes, width, cycle));
  };
