// Turns the package's tracing channels into OpenTelemetry spans and a counter.
import { AsyncLocalStorage } from "node:async_hooks";
import { tracingChannel } from "node:diagnostics_channel";
import { ROOT_CONTEXT, SpanStatusCode, context, metrics, propagation, trace } from "@opentelemetry/api";
import type { Context, ContextManager, Span } from "@opentelemetry/api";

const OPERATIONS = ["park", "resume", "waits:park", "waits:signal", "waits:handler"];
const IDS = ["queue", "id", "sessionId", "intentHash", "signal", "correlationId", "cause", "cycle", "attempt"];

interface Event {
  readonly [id: string]: unknown;
  readonly meta?: { trace?: unknown } | null;
  readonly result?: { outcome: string; id?: string };
}

const storage = new AsyncLocalStorage<Context>();

/** Give this to the SDK. A channel can enter its storage, so that a handler's own spans are children of its run. */
export const contextManager: ContextManager = {
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (active, work, self, ...args) => storage.run(active, () => work.apply(self, args)),
  bind: (active, target) =>
    typeof target === "function" ? storage.run(active, () => AsyncLocalStorage.bind(target as never)) : target,
  enable: () => contextManager,
  disable: () => contextManager,
};

/** A park's `meta`, which carries the current trace to the handler, in whatever process that runs. */
export function traceMeta(): { trace: object } {
  const carrier = {};
  propagation.inject(context.active(), carrier);
  return { trace: carrier };
}

export function instrument(): void {
  const tracer = trace.getTracer("@adjudicate/runtime");
  const calls = metrics.getMeter("@adjudicate/runtime").createCounter("adjudicate.calls");
  const spans = new WeakMap<object, Span>();

  for (const operation of OPERATIONS) {
    const channel = tracingChannel<Context, Event>(`adjudicate:${operation}`);
    channel.start.bindStore(storage, (event) => {
      const isHandler = operation === "waits:handler";
      const parent = isHandler ? propagation.extract(ROOT_CONTEXT, event.meta?.trace ?? {}) : context.active();
      const attributes = Object.fromEntries(IDS.map((name) => [`adjudicate.${name}`, event[name] as string]));
      const span = tracer.startSpan(operation, { attributes }, parent);
      spans.set(event, span);
      return trace.setSpan(parent, span);
    });
    channel.asyncEnd.subscribe((message) => {
      const { result } = message as Event;
      const outcome = result?.outcome ?? "error";
      // Ids go on spans only: on a counter each would be a series of its own.
      calls.add(1, { operation, outcome });
      const span = spans.get(message as Event);
      span?.setAttributes({ "adjudicate.outcome": outcome, "adjudicate.id": result?.id });
      if (!result) span?.setStatus({ code: SpanStatusCode.ERROR });
      span?.end();
    });
  }
}
