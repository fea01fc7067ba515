// Writes a queue of format 1 directly, as the first release would have left it.
import { createHash } from "node:crypto";
import { KB, makeEnvelopes } from "./intents.mjs";
import { SIGNAL } from "./queues.mjs";

/** @param {unknown} value */
const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);

/**
 * Each wait has an address of its own, and is past its deadline.
 * @param {import("./server.mjs").Client} redis
 * @param {string} name
 * @param {number} count A multiple of 1,000.
 */
export async function fillFormat1(redis, name, count) {
  const [envelopes, deadline] = [makeEnvelopes(1000, KB), Date.now() - 1000];
  const [key, sortable] = [
    (/** @type {string} */ suffix) => `waits:{${name}}:${suffix}`,
    `${deadline}`.padStart(14, "0"),
  ];
  for (let batch = 0; batch < count / envelopes.length; batch++) {
    const [records, index, waiting] = [
      ["format", "1 plain"],
      /** @type {string[]} */ ([]),
      /** @type {string[]} */ ([]),
    ];
    for (const envelope of envelopes) {
      const names = [SIGNAL, `${batch} ${envelope.nonce}`];
      const [id, session, address] = [[envelope.intentHash, ...names], envelope.actor.sessionId, names].map(digest);
      const state = `waiting ${session} ${address} 1 ${deadline} ${deadline - 1000} 1 0 - - 0 - ${JSON.stringify(names)}`;
      records.push(`s:${id}`, state, `b:${id}`, JSON.stringify({ envelope }));
      index.push("0", `i${id}`, "0", `s${session}${sortable}${id}`, "0", `a${address}0000000001${sortable}${id}`);
      waiting.push(`${deadline}`, id);
    }
    await redis.sendCommand(["HSET", key("records"), ...records]);
    await redis.sendCommand(["ZADD", key("index"), ...index]);
    await redis.sendCommand(["ZADD", key("waiting"), ...waiting]);
  }
}
