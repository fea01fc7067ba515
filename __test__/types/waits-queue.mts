// What the types of conditions, declared signals and steering must allow and refuse. It is checked, and never run.
import { createWaits, FatalError, RetryAfterError } from "@adjudicate/runtime/waits";
import type {
  BriefWait,
  HistoryEvent,
  KeyConflictError,
  QueueHandler,
  QueueRunningWait,
  Wait,
  WaitEnvelope,
  WaitQueue,
  WaitsOptions,
  WaitStatus,
  WorkOptions,
} from "@adjudicate/runtime/waits";

type Booking = { slot: string };
declare const options: WaitsOptions;
declare const envelope: WaitEnvelope<Booking>;
declare const shared: WorkOptions;
/** `satisfies` alone would pass for `any` and for `never`. */
declare function typeOf<Actual>(value: Actual): {
  is<Expected>(
    ...mismatch: (<T>() => T extends Actual ? 1 : 2) extends <T>() => T extends Expected ? 1 : 2 ? [] : [never]
  ): void;
};
const [ana, bo, rejected] = [
  { signal: "approved", correlationId: "ana" },
  { signal: "approved", correlationId: "bo" },
  { signal: "rejected", correlationId: "c" },
];
const waits = createWaits<Booking, { cents: number }, string>(options);
export const inferred: WaitQueue<Booking> = createWaits(options);

// Conditions.
await waits.park({ envelope, timeoutMs: 1, ...ana, unless: [rejected] });
await waits.park({ envelope, timeoutMs: 1, on: [ana, bo], need: "all", meta: 1 });
await waits.park({ envelope, deadline: new Date(), on: [ana, bo], need: 2, unless: [rejected] });
await waits.park({ envelope, deadline: "2030-01-31T17:00:00Z", timeoutMs: 1, ...ana });
// @ts-expect-error `need` has no default.
await waits.park({ envelope, timeoutMs: 1, on: [ana, bo] });
// @ts-expect-error No such `need`.
await waits.park({ envelope, timeoutMs: 1, on: [ana, bo], need: "most" });
// @ts-expect-error `need` goes with `on`.
await waits.park({ envelope, timeoutMs: 1, ...ana, need: 1 });
// @ts-expect-error Both forms at once.
await waits.park({ envelope, timeoutMs: 1, ...ana, on: [bo], need: 1 });
// @ts-expect-error No time.
await waits.park({ envelope, on: [ana], need: 1 });
// @ts-expect-error A deadline is no number.
await waits.park({ envelope, deadline: 5, ...ana });
// @ts-expect-error A misspelt field.
await waits.park({ envelope, timeoutMs: 1, ...ana, unles: [rejected] });
await waits.signal({ ...ana, by: "ana", waitId: "id" });
declare const conflict: KeyConflictError;
typeOf([conflict.code, conflict.id, conflict.status] as const).is<readonly ["ERR_KEY_CONFLICT", string, WaitStatus]>();
createWaits({ ...options, maxRequestBytes: 1_000_000 });

// Handlers.
const onTimeout = () => {};
const escalate: QueueHandler<Booking, { cents: number }, string> = (wait, { defer }) => {
  typeOf(wait.signals[0].data).is<{ cents: number } | undefined>();
  if (wait.attempt > 2) throw new FatalError("no", { cause: wait.error });
  if (wait.attempt > 1) throw new RetryAfterError("later", 1000);
  return wait.condition ? defer({ ...wait.condition, timeoutMs: 1 }) : defer({ on: [ana], need: "any", deadline: "" });
};
waits.work(escalate, {
  onTimeout,
  graceMs: 1,
  onVeto: (wait) => (wait.vetoed satisfies true) && wait.envelope.payload.slot,
});
waits.work(escalate, { onTimeout, onVeto: escalate });
// @ts-expect-error The wrong result.
waits.work(escalate, { onTimeout, onVeto: () => 5 });
// @ts-expect-error The wrong result.
waits.work(escalate, { onTimeout: () => 5 });
// @ts-expect-error `onTimeout` is required.
waits.work(escalate);
// @ts-expect-error `onTimeout` is required.
await waits.drain(escalate, { concurrency: 1 });
// @ts-expect-error The delay has no default.
void new RetryAfterError("later");
typeOf((await waits.drain(escalate, { onTimeout, onVeto: escalate, graceMs: 1 })).failed).is<number>();

// Steering.
typeOf(waits.name).is<string>();
await waits.cancel("id", { interrupt: true, by: "ana", reason: "fraud" });
await waits.retry("id", { by: "ana" });
// @ts-expect-error Only `cancel` interrupts.
await waits.retry("id", { interrupt: true });
await waits.reschedule("id", { deadline: new Date() }, { reason: "holiday" });
// @ts-expect-error No time.
await waits.reschedule("id", {});
typeOf((await waits.outcome("id", { timeoutMs: 1 }))?.result).is<string | undefined>();
// @ts-expect-error The timeout has no default.
await waits.outcome("id", {});
typeOf([await waits.pause(), await waits.unpause(), (await waits.health()).paused]).is<boolean[]>();
const { cursor, waits: found } = await waits.page({ status: "dead", idPrefix: "a", limit: 5 });
found satisfies Wait<Booking>[];
await waits.page({ status: "dead", cursor });
// @ts-expect-error Half an address.
await waits.page({ signal: "paid" });
for await (const wait of waits.list({ correlationId: "c", key: 42 })) typeOf(wait.result).is<string | undefined>();
for await (const wait of waits.list({ key: "k", brief: true })) typeOf(wait).is<BriefWait>();
const [brief] = (await waits.page({ correlationId: "c", brief: Math.random() < 0.5 })).waits;
void [brief.status, brief.envelope?.kind, brief.envelope?.actor.sessionId, brief.condition?.heard, brief.signals[0].by];
// @ts-expect-error A brief wait has no payload.
void brief.envelope?.payload;
// @ts-expect-error A brief wait has no data.
void brief.signals[0].data;
found satisfies BriefWait[];
const entry = (await waits.history("id"))![0];
typeOf(entry.event).is<HistoryEvent>();
typeOf(entry.error?.cause?.code).is<string | number | undefined>();
await waits.erase({ sessionId: "s" }, { by: "ana", onProgress: (erased) => typeOf(erased).is<number>() });
await waits.erase(ana);
await waits.erase({ status: "done", endedBefore: new Date() });
// @ts-expect-error No filter.
await waits.erase({});
// @ts-expect-error Only listings go by a correlation id alone.
await waits.erase({ correlationId: "c" });
// @ts-expect-error Two filters.
await waits.erase({ sessionId: "s", status: "done" });
// @ts-expect-error Only ended waits go by status.
await waits.erase({ status: "dead" });

// Signals that are declared once.
interface Signals {
  paid: { cents: number };
  refused: { why: string };
  canceled: undefined;
}
const declared = createWaits<Booking, unknown, string, Signals>(options);
const correlationId = "c";
await declared.signal({ signal: "paid", correlationId, data: { cents: 1 }, by: "bank" });
await declared.signal({ signal: "canceled", correlationId });
// @ts-expect-error No such signal.
await declared.signal({ signal: "payed", correlationId, data: { cents: 1 } });
// @ts-expect-error Another signal's data.
await declared.signal({ signal: "paid", correlationId, data: { why: "" } });
// @ts-expect-error This signal has data.
await declared.signal({ signal: "paid", correlationId });
await declared.park({
  envelope,
  timeoutMs: 1,
  signal: "paid",
  correlationId,
  unless: [{ signal: "canceled", correlationId }],
});
// @ts-expect-error No such signal.
await declared.park({ envelope, timeoutMs: 1, signal: "payed", correlationId });
// @ts-expect-error No such signal.
await declared.park({ envelope, timeoutMs: 1, on: [{ signal: "payed", correlationId }], need: 1 });

declared.work(
  (wait, { defer }) => {
    wait satisfies QueueRunningWait<Booking>;
    for (const heard of wait.signals)
      if (heard.signal === "refused") typeOf(heard.data).is<{ why: string } | undefined>();
    // A wait that timed out has its first address, and no data.
    if (wait.signal === "paid") typeOf(wait.data).is<{ cents: number } | undefined>();
    if (wait.cause === "timeout")
      return defer(wait.condition ? { ...wait.condition, timeoutMs: 1 } : { ...wait, timeoutMs: 1 });
    if (wait.signal === "paid") typeOf(wait.data).is<{ cents: number }>();
    // @ts-expect-error No such signal.
    return defer({ signal: "payed", correlationId, timeoutMs: 1 });
  },
  { onTimeout, onVeto: (wait) => (wait.signal === "refused" ? wait.data.why : "canceled") },
);
declared.work(() => "ok", shared);
const stored = await declared.get("id");
// An erased wait has its cause, and no data.
if (stored?.cause === "signal" && stored.signal === "paid") typeOf(stored.data).is<{ cents: number } | undefined>();

// An application that emits declarations must be able to name the types that it infers.
declare const anyQueue: import("@adjudicate/runtime/waits").WaitQueue;
export const inferredWait = await anyQueue.get("id");
