// A small stand-in for the kernel, `@adjudicate/core`: its shapes, and just enough to run a policy bundle.
import { randomUUID } from "node:crypto";
import { computeIntentHash } from "@adjudicate/runtime";

const RISING_TRUST = ["UNTRUSTED", "TRUSTED", "SYSTEM"] as const;
export type Taint = (typeof RISING_TRUST)[number];

export interface Envelope<Kind extends string, Payload> {
  readonly version: 2;
  readonly kind: Kind;
  readonly payload: Payload;
  readonly nonce: string;
  readonly createdAt: string;
  readonly actor: { readonly principal: "llm" | "user" | "system"; readonly sessionId: string };
  readonly taint: Taint;
  readonly intentHash: string;
}

export type Basis =
  | { readonly category: "state"; readonly code: "transition_valid" | "transition_illegal" }
  | { readonly category: "auth"; readonly code: "identity_missing" }
  | { readonly category: "business"; readonly code: "rule_satisfied" | "rule_violated" };

export interface Refusal {
  readonly kind: "SECURITY" | "BUSINESS_RULE" | "AUTH" | "STATE";
  readonly code: string;
  readonly userFacing: string;
}

export type Decision = { readonly basis: readonly Basis[] } & (
  | { readonly kind: "EXECUTE" }
  | { readonly kind: "DEFER"; readonly signal: string; readonly timeoutMs: number }
  | { readonly kind: "REFUSE"; readonly refusal: Refusal }
);

export type Guard<Kind extends string, Payload, State> = (
  envelope: Envelope<Kind, Payload>,
  state: State,
) => Decision | null;

export interface PolicyBundle<Kind extends string, Payload, State> {
  readonly stateGuards: readonly Guard<Kind, Payload, State>[];
  readonly taint: { minimumFor(kind: Kind): Taint };
  readonly authGuards: readonly Guard<Kind, Payload, State>[];
  readonly business: readonly Guard<Kind, Payload, State>[];
  readonly default: "EXECUTE" | "REFUSE";
}

export function buildEnvelope<Kind extends string, Payload>(
  intent: Pick<Envelope<Kind, Payload>, "kind" | "payload" | "actor" | "taint"> & { readonly nonce?: string },
): Envelope<Kind, Payload> {
  const unhashed = { nonce: randomUUID(), ...intent, version: 2 as const, createdAt: new Date().toISOString() };
  return { ...unhashed, intentHash: computeIntentHash(unhashed) };
}

function deny(code: string): Decision {
  return { kind: "REFUSE", refusal: { kind: "SECURITY", code, userFacing: "That is not allowed." }, basis: [] };
}

/** Tries state, taint, auth and business in that order. The first decision wins. */
export function adjudicate<Kind extends string, Payload, State>(
  envelope: Envelope<Kind, Payload>,
  state: State,
  policy: PolicyBundle<Kind, Payload, State>,
): Decision {
  const trustedEnough: Guard<Kind, Payload, State> = ({ kind, taint }) =>
    RISING_TRUST.indexOf(taint) < RISING_TRUST.indexOf(policy.taint.minimumFor(kind)) ? deny("taint_too_low") : null;

  for (const guard of [...policy.stateGuards, trustedEnough, ...policy.authGuards, ...policy.business]) {
    const decision = guard(envelope, state);
    if (decision) return decision;
  }
  return policy.default === "EXECUTE" ? { kind: "EXECUTE", basis: [] } : deny("default_deny");
}
