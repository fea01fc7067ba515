// The hardware and versions that a run's figures belong to.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, cpus, loadavg, release, totalmem } from "node:os";
import { findRedisServer } from "../scripts/redis-server.mjs";

const require = createRequire(import.meta.url);

/** @param {string} command @param {string[]} args */
const outputOf = (command, ...args) => spawnSync(command, args, { encoding: "utf8" }).stdout?.trim() ?? "";

/** The addon and `node:crypto` use them and the baseline cannot, so they move every ratio. */
function hasShaInstructions() {
  if (process.platform === "linux") return /\b(sha_ni|sha2)\b/.test(readFileSync("/proc/cpuinfo", "utf8"));
  if (process.platform === "darwin") return /FEAT_SHA256: 1|leaf7_features:.* SHA\b/.test(outputOf("sysctl", "-a"));
  return undefined;
}

export function describeMachine() {
  const sha = hasShaInstructions();
  const hardware = [
    cpus()[0]?.model.trim(),
    `${availableParallelism()} cores`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
    `SHA instructions: ${sha === undefined ? "unknown" : sha ? "yes" : "no"}`,
    `load average ${loadavg()[0].toFixed(1)}`,
  ];
  const versions = [
    `${process.platform} ${release()} ${process.arch}`,
    `Node ${process.versions.node}`,
    outputOf("rustc", "--version").split(" (")[0],
    outputOf(findRedisServer(), "--version").replace(/ server v=(\S+).*/, " $1"),
    `node-redis ${require("redis/package.json").version}`,
  ];
  return [hardware, versions].map((facts) => facts.filter(Boolean).join(", ")).join("\n");
}
