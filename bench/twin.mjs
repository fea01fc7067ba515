// The atomic path with no bridge: the same two scripts and the same verification, driven by plain JavaScript. It has
// only the path that succeeds, and checks no argument, so it shows the least that a JavaScript driver would cost.
import { createHash, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { verifyParkedEnvelopeHash } from "@adjudicate/runtime";

/** @import { Client } from "./server.mjs" */
/** @import { ParkDeferredIntentArgs, ResumeDeferredIntentArgs } from "@adjudicate/runtime" */

const [QUOTA, CYCLE_CAP, RETENTION] = ["16", "3", "1209600"];

/** @param {string} name */
const lua = (name) => readFileSync(new URL(`../src/defer/${name}.lua`, import.meta.url), "utf8");

/** @param {Client} client */
export async function createTwin(client) {
  const park = await client.scriptLoad(lua("count") + lua("park"));
  const commit = await client.scriptLoad(lua("count") + lua("commit"));
  return {
    /** @param {ParkDeferredIntentArgs} args */
    async parkDeferredIntent({ envelope, signal, ttlSeconds, rk }) {
      const { sessionId } = envelope.actor;
      const blob = JSON.stringify({ envelope, signal, parkedAt: new Date().toISOString() });
      const keys = [rk(`defer:count:${sessionId}`), rk(`defer:pending:${sessionId}`)];
      const reply = await client.evalSha(park, { keys, arguments: [blob, `${ttlSeconds}`, QUOTA, RETENTION] });
      return { parked: String(reply).startsWith("parked"), reason: reply };
    },

    /** @param {ResumeDeferredIntentArgs} args */
    async resumeDeferredIntent({ sessionId, signal, rk }) {
      const pending = rk(`defer:pending:${sessionId}`);
      const blob = (await client.get(pending)) ?? "";
      const parked = JSON.parse(blob);
      if (parked.signal !== signal || !verifyParkedEnvelopeHash(parked).verified) {
        return { resumed: false, reason: "unverified" };
      }
      const { intentHash } = parked.envelope;
      const resumeHash = createHash("sha256").update(`${intentHash}:${signal}`).digest("hex");
      const token = { at: new Date().toISOString(), intentHash, signal, sessionId, attempt: randomUUID() };
      const others = [`defer:resumed:${resumeHash}`, `defer:cycle:${intentHash}`, `defer:count:${sessionId}`];
      const reply = await client.evalSha(commit, {
        keys: [pending, ...others.map((key) => rk(key))],
        arguments: [blob, JSON.stringify(token), RETENTION, CYCLE_CAP],
      });
      return { resumed: reply === "resumed", reason: reply, parked };
    },
  };
}
