// Events as Stripe sends them, checked against its types. Each object has only the fields that matter here.
import { randomUUID } from "node:crypto";
import Stripe from "stripe";

type ObjectOf<Type> = Extract<Stripe.Event, { type: Type }>["data"]["object"];

const eventOf = <Type extends Stripe.Event.Type>(type: Type, object: Partial<ObjectOf<Type>>) => ({
  ...({
    id: `evt_${randomUUID().replaceAll("-", "")}`,
    object: "event",
    api_version: Stripe.API_VERSION,
    created: Math.floor(Date.now() / 1000),
    livemode: false,
    pending_webhooks: 1,
    request: null,
  } satisfies Omit<Stripe.Event, "type" | "data">),
  type,
  data: { object },
});

export interface TestEvent {
  readonly type: Stripe.Event.Type;
  readonly data: { readonly object: { readonly id?: string } };
}

export const succeeded = (id: string, amount: number): TestEvent =>
  eventOf("payment_intent.succeeded", {
    id,
    object: "payment_intent",
    status: "succeeded",
    amount,
    amount_received: amount,
    currency: "eur",
  });

export const declined = (id: string): TestEvent =>
  eventOf("payment_intent.payment_failed", {
    id,
    object: "payment_intent",
    status: "requires_payment_method",
    last_payment_error: { type: "card_error", code: "card_declined", decline_code: "insufficient_funds" },
  });

export const canceled = (id: string): TestEvent =>
  eventOf("payment_intent.canceled", {
    id,
    object: "payment_intent",
    status: "canceled",
    cancellation_reason: "requested_by_customer",
  });

export const identity = (id: string, status: "verified" | "requires_input" | "canceled"): TestEvent =>
  eventOf(`identity.verification_session.${status}`, { id, object: "identity.verification_session", status });

/** The body is indented, so a service that parsed it before checking the signature would refuse it. */
export function sign(event: TestEvent, secret: string): RequestInit {
  const payload = JSON.stringify(event, null, 2);
  const signature = Stripe.webhooks.generateTestHeaderString({ payload, secret });
  return { method: "POST", headers: { "stripe-signature": signature }, body: payload };
}
