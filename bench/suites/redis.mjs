// A whole park and resume on a real Redis, over loopback.
import { createClient } from "redis";
import { startRedis } from "../../scripts/redis-server.mjs";
import { againstBaseline } from "../contenders.mjs";
import { KB, makeEnvelopes, parkAndResume } from "../intents.mjs";
import { atLeast } from "../table.mjs";
import { inFlight, timeEach } from "../timing.mjs";

/** @import { DeferRedis, ParkRedis } from "@adjudicate/runtime" */

/**
 * The same six methods for every contender, and no scripting.
 * @param {Required<DeferRedis> & ParkRedis} client
 * @returns {DeferRedis & ParkRedis}
 */
const thinWrapper = (client) => ({
  get: (key) => client.get(key),
  set: (key, value, options) => client.set(key, value, options),
  del: (key) => client.del(key),
  incr: (key) => client.incr(key),
  decr: (key) => client.decr(key),
  expire: (key, seconds) => client.expire(key, seconds),
});

/** @param {{ bytes: number, width: number, count: number }} load */
async function cycling({ bytes, width, count }) {
  const envelopes = makeEnvelopes(count, bytes);
  const server = await startRedis();
  const client = await createClient({ url: server.url }).connect();
  const redis = thinWrapper(client);
  try {
    return await againstBaseline(async (runtime) => {
      // The last turn's tokens would refuse every resume.
      await client.flushAll();
      return timeEach(count, () => inFlight(envelopes, width, (envelope) => parkAndResume(runtime, redis, envelope)));
    }, 12);
  } finally {
    client.destroy();
    await server.stop();
  }
}

export const title = "Park and resume on loopback Redis, through a thin wrapper over node-redis";

export const rows = [
  {
    name: "1 KB, one at a time",
    target: atLeast(1.1, "x"),
    measure: () => cycling({ bytes: KB, width: 1, count: 50 }),
  },
  { name: "1 KB, 64 in flight", target: atLeast(1, "x"), measure: () => cycling({ bytes: KB, width: 64, count: 384 }) },
];
