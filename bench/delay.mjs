// A worker thread with a proxy that holds each chunk for a millisecond, each way.
import { parentPort, workerData } from "node:worker_threads";
import { startProxy } from "../scripts/proxy.mjs";

const asleep = new Int32Array(new SharedArrayBuffer(4));

/**
 * A timer would be up to a millisecond off. Blocking is exact, and right for one command at a time.
 * @type {import("../scripts/proxy.mjs").Relay}
 */
function delayed(_, forward) {
  Atomics.wait(asleep, 0, 0, 1);
  forward();
}

parentPort?.postMessage((await startProxy(workerData, () => ({ request: delayed, reply: delayed }))).url);
