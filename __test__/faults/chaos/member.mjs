// What each process of a chaos run has: its settings, a client that keeps reconnecting, and a log that outlives it.
import { openSync, writeSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { fromIoredis } from "@adjudicate/runtime";
import { Redis } from "ioredis";
import * as redis6 from "redis";
import * as redis4 from "redis4";

export const settings = JSON.parse(process.argv[2]);
const file = openSync(settings.log, "a");

export const note = (entry) => writeSync(file, `${JSON.stringify(entry)}\n`);

// A member never outlives its run.
process.on("disconnect", () => process.exit());

const ignore = () => {};

/** Members take turns at the three kinds of client. */
export async function connect({ url, index } = settings) {
  if (index % 3 === 2) return fromIoredis(new Redis(url, { retryStrategy: () => 50 }).on("error", ignore));
  const client = [redis6, redis4][index % 3].createClient({ url, socket: { reconnectStrategy: () => 50 } });
  await client.on("error", ignore).connect();
  return client;
}

/** Repeats a call until it is answered, as an application would. */
export async function insist(call) {
  const began = Date.now();
  for (let tries = 1; ; tries++) {
    try {
      return { answer: await call(), began, ended: Date.now(), tries };
    } catch {
      await setTimeout(20);
    }
  }
}
