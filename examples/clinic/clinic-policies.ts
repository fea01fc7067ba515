// The clinic's rules for booking, cancelling and rescheduling, as a policy bundle in the kernel's shapes.
import type { Basis, Decision, Envelope, Guard, PolicyBundle, Refusal } from "./kernel-stand-in.ts";

export const PAYMENT_CONFIRMED = "payment.confirmed";
export const HOUR_MS = 3_600_000;
const DEPOSIT_TIMEOUT_MS = HOUR_MS / 4;
const NOTICE_HOURS = 24;

export type ClinicKind = "appointment.book" | "appointment.cancel" | "appointment.reschedule";

export interface ClinicPayload {
  /** The slot to take, in a booking or a rescheduling. */
  readonly slotId?: string;
}

export interface Slot {
  /** Milliseconds since the epoch, as is `ClinicState.now`. */
  readonly startsAt: number;
  taken: boolean;
}

/** What the clinic knows about the patient of one session. */
export interface ClinicState {
  readonly now: number;
  readonly slots: ReadonlyMap<string, Slot>;
  readonly patientVerified: boolean;
  depositPaid: boolean;
  appointment?: Slot;
}

export type ClinicEnvelope = Envelope<ClinicKind, ClinicPayload>;
type ClinicGuard = Guard<ClinicKind, ClinicPayload, ClinicState>;

const REFUSAL_BASIS = {
  STATE: { category: "state", code: "transition_illegal" },
  AUTH: { category: "auth", code: "identity_missing" },
  BUSINESS_RULE: { category: "business", code: "rule_violated" },
} satisfies Partial<Record<Refusal["kind"], Basis>>;

function refuse(kind: keyof typeof REFUSAL_BASIS, code: string, userFacing: string): Decision {
  return { kind: "REFUSE", refusal: { kind, code, userFacing }, basis: [REFUSAL_BASIS[kind]] };
}

export const requestedSlot = ({ slotId }: ClinicPayload, { slots }: ClinicState): Slot | undefined =>
  slotId === undefined ? undefined : slots.get(slotId);

const slotIsFree: ClinicGuard = ({ kind, payload }, state) => {
  if (kind === "appointment.cancel") return null;
  const slot = requestedSlot(payload, state);
  if (!slot) return refuse("STATE", "slot_not_found", "There is no such slot.");
  return slot.taken ? refuse("STATE", "slot_taken", "That slot is taken.") : null;
};

// Rescheduling needs an appointment too, or it would be a booking with no deposit.
const appointmentExists: ClinicGuard = ({ kind }, { appointment }) =>
  kind === "appointment.book" || appointment ? null : refuse("STATE", "no_appointment", "You have no appointment.");

const patientIsVerified: ClinicGuard = (_envelope, { patientVerified }) =>
  patientVerified ? null : refuse("AUTH", "patient_unverified", "Please verify your identity first.");

const cancellationGivesNotice: ClinicGuard = ({ kind }, { appointment, now }) =>
  kind === "appointment.cancel" && appointment && appointment.startsAt - now < NOTICE_HOURS * HOUR_MS
    ? refuse("BUSINESS_RULE", "notice_too_short", `Cancelling takes ${NOTICE_HOURS} hours' notice.`)
    : null;

const depositIsPaid: ClinicGuard = ({ kind }, { depositPaid }) => {
  if (kind !== "appointment.book" || depositPaid) return null;
  const basis = [{ category: "state", code: "transition_valid" }] as const;
  return { kind: "DEFER", signal: PAYMENT_CONFIRMED, timeoutMs: DEPOSIT_TIMEOUT_MS, basis };
};

export const clinicPolicies: PolicyBundle<ClinicKind, ClinicPayload, ClinicState> = {
  stateGuards: [appointmentExists, slotIsFree],
  // A model proposes every one of these from a patient's words.
  taint: { minimumFor: () => "UNTRUSTED" },
  authGuards: [patientIsVerified],
  business: [cancellationGivesNotice, depositIsPaid],
  default: "EXECUTE",
};
