import { expect, test } from "vitest";
import { node } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";

test.each([
  ["a Redis that it starts", ""],
  ["REDIS_URL", redisUrl()],
])("the webhooks example books each slot once, on %s", async (_, REDIS_URL) => {
  const env = { REDIS_URL, FORCE_COLOR: "0" };
  expect(await node(["--import", "tsx", "examples/webhooks/demo.mts"], { env })).toBe(`\
1. One patient has two bookings waiting
   patient-1 asks for slot-1: waiting
   patient-1 asks for slot-2: waiting
   webhook for ch-2: { released: 1, duplicate: false }
   slot-2 booked, with a deposit of 20 (signal, attempt 1)
2. A webhook arrives twice
   webhook for ch-1: { released: 1, duplicate: false }
   webhook for ch-1: { released: 0, duplicate: true }
   slot-1 booked, with a deposit of 10 (signal, attempt 1)
3. A webhook beats its park
   webhook for ch-3: { released: 0, duplicate: false }
   patient-2 asks for slot-3: ready
   slot-3 booked, with a deposit of 30 (signal, attempt 1)
4. A webhook never comes
   patient-3 asks for slot-4: waiting
   slot-4 released (timeout, attempt 1)
5. A worker is killed in mid-handler
   patient-4 asks for slot-4: waiting
   webhook for ch-5: { released: 1, duplicate: false }
   slot-4 booked, with a deposit of 50 (signal, attempt 2)
Booked once each: slot-1, slot-2, slot-3, slot-4
`);
});
