// A worker process: it ships paid orders, and pays verified sellers.
import { FatalError } from "@adjudicate/runtime/waits";
import { openShop } from "./shop.mts";

const [url, name, orderToHangOn] = process.argv.slice(2);
const shop = await openShop(url, name);

const worker = shop.waits.work(
  async ({ id, envelope, signals }) => {
    const { orderId, cents } = envelope.payload;
    // The signal that decided a payout may be the identity check, so the payment is looked up among all that it heard.
    const paid = signals.find((heard) => heard.signal === "payment_intent.succeeded")?.data?.cents ?? 0;
    if (paid < cents) throw new FatalError(`${orderId} needs ${cents} cents, and ${paid} were paid`);

    const entry = envelope.kind === "order.ship" ? `${orderId} shipped` : `${orderId} paid out`;
    // If this process dies after this line, the next attempt repeats it with the same key.
    await shop.record(entry, { idempotencyKey: `${id}:${envelope.kind}` });
    // The demo kills this process here, between the effect and its result.
    if (orderId === orderToHangOn) await new Promise(() => process.send?.("hanging"));
    return `${entry}, for ${cents} cents`;
  },
  {
    leaseMs: 2000,
    // A real shop also cancels the PaymentIntent here, or refunds it if it has succeeded meanwhile.
    onTimeout: ({ envelope }) => `${envelope.payload.orderId} expired`,
    onVeto: ({ envelope, signal }) => `${envelope.payload.orderId} stopped by ${signal}`,
  },
);

process.once("disconnect", () => worker.close().then(() => shop.redis.close()));
process.send?.("working");
