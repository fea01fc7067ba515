// A handler that tests `cause` itself needs only the changelog's steps: `onTimeout`, and the types' names.
// It is checked, and never run.
import { createWaits } from "@adjudicate/runtime/waits";
import type {
  DrainOptions,
  QueueContext,
  QueueHandler,
  QueueRunningWait,
  WaitQueue,
  WaitsOptions,
  WorkOptions,
} from "@adjudicate/runtime/waits";

type Booking = { slot: string };
type Payment = { cents: number };
declare const options: WaitsOptions;
const waits = createWaits<Booking, Payment, string>(options);

const handler: QueueHandler<Booking, Payment, string> = (wait, { defer }) => {
  if (wait.cause === "timeout") return `released ${wait.envelope.payload.slot}`;
  return wait.data?.cents ? "confirmed" : defer({ ...wait, timeoutMs: 1 });
};
waits.work(handler, { onTimeout: handler });
await waits.drain(handler, { onTimeout: handler });

async function annotated(wait: QueueRunningWait<Booking>, { defer }: QueueContext) {
  return wait.cause === "timeout" ? "released" : defer({ ...wait, timeoutMs: 1 });
}
waits.work(annotated, { onTimeout: annotated });

const workOptions: WorkOptions = { concurrency: 4, onTimeout: handler };
const drainOptions: DrainOptions = { ...workOptions, abortSignal: AbortSignal.timeout(1) };
const shared: Omit<WorkOptions, "onTimeout"> = { concurrency: 4 };
waits.work(handler, workOptions);
waits.work(handler, { ...shared, onTimeout: handler });
await waits.drain(handler, drainOptions);

export function start<P, D, R>(queue: WaitQueue<P, D, R>, handle: QueueHandler<P, D, R>) {
  return queue.work(handle, { onTimeout: handle });
}
start(waits, handler);
waits satisfies WaitQueue<Booking>;
waits satisfies WaitQueue;
