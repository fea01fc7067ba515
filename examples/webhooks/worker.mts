// A worker process: it books a slot when its deposit comes, and releases it when none does.
import { setTimeout } from "node:timers/promises";
import type { ClinicEnvelope } from "../clinic/clinic-policies.ts";
import { decide, openClinic } from "./clinic.mts";

const [url, name, emailMs] = process.argv.slice(2);
const clinic = await openClinic(url, name);

const worker = clinic.waits.work(
  async ({ id, cause, envelope, correlationId, data }) => {
    const slotId = `${envelope.payload.slotId}`;
    if (cause === "timeout" || decide(envelope as ClinicEnvelope, true).kind !== "EXECUTE") {
      await clinic.release(slotId, correlationId);
      return `${slotId} released`;
    }
    // If this process dies after this line, the next attempt repeats it with the same key.
    await clinic.book(slotId, id);
    process.send?.("sending the confirmation");
    await setTimeout(Number(emailMs));
    return `${slotId} booked, with a deposit of ${data?.amount}`;
  },
  { leaseMs: 2000 },
);

process.once("disconnect", () => worker.close().then(() => clinic.redis.close()));
process.send?.("working");
