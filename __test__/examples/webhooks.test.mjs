import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import Stripe from "stripe";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createService } from "../../examples/webhooks/service.mts";
import { openShop } from "../../examples/webhooks/shop.mts";
import { succeeded } from "../../examples/webhooks/stripe-events.mts";
import { node } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";

test.each([
  ["a Redis that it starts", ""],
  ["REDIS_URL", redisUrl()],
])("the webhooks example ships and pays out once, and only on Stripe's word, on %s", async (_, REDIS_URL) => {
  const env = { REDIS_URL, FORCE_COLOR: "0" };
  expect(await node(["--import", "tsx", "examples/webhooks/demo.mts"], { env })).toBe(`\
1. A customer has two orders waiting, pays for one and cancels the other
   POST /orders order-1: waiting
   POST /orders order-2: waiting
   payment_intent.succeeded pi_2: 200 { released: 1, duplicate: false }
   payment_intent.canceled pi_1: 200 { released: 1, duplicate: false }
   order-2 shipped, for 2000 cents (attempt 1)
   order-1 stopped by payment_intent.canceled (attempt 1)
2. A card is declined, and the next one is good
   POST /orders order-3: waiting
   payment_intent.payment_failed pi_3: 200 { ignored: true }
   order-3 is waiting
   payment_intent.succeeded pi_3: 200 { released: 1, duplicate: false }
   order-3 shipped, for 3000 cents (attempt 1)
3. A webhook beats its park and arrives twice, and the order comes again with another amount
   payment_intent.succeeded pi_4: 200 { released: 0, duplicate: false }
   POST /orders order-4: ready
   payment_intent.succeeded pi_4: 200 { released: 0, duplicate: true }
   order-4 shipped, for 4000 cents (attempt 1)
   POST /orders order-4: 409, since it is already done
4. A webhook never comes
   POST /orders order-5: waiting
   order-5 expired (attempt 1)
5. A webhook's signature is forged, and the true one is for too little
   POST /orders order-6: waiting
   payment_intent.succeeded pi_6: 400 { error: 'bad signature' }
   order-6 is waiting
   payment_intent.succeeded pi_6: 200 { released: 1, duplicate: false }
   order-6 is dead
6. A payout needs the payment and the seller's identity check
   POST /payouts order-7: waiting
   POST /payouts order-2: waiting
   payment_intent.succeeded pi_7: 200 { released: 1, duplicate: false }
   identity.verification_session.requires_input vs_7: 200 { ignored: true }
   order-7 is waiting
   identity.verification_session.verified vs_7: 200 { released: 1, duplicate: false }
   identity.verification_session.canceled vs_2: 200 { released: 1, duplicate: false }
   order-7 paid out, for 6300 cents (attempt 1)
   order-2 stopped by identity.verification_session.canceled (attempt 1)
7. A worker is killed after it ships, and before it says so
   POST /orders order-8: waiting
   payment_intent.succeeded pi_8: 200 { released: 1, duplicate: false }
   order-8 shipped, for 8000 cents (attempt 2)
Once each: order-2 shipped, order-3 shipped, order-4 shipped, order-7 paid out, order-8 shipped
`);
});

describe("the public route", () => {
  const secret = "whsec_test";
  const good = JSON.stringify(succeeded("pi_1", 100));
  const signed = (payload, timestamp) => Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp });
  let shop, service, url;

  beforeAll(async () => {
    shop = await openShop(redisUrl(), randomUUID());
    service = createService(shop, secret).listen(0, "127.0.0.1");
    await once(service, "listening");
    url = `http://127.0.0.1:${service.address().port}/webhooks/stripe`;
  });
  afterAll(() => (service.close(), shop.redis.close()));

  async function post(body, signature = signed(body)) {
    const response = await fetch(url, { method: "POST", body, headers: { "stripe-signature": signature } });
    return [response.status, (await response.json()).error];
  }

  test.each(["", "t=1,v1=", "t=1,v1", "t=,v1=a", "v1=a", "t=1,v1=é", signed(good, 1)])(
    "answers 400 to the signature %j",
    async (signature) => expect(await post(good, signature)).toEqual([400, "bad signature"]),
  );

  test.each([
    ["a thin event", '{"object":"v2.core.event","type":"v1.billing.meter.no_meter_found"}'],
    ["an event with no object", '{"object":"event","type":"payment_intent.succeeded"}'],
    ["an object with no id", JSON.stringify(succeeded(undefined, 100))],
    ["an id that is too long", JSON.stringify(succeeded("i".repeat(2000), 100))],
    ["null", "null"],
    ["broken JSON", "{"],
  ])("answers 400 to %s, though it is signed", async (_, body) => {
    expect(await post(body)).toEqual([400, expect.not.stringContaining("signature")]);
  });

  test("takes a body of 1 MiB, and refuses a longer one before it ends", async () => {
    expect(await post(good.padEnd(2 ** 20))).toEqual([200, undefined]);
    const endless = request(url, { method: "POST" });
    endless.write(Buffer.alloc(2 ** 20 + 1));
    const [response] = await once(endless, "response");
    endless.destroy();
    expect(response.statusCode).toBe(413);
  });
});
