// Envelopes whose hashes come from an independent model, never from the package.
import { createHash } from "node:crypto";

const isIndex = (key) => /^(0|[1-9]\d*)$/.test(key) && Number(key) < 2 ** 32 - 1;

/** The baseline's canonical form, except that `__proto__` is an ordinary key. */
export function canonical(value) {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError("no JSON form");
  if (typeof value === "string") return JSON.stringify(value.normalize("NFC"));
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const ordered = [...keys.filter(isIndex), ...keys.filter((key) => !isIndex(key)).sort()];
  return `{${ordered.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

export function modelHash({ version, kind, payload, nonce, taint, origin, resourceRefs, actor, ...flat }) {
  const principal = flat.actorPrincipal ?? actor.principal;
  const role = "actorRole" in flat ? flat.actorRole : actor.role;
  const hashed = { version, kind, payload, nonce, taint, origin, resourceRefs };
  return sha256(canonical({ ...hashed, actor: { principal, role, sessionId: actor.sessionId } }));
}

/** A flat envelope of session "s" that verifies. */
export function envelopeFor(overrides = {}) {
  const envelope = {
    version: 2,
    kind: "charge.capture",
    payload: { amount: 1200, note: "café" },
    nonce: "n-1",
    actor: { sessionId: "s" },
    actorPrincipal: "user",
    taint: "TRUSTED",
    ...overrides,
  };
  return { intentHash: modelHash(envelope), ...envelope };
}

export const blobOf = (envelope, signal = "go") =>
  JSON.stringify({ envelope, signal, parkedAt: "2026-01-01T00:00:00.000Z" });

/** The text of a blob that verifies, given its payload's text and that payload's canonical text. */
export function blobAround(payload, canonicalPayload = payload) {
  const { intentHash: _, actorPrincipal: principal, ...fields } = envelopeFor({ payload: "@" });
  const hashed = canonical({ ...fields, actor: { principal, sessionId: "s" } });
  const intentHash = sha256(hashed.replace('"@"', () => canonicalPayload));
  return blobOf({ ...fields, actorPrincipal: principal, intentHash }).replace('"@"', () => payload);
}

export const nestedText = (depth) => "[".repeat(depth) + "]".repeat(depth);
