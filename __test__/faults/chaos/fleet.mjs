// A Redis, the processes that use it, and what is done to them.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { createClient } from "redis";
import { expect, onTestFinished } from "vitest";
import { startRedis } from "../../../scripts/redis-server.mjs";
import { seeded } from "../../support/random.mjs";
import { readLog } from "./log.mjs";

export async function startFleet() {
  const server = await startRedis({ args: ["--appendonly", "yes", "--appendfsync", "always"] });
  const admin = createClient({ url: server.url, socket: { reconnectStrategy: () => 50 } }).on("error", () => {});
  await admin.connect();
  const [folder, children] = [mkdtempSync(join(tmpdir(), "adjudicate-chaos-")), new Set()];
  const crashes = [];

  async function killAll() {
    await Promise.all([...children].map((child) => (child.kill("SIGKILL"), once(child, "exit"))));
  }
  onTestFinished(async () => {
    await killAll();
    admin.destroy();
    await server.stop();
    rmSync(folder, { recursive: true });
  });

  function spawn(program, index, settings) {
    const given = { ...settings, index, url: server.url, folder };
    const child = fork(new URL(`${program}.mjs`, import.meta.url), [JSON.stringify(given)], { execArgv: [] });
    children.add(child.once("exit", (code) => (children.delete(child), code && crashes.push(program))));
    return child;
  }

  /** The admin's own connection may be down, or the server loading. */
  const command = (...args) => admin.sendCommand(args).catch(() => {});

  /** Each is given the victims, and the index of one. */
  const faults = {
    async freeze(victims, at) {
      victims[at].kill("SIGSTOP");
      await setTimeout(1500);
      victims[at].kill("SIGCONT");
    },
    async kill(victims, at, replace) {
      const victim = victims[at];
      victims[at] = replace(at);
      victim.kill("SIGKILL");
    },
    cut: () => command("CLIENT", "KILL", "TYPE", "normal"),
    flush: () => command("SCRIPT", "FLUSH"),
    restart: () => server.restart(),
  };

  return {
    admin,
    spawn,
    command,
    faults,
    /** Plays rounds of faults, in seeded order, until there has been enough load. Gives how many of each. */
    async disturb(isEnough, victims, replace, played = faults) {
      const names = Object.keys(played);
      const [random, counts] = [seeded(1), Object.fromEntries(names.map((name) => [name, 0]))];
      do {
        for (const round = [...names]; round.length > 0;) {
          await setTimeout(200 + random.below(600));
          const [name] = round.splice(random.below(round.length), 1);
          await played[name](victims, random.below(victims.length), replace);
          counts[name]++;
          expect(crashes).toEqual([]);
        }
      } while (!isEnough());
      return counts;
    },
    /** Ends every process, and gives the parts of their log. */
    async collect() {
      await killAll();
      return readLog(folder);
    },
  };
}
