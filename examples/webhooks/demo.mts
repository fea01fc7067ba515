// Plays a shop's agent and Stripe against the shop's service and its workers. It needs no Stripe account or network.
// Run it with `npm run demo:webhooks`: on REDIS_URL if that is set, or on a Redis that it starts.
import { fork } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { startRedis } from "../../scripts/redis-server.mjs";
import { createService } from "./service.mts";
import type { OrderRequest, PayoutRequest } from "./service.mts";
import { openShop } from "./shop.mts";
import { canceled, declined, identity, sign, succeeded } from "./stripe-events.mts";
import type { TestEvent } from "./stripe-events.mts";

const { url, stop } = process.env.REDIS_URL ? { url: process.env.REDIS_URL, stop() {} } : await startRedis();
// Each run has its own queue, so runs on one Redis never meet.
const name = `shop-${randomUUID()}`;
const secret = `whsec_${randomUUID()}`;
const shop = await openShop(url, name);
const service = createService(shop, secret).listen(0, "127.0.0.1");
await once(service, "listening");
const origin = `http://127.0.0.1:${(service.address() as AddressInfo).port}`;

async function park(path: string, request: OrderRequest | PayoutRequest): Promise<string> {
  const response = await fetch(origin + path, { method: "POST", body: JSON.stringify(request) });
  if (!response.ok && response.status !== 409) throw new Error(await response.text());
  const { id, status } = (await response.json()) as { id: string; status: string };
  console.log(`   POST ${path} ${request.orderId}: ${response.ok ? status : `409, since it is already ${status}`}`);
  return id;
}

const order = (n: number, cents: number, timeoutMs?: number) =>
  park("/orders", { customer: "cus_1", orderId: `order-${n}`, cents, paymentIntent: `pi_${n}`, timeoutMs });

const payout = (n: number, cents: number) =>
  park("/payouts", {
    seller: `acct_${n}`,
    orderId: `order-${n}`,
    cents,
    paymentIntent: `pi_${n}`,
    verificationSession: `vs_${n}`,
  });

async function deliver(event: TestEvent, signedWith = secret): Promise<void> {
  const response = await fetch(`${origin}/webhooks/stripe`, sign(event, signedWith));
  console.log(`   ${event.type} ${event.data.object.id}: ${response.status}`, await response.json());
}

async function show(id: string, timeoutMs = 60_000): Promise<void> {
  const wait = await shop.waits.outcome(id, { timeoutMs });
  if (wait?.status === "done") console.log(`   ${wait.result} (attempt ${wait.attempt})`);
  else console.log(`   ${wait?.envelope?.payload.orderId} is ${wait?.status}`);
}

async function startWorker(orderToHangOn = ""): Promise<ChildProcess> {
  const child = fork(new URL("worker.mts", import.meta.url), [url, name, orderToHangOn]);
  await once(child, "message");
  return child;
}

let worker = await startWorker("order-8");

console.log("1. A customer has two orders waiting, pays for one and cancels the other");
const [first, second] = [await order(1, 1000), await order(2, 2000)];
await deliver(succeeded("pi_2", 2000));
await deliver(canceled("pi_1"));
await show(second);
await show(first);

console.log("2. A card is declined, and the next one is good");
const third = await order(3, 3000);
await deliver(declined("pi_3"));
await show(third, 0);
await deliver(succeeded("pi_3", 3000));
await show(third);

console.log("3. A webhook beats its park and arrives twice, and the order comes again with another amount");
const early = succeeded("pi_4", 4000);
await deliver(early);
const fourth = await order(4, 4000);
await deliver(early);
await show(fourth);
await order(4, 4400);

console.log("4. A webhook never comes");
await show(await order(5, 5000, 100));

console.log("5. A webhook's signature is forged, and the true one is for too little");
const sixth = await order(6, 6000);
await deliver(succeeded("pi_6", 6000), "whsec_guessed");
await show(sixth, 0);
await deliver(succeeded("pi_6", 600));
await show(sixth);

console.log("6. A payout needs the payment and the seller's identity check");
const [allowed, refused] = [await payout(7, 6300), await payout(2, 1800)];
await deliver(succeeded("pi_7", 7000));
await deliver(identity("vs_7", "requires_input"));
await show(allowed, 0);
await deliver(identity("vs_7", "verified"));
await deliver(identity("vs_2", "canceled"));
await show(allowed);
await show(refused);

console.log("7. A worker is killed after it ships, and before it says so");
const last = await order(8, 8000);
await Promise.all([once(worker, "message"), deliver(succeeded("pi_8", 8000))]);
worker.kill("SIGKILL");
worker = await startWorker();
await show(last);

console.log(`Once each: ${(await shop.entries()).join(", ")}`);
worker.disconnect();
await once(worker, "exit");
service.close();
await shop.redis.close();
await stop();
