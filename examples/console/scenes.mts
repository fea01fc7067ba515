// A shop's two queues, with waits in every status, and their workers.
import { setTimeout as sleep } from "node:timers/promises";
import { createEnvelope, createMemoryRedis } from "@adjudicate/runtime";
import { createWaits, FatalError, RetryAfterError, type ParkResult } from "@adjudicate/runtime/waits";

interface Order {
  order: number;
  cents: number;
  note?: string;
}

const [MINUTE, HOUR] = [60_000, 3_600_000];

const redis = createMemoryRedis();
// The waits that die here are meant to, so their warnings are dropped.
const log = { warn() {} };
export const payments = createWaits<Order>({ redis, name: "payments", log });
export const refunds = createWaits<Order>({
  redis,
  name: "refunds",
  groupsOf: (person) => (person === "fay" ? ["finance"] : []),
});

const paymentOf = (order: number) => ({ signal: "payment.confirmed", correlationId: `ch_${order}` });

const envelopeOf = (kind: string, payload: Order) =>
  createEnvelope({ kind, sessionId: `customer-${payload.order % 97}`, key: payload.order, payload });

async function idOf(parking: Promise<ParkResult>) {
  const result = await parking;
  if (!result.parked) throw new Error(result.reason);
  return result.id;
}

const parkOrder = (order: number, cents: number, timeoutMs: number) =>
  idOf(payments.park({ envelope: envelopeOf("order.ship", { order, cents }), ...paymentOf(order), timeoutMs }));

function parkRefund(payload: Order, timeoutMs: number) {
  const steps = [{ people: ["ana", "bo"] }, { groups: ["finance"] }];
  const approval = { requestedBy: "dan", steps, editable: { cents: "lower" } } as const;
  return idOf(refunds.park({ envelope: envelopeOf("refund.issue", payload), approval, timeoutMs }));
}

/** Fills the queues, and leaves a worker on each. */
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
  refunds.work(({ envelope }) => ({ refunded: envelope.payload.cents }), {
    onTimeout: () => ({ refunded: 0 }),
    onNotice() {},
  });

  for (const [at, cents] of [1850, 24_000, 7490, 112_000].entries()) {
    await parkOrder(4201 + at, cents, (15 + 50 * at) * MINUTE);
  }
  const paid = new Map<number, string>();
  for (let order = 4103; order <= 4110; order++) {
    paid.set(order, await parkOrder(order, (order % 89) * 100, HOUR));
    await payments.signal({ ...paymentOf(order), by: "payments webhook", data: { card: "visa" } });
  }
  await payments.cancel(await parkOrder(4102, 3600, HOUR), { by: "support@shop.example", reason: "Ordered twice" });
  await payments.outcome(paid.get(4110)!, { timeoutMs: 5000 });

  const sofa = await parkRefund({ order: 3977, cents: 148_000, note: "The sofa came in the wrong colour" }, 50 * HOUR);
  await refunds.approve(sofa, { by: "ana", edit: { cents: 74_000 }, comment: "They keep the sofa, so we refund half" });
  const parcel = await parkRefund({ order: 3950, cents: 990_000, note: "The parcel never came" }, 48 * HOUR);
  await refunds.reject(parcel, { by: "bo", comment: "It was signed for" });
  await parkRefund({ order: 4012, cents: 64_000, note: "The table arrived cracked" }, 72 * HOUR);
}
