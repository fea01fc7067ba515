// The trouble that a worker meets: a death, and a link that is down, slow or narrow.
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { startProxy } from "../../../scripts/proxy.mjs";
import { clients, forTest, intercepted } from "../../support/clients.mjs";
import { gate, queue } from "../../support/queue.mjs";
import { redisUrl } from "../../support/redis.mjs";

/** When a connection is lost, node-redis rejects its unanswered commands, and ioredis sends them again. */
export const bothClients = clients.filter(({ name }) => name === "node-redis 6" || name === "ioredis");

/** Gives the code with which a handler's signal fires. */
export const aborted = async (signal) => (signal.aborted || (await once(signal, "abort")), signal.reason.code);

export const events = async (waits, id) => (await waits.history(id)).map(({ event }) => event);

/** The `err` of each warning about the queue as a whole. */
export const complaints = (lines) => lines.flatMap(([level, , { err }]) => (level === "warn" && err ? [err] : []));

/** A worker claims what is ready and is never heard from again. Then its leases end. */
export async function claimAndDie({ redis, name, clock }, options) {
  const claimed = gate();
  let isDead = false;
  const dying = intercepted(redis, async (_, send) => {
    const reply = isDead ? undefined : await send();
    if (reply && !reply.some((text) => text.startsWith('{"envelope"'))) return reply;
    isDead = true;
    claimed.open();
    return new Promise(() => {});
  });
  const worker = queue(dying, { name }).work(() => {}, options);
  await claimed.opened;
  void worker.close();
  clock.now += 30_000;
}

/**
 * A client behind a proxy that obeys `link`, which the test may change at any time.
 * `maxRequest` and `maxReply` are in bytes: the proxy cuts a connection that sends more without a turn.
 */
export async function behindProxy(kind, link, options) {
  const proxy = await startProxy(Number(new URL(redisUrl()).port), (cut) => {
    let [direction, bytes] = ["", 0];
    const relay = (limit) => (chunk, forward) => {
      [direction, bytes] = [limit, (direction === limit ? bytes : 0) + chunk.length];
      if (link.isDown || bytes > link[limit]) return ((link.cuts = (link.cuts ?? 0) + 1), cut());
      return link.delayMs ? setTimeout(forward, link.delayMs) : forward();
    };
    return { request: relay("maxRequest"), reply: relay("maxReply") };
  });
  onTestFinished(proxy.stop);
  return forTest(kind.single(proxy.url, options));
}
