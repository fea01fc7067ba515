import { expect, test } from "vitest";
import { node } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";

test("the telemetry example carries the checkout's trace to the handler and gauges a backlog, in the real SDK", async () => {
  const output = await node(["--import", "tsx", "examples/telemetry/demo.mts"], { env: { REDIS_URL: redisUrl() } });
  const [, oldestDue] = output.match(/oldest_due\S+ (.*)/);
  expect(Number(oldestDue)).toBeGreaterThanOrEqual(60);
  expect(Number(oldestDue)).toBeLessThan(6000);
  expect(output.replaceAll(/telemetry-[\da-f-]+/g, "queue")).toBe(`\
POST /checkout
  waits:park parked
  waits:handler error
  waits:handler returned
    POST warehouse
POST /webhook
  waits:signal delivered
POST /webhook
  waits:signal duplicate
POST /checkout
  waits:park parked
adjudicate.calls{waits:park, parked} 2
adjudicate.calls{waits:signal, delivered} 1
adjudicate.calls{waits:signal, duplicate} 1
adjudicate.calls{waits:handler, error} 1
adjudicate.calls{waits:handler, returned} 1
adjudicate.waits{queue, waiting} 1
adjudicate.waits{queue, ready} 0
adjudicate.waits{queue, running} 0
adjudicate.waits{queue, done} 1
adjudicate.waits{queue, dead} 0
adjudicate.waits{queue, cancelled} 0
adjudicate.overdue{queue} 1
adjudicate.oldest_due{queue} ${oldestDue}
adjudicate.longest_running{queue} 0
adjudicate.paused{queue} 0
`);
});
