import { createWaits, type WaitEnvelope, type WaitsOptions } from "@adjudicate/runtime/waits";

declare const redis: WaitsOptions["redis"], envelope: WaitEnvelope<{ cents: number }>;
const waits = createWaits<{ cents: number }>({ redis, groupsOf: async () => ["finance"] });

await waits.park({ envelope, approval: { people: ["ana"], editable: { cents: "lower" } }, timeoutMs: 1 });
// @ts-expect-error An approval takes the place of an address.
await waits.park({ envelope, approval: { people: ["ana"] }, signal: "paid", correlationId: "1", timeoutMs: 1 });
// @ts-expect-error It has steps, or one step's fields.
await waits.park({ envelope, approval: { people: ["ana"], steps: [{ groups: ["finance"] }] }, timeoutMs: 1 });

const answer = await waits.approve("id", { by: "ana", edit: { cents: 1 } });
(answer.accepted ? answer.wait.envelope?.payload.cents : answer.reason.length) satisfies number | undefined;

waits.work(
  (wait) => {
    if (wait.cause === "approval") return wait.approval.requestedPayload?.cents satisfies number | undefined;
    if (wait.cause === "signal") return wait.correlationId satisfies string;
    // @ts-expect-error An approval that timed out has no address.
    return wait.correlationId satisfies string;
  },
  {
    onTimeout() {},
    onVeto: (wait) => (wait.cause === "approval" ? wait.approval.rejectedBy?.by : (wait.signal satisfies string)),
    onNotice: ({ to, wait }) => [to.person ?? to.group, wait.envelope.payload.cents] satisfies [string, number],
  },
);
