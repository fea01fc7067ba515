// What the types of /waits must allow and refuse. It is checked, and never run.
import { fromIoredis, type IntentEnvelope } from "@adjudicate/runtime";
import { createWaits, type Wait, type WaitEnvelope } from "@adjudicate/runtime/waits";
import { Cluster, Redis } from "ioredis";
import * as redis6 from "redis";
import * as redis4 from "redis4";
import * as redis5 from "redis5";

declare const untyped: IntentEnvelope;
declare const envelope: WaitEnvelope<{ slot: string }>;
const address = { signal: "paid", correlationId: "c" };

createWaits({ redis: redis4.createClient() });
createWaits({ redis: redis5.createClient() });
createWaits({ redis: redis4.createCluster({ rootNodes: [] }) });
createWaits({ redis: redis5.createCluster({ rootNodes: [] }) });
createWaits({ redis: redis6.createCluster({ rootNodes: [] }) });
createWaits({ redis: fromIoredis(new Cluster([])) });
await createWaits({ redis: fromIoredis(new Redis()) }).park({ envelope: untyped, ...address, timeoutMs: 1 });
// @ts-expect-error A bare ioredis client.
createWaits({ redis: new Redis() });

const waits = createWaits<{ slot: string }, { cents: number }, string>({ redis: redis6.createClient() });
const parked = await waits.park({ envelope, ...address, timeoutMs: 1 });
(parked.parked ? parked.id : parked.reason) satisfies string;
// @ts-expect-error The correlation id has no default.
await waits.park({ envelope, signal: "paid", timeoutMs: 1 });
// @ts-expect-error The wrong data.
await waits.signal({ ...address, data: "5" });

waits.work(
  async (wait, { defer, abortSignal }) => {
    abortSignal.throwIfAborted();
    return wait.data?.cents ? wait.envelope.payload.slot : defer({ ...address, timeoutMs: 1 });
  },
  { onTimeout: (wait) => wait.envelope.payload.slot },
);
// @ts-expect-error The wrong result.
waits.work(() => 5, { onTimeout() {} });

for await (const wait of waits.list({ status: "dead", ...address })) wait satisfies Wait<{ slot: string }>;
// @ts-expect-error Half an address.
waits.list({ signal: "paid" });
// @ts-expect-error An unreadable record has no envelope.
(await waits.get("id"))?.envelope.payload satisfies unknown;
