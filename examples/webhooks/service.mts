// The shop's HTTP service. It parks and signals, and leaves the rest to the workers.
// Only /webhooks/stripe is for the public. The other routes are for the shop's own agent, and check nobody.
import { createServer } from "node:http";
import type { IncomingMessage } from "node:http";
import { createEnvelope } from "@adjudicate/runtime";
import Stripe from "stripe";
import type { Sale, Shop } from "./shop.mts";

const DAY_MS = 86_400_000;
const MAX_BODY_BYTES = 1024 * 1024;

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

/** The sender's fault, so its status is a 4xx. */
class Refusal extends Error {
  readonly status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Anyone can send a body, and it is read before its signature is checked. So what is past the limit is not kept. */
const readBody = (request: IncomingMessage) =>
  new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(new Refusal(413, "body too large"));
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () => reject(new Refusal(400, "body cut short")));
  });

function parseObject(body: Buffer) {
  try {
    const value = JSON.parse(body.toString());
    if (value && typeof value === "object") return value;
  } catch {}
  throw new Refusal(400, "not a JSON object");
}

function verifyEvent(body: Buffer, signature: string | string[], secret: string): Stripe.Event {
  try {
    // The signature is of the very bytes that Stripe sent, so nothing may parse the body first.
    // This check needs no Stripe client, and without one the package makes no request and sends no telemetry.
    Stripe.webhooks.signature!.verifyHeader(body, signature, secret, Stripe.webhooks.DEFAULT_TOLERANCE);
  } catch {
    // Some bad headers throw a plain Error. A message can quote the end of the secret, so the sender does not get it.
    throw new Refusal(400, "bad signature");
  }
  const event = parseObject(body);
  // A thin event only points to its object. Set the endpoint to send snapshot events.
  if (event.object !== "event" || !event.data?.object) throw new Refusal(400, "not a snapshot event");
  return event;
}

/** `secret` is the signing secret of the webhook's endpoint. */
export function createService(shop: Shop, secret: string) {
  async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
    const route = `${request.method} ${request.url}`;
    if (route === "POST /webhooks/stripe") {
      const event = verifyEvent(await readBody(request), request.headers["stripe-signature"] ?? "", secret);
      // Stripe stops sending an event at the first 2xx, so that must come after Redis has the signal.
      return [200, await signalEvent(shop, event)];
    }
    if (route === "POST /orders" || route === "POST /payouts") {
      const body = parseObject(await readBody(request));
      const result = await (route === "POST /orders"
        ? parkOrder(shop, body as OrderRequest)
        : parkPayout(shop, body as PayoutRequest));
      return [result.parked ? 202 : 429, result];
    }
    return [404, { error: "no such route" }];
  }

  return createServer(async (request, response) => {
    const [status, body] = await answer(request).catch((error): [number, unknown] => {
      if (error instanceof Refusal) return [error.status, { error: error.message }];
      // The queue refused a field, such as an id that is missing or too long.
      if (/^ERR_(INVALID_ARG_|OUT_OF_RANGE|LIMIT_EXCEEDED)/.test(error.code)) return [400, { error: error.message }];
      // The order already has a wait, with another amount or payment, so trying again cannot help.
      if (error.code === "ERR_KEY_CONFLICT") return [409, { id: error.id, status: error.status }];
      console.error(error);
      // Stripe then delivers the webhook again, which is safe.
      return [500, { error: "try again" }];
    });
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
}
