// A shop's two queues, with waits in every status, and their workers.
import { setTimeout as sleep } from "node:timers/promises";
import { createEnvelope, createMemoryRedis } from "@adjudicate/runtime";
import { createWaits, FatalError, RetryAfterError } from "@adjudicate/runtime/waits";

interface Order {
  order: number;
  amount: string;
  note?: string;
}

const [MINUTE, HOUR] = [60_000, 3_600_000];
const MANAGERS = ["finance", "support", "risk"];

const redis = createMemoryRedis();
// The waits that die here are meant to, so their warnings are dropped.
const log = { warn() {} };
export const payments = createWaits<Order>({ redis, name: "payments", log });
export const refunds = createWaits<Order>({ redis, name: "refunds" });

export const approvalOf = (order: number, team: string) => ({
  signal: "refund.approved",
  correlationId: `rf_${order}:${team}`,
});
export const rejectionOf = (order: number) => ({ signal: "refund.rejected", correlationId: `rf_${order}` });
const paymentOf = (order: number) => ({ signal: "payment.confirmed", correlationId: `ch_${order}` });

const envelopeOf = (kind: string, payload: Order) =>
  createEnvelope({ kind, sessionId: `customer-${payload.order % 97}`, key: payload.order, payload });

async function parkOrder(order: number, amount: string, timeoutMs: number) {
  const result = await payments.park({
    envelope: envelopeOf("order.ship", { order, amount }),
    ...paymentOf(order),
    timeoutMs,
  });
  if (!result.parked) throw new Error(result.reason);
  return result.id;
}

async function parkRefund(payload: Order, timeoutMs: number) {
  const result = await refunds.park({
    envelope: envelopeOf("refund.issue", payload),
    on: MANAGERS.map((team) => approvalOf(payload.order, team)),
    need: 2,
    unless: [rejectionOf(payload.order)],
    timeoutMs,
  });
  if (!result.parked) throw new Error(result.reason);
  return result.id;
}

/** Fills the queues, and leaves a worker on each. Gives the refund that nobody has answered yet. */
export async function openShop() {
  const failed = new Set<number>();
  payments.work(
    async ({ envelope: { payload } }, { abortSignal }) => {
      if (payload.order === 4107) await sleep(HOUR, undefined, { signal: abortSignal });
      if (payload.order === 4108) throw new RetryAfterError("The carrier's rate limit was reached", 30 * MINUTE);
      // These two fail once, so that a retry from the console succeeds.
      if (payload.order > 4108 && !failed.has(payload.order)) {
        failed.add(payload.order);
        throw new FatalError("The warehouse refused the address: the postcode is missing");
      }
      return { shipment: `sh_${payload.order}` };
    },
    { onTimeout: ({ envelope }) => ({ released: envelope.payload.order }) },
  );
  refunds.work(({ envelope }) => ({ refunded: envelope.payload.amount }), { onTimeout: () => ({ refunded: false }) });

  for (const [at, amount] of ["€18.50", "€240.00", "€74.90", "€1,120.00"].entries()) {
    await parkOrder(4201 + at, amount, (15 + 50 * at) * MINUTE);
  }
  const paid = new Map<number, string>();
  for (let order = 4103; order <= 4110; order++) {
    paid.set(order, await parkOrder(order, `€${order % 89}.00`, HOUR));
    await payments.signal({ ...paymentOf(order), by: "payments webhook", data: { card: "visa" } });
  }
  await payments.cancel(await parkOrder(4102, "€36.00", HOUR), { by: "support@shop.example", reason: "Ordered twice" });
  await payments.outcome(paid.get(4110)!, { timeoutMs: 5000 });

  await parkRefund({ order: 3977, amount: "€1,480.00", note: "The sofa came in the wrong colour" }, 20 * HOUR);
  await refunds.signal({
    ...approvalOf(3977, "support"),
    by: "support@shop.example",
    data: { comment: "The photos agree" },
  });
  await parkRefund({ order: 3950, amount: "€9,900.00", note: "The parcel never came" }, 48 * HOUR);
  await refunds.signal({ ...rejectionOf(3950), by: "risk@shop.example", data: { comment: "It was signed for" } });
  const order = 4012;
  return { order, id: await parkRefund({ order, amount: "€640.00", note: "The table arrived cracked" }, 72 * HOUR) };
}
