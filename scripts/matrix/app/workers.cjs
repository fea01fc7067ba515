// Worker threads load the package, use it, and are terminated in mid-call.
const { once } = require("node:events");
const { Worker, parentPort } = require("node:worker_threads");
const runtime = require("@adjudicate/runtime");
const cycle = require("./cycle.cjs");

async function main() {
  while (parentPort) await Promise.all([cycle(runtime).then((word) => parentPort?.postMessage(word)), cycle(runtime)]);
  for (let round = 0; round < 4; round++) {
    const worker = new Worker(__filename);
    await once(worker, "message");
    await worker.terminate();
  }
  console.log(await cycle(runtime));
}

void main();
