// The `console` command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { freePort, startRedis } from "../../scripts/redis-server.mjs";
import { BIN, applicationWith, cli, installedClients } from "../support/cli.mjs";
import { queue } from "../support/queue.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";

const client = useClient();

async function start(args, cwd) {
  const child = spawn(process.execPath, [BIN, "console", ...args], {
    cwd,
    env: {},
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill());
  const [url] = await once(createInterface(child.stdout), "line");
  return { child, url };
}

test("it serves each named queue with every right, only under its token, until it is stopped", async () => {
  const [one, two, port] = [queue(client), queue(client), await freePort()];
  const { id } = await one.park();
  const { child, url } = await start([
    "--url",
    redisUrl(),
    "--name",
    one.name,
    "--name",
    two.name,
    "--port",
    `${port}`,
    "--by",
    "sam",
  ]);
  expect(url).toMatch(new RegExp(`^http://127.0.0.1:${port}/[\\da-f]{48}/$`));
  expect(await (await fetch(url)).text()).toMatch(new RegExp(`${one.name}.*${two.name}`, "s"));
  const erase = {
    method: "POST",
    body: new URLSearchParams({ queue: one.name, action: "erase", id, reason: "asked" }),
  };
  for (const wrong of [new URL("/", url), url.slice(0, -2)]) expect((await fetch(wrong, erase)).status).toBe(403);
  expect(await (await fetch(url, erase)).text()).toContain("Erased 1 wait.");
  expect((await one.waits.history(id)).at(-1)).toMatchObject({ event: "erased", by: "sam" });
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test.for(installedClients)("with %j it outlives a restart of Redis", async (packages) => {
  const server = await startRedis();
  onTestFinished(server.stop);
  const { url } = await start(["--url", server.url], applicationWith(packages));
  await server.restart();
  await expect.poll(async () => (await fetch(url)).status).toBe(200);
});

test("a bad port is misuse", async () => {
  expect(await cli(["console", "--port", "70000"])).toMatchObject({
    code: 2,
    err: expect.stringContaining("--port must be"),
  });
});
