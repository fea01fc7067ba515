// Parks in a checkout request and signals in a webhook, then prints the traces and counters that the SDK collected.
// Run it with `npm run demo:telemetry`: on REDIS_URL if that is set, or on a Redis that it starts.
import { randomUUID } from "node:crypto";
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
import { buildEnvelope } from "../clinic/kernel-stand-in.ts";
import { contextManager, instrument, traceMeta } from "./instrument.mts";

const [spans, counters] = [new InMemorySpanExporter(), new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE)];
const tracing = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] });
const metering = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter: counters })] });
tracing.register({ contextManager });
metrics.setGlobalMeterProvider(metering);
instrument();

const { url, stop } = process.env.REDIS_URL ? { url: process.env.REDIS_URL, stop() {} } : await startRedis();
const redis = await createClient({ url }).connect();
const waits = createWaits({ redis, name: `telemetry-${randomUUID()}` });

/** Stands in for the spans of an HTTP server or client. */
const inSpan = (name: string, work: () => Promise<unknown>) =>
  trace.getTracer("shop").startActiveSpan(name, (span) => work().finally(() => span.end()));

const address = { signal: "payment.confirmed", correlationId: "ch-1" };
const actor = { principal: "llm", sessionId: "customer-1" } as const;
const envelope = buildEnvelope({ kind: "order.ship", payload: { orderId: 42 }, actor, taint: "UNTRUSTED" });

await inSpan("POST /checkout", () => waits.park({ envelope, ...address, timeoutMs: 900_000, meta: traceMeta() }));
for (let delivery = 0; delivery < 2; delivery++) await inSpan("POST /webhook", () => waits.signal(address));
await waits.drain(
  async ({ attempt }) => {
    if (attempt === 1) throw new Error("the warehouse is busy");
    await inSpan("POST warehouse", async () => {});
  },
  { backoffMs: 0 },
);

function printSpans(parentId: string | undefined, indent: string): void {
  for (const span of spans.getFinishedSpans().filter((span) => span.parentSpanContext?.spanId === parentId)) {
    console.log(`${indent}${span.name} ${span.attributes["adjudicate.outcome"] ?? ""}`.trimEnd());
    printSpans(span.spanContext().spanId, `${indent}  `);
  }
}

await Promise.all([tracing.forceFlush(), metering.shutdown()]);
printSpans(undefined, "");
for (const { attributes, value } of counters.getMetrics()[0].scopeMetrics[0].metrics[0].dataPoints) {
  console.log(`adjudicate.calls{${attributes.operation}, ${attributes.outcome}} ${value}`);
}
await redis.close();
await stop();
