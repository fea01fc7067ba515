// Parks and resumes on request, with this package or with the baseline, and logs each intent that it acts on.
import * as ours from "@adjudicate/runtime";
import * as baseline from "../../../bench/baseline.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { insist } from "./insist.mjs";
import { connect, note, settings } from "./member.mjs";

const library = { ours, baseline }[settings.library];
const connecting = connect();

const operations = {
  park(shared, number, sessionId) {
    const envelope = envelopeFor({ payload: number, actor: { sessionId } });
    return library.parkDeferredIntent({ ...shared, envelope, ttlSeconds: 3600, quotaPerSession: Infinity });
  },
  async resume(shared, number, sessionId) {
    const result = await library.resumeDeferredIntent({ ...shared, sessionId }).catch((error) => {
      if (error.parked) note({ op: "kept", number: error.parked.envelope.payload });
      throw error;
    });
    if (result.resumed) note({ op: "act", number: result.parked.envelope.payload });
  },
};

process.on("message", async ({ ticket, op, number, sessionId }) => {
  const shared = { redis: await connecting, rk: String, signal: `paid-${number}` };
  await insist(() => operations[op](shared, number, sessionId));
  process.send(ticket);
});
