// A process that parks or resumes when its parent says so.
import * as runtime from "@adjudicate/runtime";
import { createClient } from "redis";
import * as baseline from "../../bench/baseline.mjs";

const [url, prefix, kind] = process.argv.slice(2);
const redis = await createClient({ url }).connect();
const library = kind === "baseline" ? baseline : runtime;
const shared = { redis, rk: (raw) => prefix + raw, signal: "go", ttlSeconds: 900, atomic: kind === "atomic" };

process.on("message", async ([call, each]) => {
  process.send(await Promise.all(each.map((args) => library[call]({ ...shared, ...args }))));
});
process.on("disconnect", () => redis.destroy());
process.send("ready");
