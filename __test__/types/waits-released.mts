// Code as users of the first release wrote it, which must keep compiling. It is checked, and never run.
import { createWaits } from "@adjudicate/runtime/waits";
import type {
  DeferArgs,
  Deferral,
  DrainOptions,
  ParkArgs,
  RunningWait,
  SignalArgs,
  Wait,
  WaitContext,
  WaitEnvelope,
  WaitHandler,
  Waits,
  WaitsOptions,
  WorkOptions,
} from "@adjudicate/runtime/waits";

type Booking = { slot: string };
type Payment = { cents: number };
declare const options: WaitsOptions;
declare const envelope: WaitEnvelope<Booking>;
declare const deferral: Deferral;
declare const ids: string[];
const address = { signal: "paid", correlationId: "c" };
const waits = createWaits<Booking, Payment, string>(options);

// A queue is a `Waits`, whose type arguments may be wider, or be inferred from either side.
waits satisfies Waits<Booking, Payment, string>;
waits satisfies Waits<Booking>;
waits satisfies Waits;
export const inferred: Waits<Booking, Payment, string> = createWaits(options);
export const partlyInferred: Waits<Booking> = createWaits(options);
inferred satisfies Waits;
declare function partsOf<P, D, R>(queue: Waits<P, D, R>): [P, D, R];
const parts = partsOf(waits);
parts satisfies [Booking, Payment, string];

export function wrap<P, D, R>(park: ParkArgs<P>, signal: SignalArgs<D>, handle: WaitHandler<P, D, R>): Waits<P, D, R> {
  const queue = createWaits<P, D, R>(options);
  void queue.park(park);
  void queue.signal(signal);
  queue.work(handle);
  queue.get("id") satisfies Promise<Wait<P, D, R> | null>;
  return queue;
}

// A handler is tested with a wait and a context that are built by hand.
const running: RunningWait<Booking, Payment> = {
  ...address,
  id: "id",
  status: "running",
  envelope,
  parkedAt: "",
  deadline: "",
  cycle: 1,
  attempt: 1,
  cause: "signal",
};
const context: WaitContext = {
  abortSignal: new AbortController().signal,
  defer: ({ signal, timeoutMs }: DeferArgs) => (signal.length < timeoutMs ? deferral : deferral),
};
const handler: WaitHandler<Booking, Payment, string> = (wait, { defer }) => defer({ ...wait, timeoutMs: 1 });
await handler(running, context);
waits.work(handler);
waits.work((wait: RunningWait<Booking>, { defer }: WaitContext) => defer({ ...wait, timeoutMs: 1 }));
waits.work((wait, given) => handler(wait, given));
waits.work((wait, { defer }) => defer({ ...wait, timeoutMs: 1 }));

export const fake: Waits<Booking, Payment, string> = {
  park: async (args) => ({
    parked: true,
    id: args.signal + args.timeoutMs.toFixed(),
    status: "waiting",
    duplicate: false,
  }),
  signal: async () => ({ released: 0, duplicate: false }),
  work: (handle, given?: WorkOptions) => ({
    close: async () => void (given?.pollMs && (await handle(running, context))),
  }),
  drain: async () => ({ handled: 0 }),
  get: async () => running,
  list: async function* () {
    yield running;
  },
  cancel: async () => true,
  retry: async () => true,
  stats: async () => ({ waiting: 0, ready: 0, running: 0, done: 0, dead: 0, cancelled: 0 }),
};

(await Promise.all(ids.map(waits.cancel))) satisfies boolean[];
(await Promise.all(ids.map(waits.retry))) satisfies boolean[];

interface OrderPark extends ParkArgs<Booking> {
  readonly deadline: number;
}
interface Escalation extends DeferArgs {
  readonly level: number;
}
interface SharedOptions extends WorkOptions {
  readonly label?: string;
}
declare const order: OrderPark;
declare const escalation: Escalation;
declare const shared: SharedOptions;
declare const drainOptions: DrainOptions;
await waits.park(order);
waits.work((_wait, { defer }) => defer(escalation), shared);
await waits.drain(handler, drainOptions);
await inferred.drain(handler, drainOptions);
