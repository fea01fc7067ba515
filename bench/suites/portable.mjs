// A whole park and resume on the portable path, over loopback.
import { againstBaseline } from "../contenders.mjs";
import { KB, cyclingTurn, makeEnvelopes, parkAndResume } from "../intents.mjs";
import { withRedis } from "../server.mjs";
import { atLeast } from "../table.mjs";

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
const cycling = ({ bytes, width, count }) =>
  withRedis((client) => {
    const [redis, turn] = [thinWrapper(client), cyclingTurn(client, makeEnvelopes(count, bytes), width)];
    return againstBaseline((runtime) => turn((envelope) => parkAndResume(runtime, redis, envelope))(), 12);
  });

export const title = "Park and resume on loopback Redis, through a thin wrapper over node-redis";

export const rows = [
  {
    name: "1 KB, one at a time",
    target: atLeast(1.1, "x"),
    measure: () => cycling({ bytes: KB, width: 1, count: 50 }),
  },
  {
    name: "1 KB, 64 in flight",
    target: atLeast(1.05, "x"),
    measure: () => cycling({ bytes: KB, width: 64, count: 384 }),
  },
];
