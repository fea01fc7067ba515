// Only the worker can keep this process alive: its client's socket is unreferenced.
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";

const redis = await createClient({ url: process.argv[2] }).connect();
redis.unref();
const events = [];
process.on("warning", ({ name, message }) => events.push(`${name}: ${message}`));
process.on("exit", () => console.log(JSON.stringify(events)));

const down = () => Promise.reject(new Error("down"));
const workers = [redis, { eval: down, evalSha: down }].map((client) =>
  createWaits({ redis: client, name: "lifetime" }).work(() => {}, { onTimeout() {}, pollMs: 3_600_000, leaseMs: 40 }),
);
setTimeout(() => Promise.all(workers.map((worker) => worker.close())).then(() => events.push("closed")), 300).unref();
