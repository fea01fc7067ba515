// Turns a queue's `stats()` and `health()` into OpenTelemetry gauges.
import type { WaitQueue } from "@adjudicate/runtime/waits";
import { metrics } from "@opentelemetry/api";

/**
 * Reads the queue at each collection, which needs no scan. The figures are the whole queue's, so call this in one
 * process, and not in a worker: the gauges matter most when the workers are gone.
 */
export function observeQueue(waits: Pick<WaitQueue, "name" | "stats" | "health">): void {
  const meter = metrics.getMeter("@adjudicate/runtime");
  const count = meter.createObservableGauge("adjudicate.waits", { unit: "{wait}" });
  const overdue = meter.createObservableGauge("adjudicate.overdue", { unit: "{wait}" });
  const oldestDue = meter.createObservableGauge("adjudicate.oldest_due", { unit: "s" });
  const longestRunning = meter.createObservableGauge("adjudicate.longest_running", { unit: "s" });
  const paused = meter.createObservableGauge("adjudicate.paused");

  meter.addBatchObservableCallback(
    async (result) => {
      const [stats, health] = await Promise.all([waits.stats(), waits.health()]);
      const queue = waits.name;
      for (const [status, value] of Object.entries(stats)) result.observe(count, value, { queue, status });
      result.observe(overdue, health.overdue, { queue });
      result.observe(oldestDue, health.oldestDueMs / 1000, { queue });
      result.observe(longestRunning, health.longestRunningMs / 1000, { queue });
      result.observe(paused, Number(health.paused), { queue });
    },
    [count, overdue, oldestDue, longestRunning, paused],
  );
}
