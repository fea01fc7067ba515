// What each process of a chaos run has: its settings, a client that keeps reconnecting, and a log that outlives it.
import { fromIoredis } from "@adjudicate/runtime";
import { openLog } from "./log.mjs";

export const settings = JSON.parse(process.argv[2]);
export const note = openLog(settings.folder);

// A member never outlives its run.
process.on("disconnect", () => process.exit());

const ignore = () => {};

// node-redis 4 takes no part, because it stops answering once a connection drops in the middle of a reply.

/** Members take turns at the three kinds of client. Each loads only its own, since loading is most of a short run. */
export async function connect({ url, index } = settings) {
  const { Redis, createClient } = await import(["redis", "redis5", "ioredis"][index % 3]);
  if (index % 3 === 2) return fromIoredis(new Redis(url, { retryStrategy: () => 50 }).on("error", ignore));
  const client = createClient({ url, socket: { reconnectStrategy: () => 50 } });
  await client.on("error", ignore).connect();
  return client;
}
