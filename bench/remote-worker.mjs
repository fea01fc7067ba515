// A worker in a process of its own, which tells its parent when each handler started.
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { ourWorker, theirWorker } from "./queues.mjs";

const [kind, name, port] = process.argv.slice(2);

/** @type {[string, number][]} */
const arrivals = [];
/** @type {import("./queues.mjs").Arrive} */
function arrive(life, at) {
  if (arrivals.push([life, at]) === 1) setImmediate(() => process.send?.(arrivals.splice(0)));
}

if (kind === "ours") {
  const connect = () => createClient({ url: `redis://127.0.0.1:${port}` }).connect();
  ourWorker(createWaits({ redis: await connect(), subscriber: await connect(), name }), arrive);
} else {
  await theirWorker(name, Number(port), arrive).waitUntilReady();
}
process.on("disconnect", () => process.exit());
process.send?.([]);
