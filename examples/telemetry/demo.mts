// Parks in a checkout request and signals in a webhook, then prints the traces and metrics that the SDK collected.
// Run it with `npm run demo:telemetry`: on REDIS_URL if that is set, or on a Redis that it starts.
import { randomUUID } from "node:crypto";
import { createEnvelope } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { metrics, trace } from "@opentelemetry/api";
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { createClient } from "redis";
import { startRedis } from "../../scripts/redis-server.mjs";
import { observeQueue } from "./gauges.mts";
import { contextManager, instrument, traceMeta } from "./instrument.mts";

const [spans, readings] = [new InMemorySpanExporter(), new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE)];
const tracing = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] });
const metering = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter: readings })] });
tracing.register({ contextManager });
metrics.setGlobalMeterProvider(metering);
instrument();

const { url, stop } = process.env.REDIS_URL ? { url: process.env.REDIS_URL, stop() {} } : await startRedis();
const redis = await createClient({ url }).connect();
const waits = createWaits({ redis, name: `telemetry-${randomUUID()}` });
observeQueue(waits);

/** Stands in for the spans of an HTTP server or client. */
const inSpan = (name: string, work: () => Promise<unknown>) =>
  trace.getTracer("shop").startActiveSpan(name, (span) => work().finally(() => span.end()));

const address = { signal: "payment.confirmed", correlationId: "ch-1" };
const order = (orderId: number) =>
  createEnvelope({ kind: "order.ship", sessionId: "customer-1", key: orderId, payload: { orderId } });
const envelope = order(42);

await inSpan("POST /checkout", () => waits.park({ envelope, ...address, timeoutMs: 900_000, meta: traceMeta() }));
for (let delivery = 0; delivery < 2; delivery++) await inSpan("POST /webhook", () => waits.signal(address));
await waits.drain(
  async ({ attempt }) => {
    if (attempt === 1) throw new Error("the warehouse is busy");
    await inSpan("POST warehouse", async () => {});
  },
  { onTimeout: () => "expired", backoffMs: 0 },
);

// No worker takes this wait, whose deadline passed a minute ago, so the gauges show a backlog.
const deadline = new Date(Date.now() - 60_000);
await inSpan("POST /checkout", () => waits.park({ envelope: order(43), ...address, correlationId: "ch-2", deadline }));

function printSpans(parentId: string | undefined, indent: string): void {
  for (const span of spans.getFinishedSpans().filter((span) => span.parentSpanContext?.spanId === parentId)) {
    console.log(`${indent}${span.name} ${span.attributes["adjudicate.outcome"] ?? ""}`.trimEnd());
    printSpans(span.spanContext().spanId, `${indent}  `);
  }
}

await Promise.all([tracing.forceFlush(), metering.shutdown()]);
printSpans(undefined, "");
for (const { descriptor, dataPoints } of readings.getMetrics()[0].scopeMetrics[0].metrics) {
  for (const { attributes, value } of dataPoints) {
    console.log(`${descriptor.name}{${Object.values(attributes).join(", ")}} ${value}`);
  }
}
await redis.close();
await stop();
