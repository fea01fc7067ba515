// The shop's HTTP service. It parks and signals, and leaves the rest to the workers.
// Only /webhooks/stripe is for the public. The other routes are for the shop's own agent, and check nobody.
import { createServer } from "node:http";
import type { IncomingMessage } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { createEnvelope } from "@adjudicate/runtime";
import Stripe from "stripe";
import type { Sale, Shop } from "./shop.mts";

const DAY_MS = 86_400_000;

export interface OrderRequest extends Sale {
  readonly customer: string;
  readonly paymentIntent: string;
  /** How long the customer has to pay. The default is a day. */
  readonly timeoutMs?: number;
}

export interface PayoutRequest extends Sale {
  readonly seller: string;
  readonly paymentIntent: string;
  readonly verificationSession: string;
}

// The order's id is the key, so a repeated request is the same wait, and one that differs is refused.
const parkOrder = ({ waits }: Shop, { customer, orderId, cents, paymentIntent, timeoutMs = DAY_MS }: OrderRequest) =>
  waits.park({
    envelope: createEnvelope({ kind: "order.ship", sessionId: customer, key: orderId, payload: { orderId, cents } }),
    signal: "payment_intent.succeeded",
    correlationId: paymentIntent,
    unless: [{ signal: "payment_intent.canceled", correlationId: paymentIntent }],
    timeoutMs,
  });

const parkPayout = ({ waits }: Shop, { seller, orderId, cents, paymentIntent, verificationSession }: PayoutRequest) =>
  waits.park({
    envelope: createEnvelope({ kind: "seller.pay", sessionId: seller, key: orderId, payload: { orderId, cents } }),
    on: [
      { signal: "payment_intent.succeeded", correlationId: paymentIntent },
      { signal: "identity.verification_session.verified", correlationId: verificationSession },
    ],
    need: "all",
    unless: [
      { signal: "payment_intent.canceled", correlationId: paymentIntent },
      { signal: "identity.verification_session.canceled", correlationId: verificationSession },
    ],
    timeoutMs: 7 * DAY_MS,
  });

/** A signal's data is stored, so it takes only what a handler needs: the whole object has a `client_secret`. */
async function signalEvent({ waits }: Shop, { type: signal, data, id: by }: Stripe.Event) {
  switch (signal) {
    case "payment_intent.succeeded":
      return waits.signal({ signal, correlationId: data.object.id, by, data: { cents: data.object.amount_received } });
    case "payment_intent.canceled":
      return waits.signal({
        signal,
        correlationId: data.object.id,
        by,
        data: { reason: data.object.cancellation_reason },
      });
    case "identity.verification_session.verified":
    case "identity.verification_session.canceled":
      return waits.signal({ signal, correlationId: data.object.id, by });
    default:
      // `payment_intent.payment_failed` and `identity.verification_session.requires_input` are not final, since another
      // card or document can follow. So neither is a veto.
      return { ignored: true };
  }
}

/** `secret` is the signing secret of the webhook's endpoint. */
export function createService(shop: Shop, secret: string) {
  async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
    const route = `${request.method} ${request.url}`;
    if (route === "POST /webhooks/stripe") {
      // The signature is of the very bytes that Stripe sent, so nothing may parse the body first.
      // This check needs no Stripe client, and without one the package makes no request and sends no telemetry.
      const signature = request.headers["stripe-signature"] ?? "";
      const event = Stripe.webhooks.constructEvent(await buffer(request), signature, secret);
      // Stripe stops sending an event at the first 2xx, so that must come after Redis has the signal.
      return [200, await signalEvent(shop, event)];
    }
    if (route === "POST /orders" || route === "POST /payouts") {
      const body = await json(request);
      const result = await (route === "POST /orders"
        ? parkOrder(shop, body as OrderRequest)
        : parkPayout(shop, body as PayoutRequest));
      return [result.parked ? 202 : 429, result];
    }
    return [404, { error: "no such route" }];
  }

  return createServer(async (request, response) => {
    const [status, body] = await answer(request).catch((error): [number, unknown] => {
      // The error's own message can quote the end of the secret, so the sender does not get it.
      if (error instanceof Stripe.errors.StripeSignatureVerificationError) return [400, { error: "bad signature" }];
      // The order already has a wait, with another amount or payment, so trying again cannot help.
      if (error.code === "ERR_KEY_CONFLICT") return [409, { id: error.id, status: error.status }];
      console.error(error);
      // Stripe then delivers the webhook again, which is safe.
      return [500, { error: "try again" }];
    });
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
}
