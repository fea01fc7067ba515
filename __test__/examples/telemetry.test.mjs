import { expect, test } from "vitest";
import { node } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";

test("the telemetry example carries the checkout's trace to the handler, in the real SDK", async () => {
  expect(await node(["--import", "tsx", "examples/telemetry/demo.mts"], { env: { REDIS_URL: redisUrl() } })).toBe(`\
POST /checkout
  waits:park parked
  waits:handler error
  waits:handler returned
    POST warehouse
POST /webhook
  waits:signal delivered
POST /webhook
  waits:signal duplicate
adjudicate.calls{waits:park, parked} 1
adjudicate.calls{waits:signal, delivered} 1
adjudicate.calls{waits:signal, duplicate} 1
adjudicate.calls{waits:handler, error} 1
adjudicate.calls{waits:handler, returned} 1
`);
});
