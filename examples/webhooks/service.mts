// The clinic's HTTP service. It parks and signals, and leaves the rest to the workers.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { PAYMENT_CONFIRMED } from "../clinic/clinic-policies.ts";
import { buildEnvelope } from "../clinic/kernel-stand-in.ts";
import { decide } from "./clinic.mts";
import type { Clinic, Payment } from "./clinic.mts";

export interface BookingRequest {
  readonly patient: string;
  readonly slotId: string;
  readonly chargeId: string;
  /** How long to hold the slot, if not as long as the policy says. */
  readonly holdMs?: number;
}

async function requestBooking(clinic: Clinic, { patient, slotId, chargeId, holdMs }: BookingRequest) {
  const envelope = buildEnvelope({
    kind: "appointment.book",
    payload: { slotId },
    actor: { principal: "llm", sessionId: patient },
    taint: "UNTRUSTED",
    // A repeated request is then the same intent, and so the same wait.
    nonce: chargeId,
  });
  const decision = decide(envelope, false);
  if (decision.kind !== "DEFER") return decision;
  if (!(await clinic.hold(slotId, chargeId))) return { parked: false, reason: "slot_taken" };

  const timeoutMs = holdMs ?? decision.timeoutMs;
  const result = await clinic.waits.park({ envelope, signal: decision.signal, correlationId: chargeId, timeoutMs });
  if (!result.parked) await clinic.release(slotId, chargeId);
  return result;
}

/** A real service checks the provider's signature first. */
const receivePayment = ({ waits }: Clinic, payment: Payment) =>
  waits.signal({ signal: PAYMENT_CONFIRMED, correlationId: payment.chargeId, data: payment });

export const createService = (clinic: Clinic) =>
  createServer(async (request, response) => {
    const reply = (status: number, body: unknown) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    try {
      const [, resource, id] = `${request.url}`.split("/");
      const route = `${request.method} ${resource}`;
      if (route === "GET bookings") reply(200, await clinic.waits.get(id));
      else if (route === "POST bookings")
        reply(202, await requestBooking(clinic, (await json(request)) as BookingRequest));
      else if (route === "POST payments") reply(200, await receivePayment(clinic, (await json(request)) as Payment));
      else reply(404, { error: "no such route" });
    } catch (error) {
      // The provider then delivers the webhook again, which is safe.
      reply(500, { error: String(error) });
    }
  });
