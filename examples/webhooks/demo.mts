// Plays patients and a payment provider against the clinic's service and its workers.
// Run it with `npm run demo:webhooks`: on REDIS_URL if that is set, or on a Redis that it starts.
import { fork } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import type { Wait } from "@adjudicate/runtime/waits";
import { startRedis } from "../../scripts/redis-server.mjs";
import { openClinic } from "./clinic.mts";
import { createService } from "./service.mts";

const { url, stop } = process.env.REDIS_URL ? { url: process.env.REDIS_URL, stop() {} } : await startRedis();
// Each run has its own queue, so runs on one Redis never meet.
const name = `clinic-${randomUUID()}`;
const clinic = await openClinic(url, name);
const service = createService(clinic).listen(0, "127.0.0.1");
await once(service, "listening");

async function call<Reply>(path: string, body?: object): Promise<Reply> {
  const { port } = service.address() as AddressInfo;
  const response = await fetch(
    `http://127.0.0.1:${port}${path}`,
    body && { method: "POST", body: JSON.stringify(body) },
  );
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Reply;
}

async function book(patient: string, slotId: string, chargeId: string, holdMs?: number): Promise<string> {
  const { id, status } = await call<Wait>("/bookings", { patient, slotId, chargeId, holdMs });
  console.log(`   ${patient} asks for ${slotId}: ${status}`);
  return id;
}

async function pay(chargeId: string, amount: number): Promise<void> {
  console.log(`   webhook for ${chargeId}:`, await call("/payments", { chargeId, amount }));
}

async function awaitOutcome(id: string): Promise<void> {
  let wait: Wait;
  while ((wait = await call<Wait>(`/bookings/${id}`)).status !== "done") await setTimeout(20);
  console.log(`   ${wait.result} (${wait.cause}, attempt ${wait.attempt})`);
}

async function startWorker(emailMs = 0): Promise<ChildProcess> {
  const child = fork(new URL("worker.mts", import.meta.url), [url, name, `${emailMs}`]);
  await once(child, "message");
  return child;
}

const stopWorker = (child: ChildProcess) => (child.disconnect(), once(child, "exit"));

let worker = await startWorker();

console.log("1. One patient has two bookings waiting");
const [first, second] = [await book("patient-1", "slot-1", "ch-1"), await book("patient-1", "slot-2", "ch-2")];
await pay("ch-2", 20);
await awaitOutcome(second);

console.log("2. A webhook arrives twice");
await pay("ch-1", 10);
await pay("ch-1", 10);
await awaitOutcome(first);

console.log("3. A webhook beats its park");
await pay("ch-3", 30);
await awaitOutcome(await book("patient-2", "slot-3", "ch-3"));

console.log("4. A webhook never comes");
await awaitOutcome(await book("patient-3", "slot-4", "ch-4", 300));

console.log("5. A worker is killed in mid-handler");
await stopWorker(worker);
worker = await startWorker(60_000);
const last = await book("patient-4", "slot-4", "ch-5");
await Promise.all([once(worker, "message"), pay("ch-5", 50)]);
worker.kill("SIGKILL");
worker = await startWorker();
await awaitOutcome(last);

console.log(`Booked once each: ${(await clinic.booked()).join(", ")}`);
await stopWorker(worker);
service.close();
await clinic.redis.close();
await stop();
