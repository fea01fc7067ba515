// Finding a client, reaching a server, and saying so when either fails.
import { once } from "node:events";
import { cpSync, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../scripts/redis-server.mjs";
import { applicationWith, cli, installedClients } from "../support/cli.mjs";
import { clients, forTest } from "../support/clients.mjs";
import { root } from "../support/programs.mjs";
import { queue } from "../support/queue.mjs";
import { freshRk } from "../support/redis.mjs";
import { useCluster, useServer } from "../support/servers.mjs";
import { session } from "../support/session.mjs";

const [nodes, guarded] = [useCluster(), useServer()];
const oneLine = (pattern) => ({ code: 1, out: "", err: expect.stringMatching(new RegExp(`^.*${pattern}.*\n$`)) });

describe.for(installedClients)("with %o", (packages) => {
  const run = (...args) => cli(args, { cwd: applicationWith(packages) });

  test("--cluster reaches every master", async () => {
    const [cluster, rk] = [await forTest(clients[2].cluster([nodes[0].url])), freshRk()];
    const { name, park } = queue(cluster);
    await park();
    for (const sessionId of "abcdefghijklmnopqrstuvwxyz") {
      await session(cluster, { rk }).park({ envelope: { intentHash: "h", actor: { sessionId } } });
    }
    const flags = ["--url", nodes[0].url, "--cluster", "--json"];
    expect((await run("list", "--name", name, ...flags)).json).toHaveLength(1);
    expect((await run("parked", "--prefix", rk(""), ...flags)).json).toHaveLength(26);
    const evictions = (await run("doctor", ...flags)).json.filter(({ check }) => check === "eviction");
    expect(evictions.map(({ server }) => `redis://${server}`).sort()).toEqual(nodes.map(({ url }) => url).sort());
  });

  test("a password is used, and never printed", async () => {
    await guarded.admin.sendCommand(["ACL", "SETUSER", "ops", "on", ">p@ss w0rd", "~*", "+@all"]);
    const urlWith = (password) => guarded.url.replace("//", `//ops:${encodeURIComponent(password)}@`);
    expect((await run("doctor", "--url", urlWith("p@ss w0rd"))).out).toMatch(/^risk +persistence/m);
    const wrong = await run("stats", "--url", urlWith("hunter2"));
    expect(wrong).toMatchObject(oneLine("WRONGPASS"));
    expect(wrong.err).not.toMatch("hunter2");
  });

  test("a closed port gives one line", async () => {
    const url = `redis://:hunter2@127.0.0.1:${await freePort()}`;
    expect(await run("stats", "--url", url)).toMatchObject(oneLine("Cannot reach 127.0.0.1:\\d+: .*ECONNREFUSED"));
    expect(await run("stats", "--url", url, "--cluster")).toMatchObject(oneLine("Cannot reach 127.0.0.1"));
  });
});

async function addressOf(serve) {
  const server = createServer((socket) => serve(socket.on("error", () => {}))).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `127.0.0.1:${server.address().port}`;
}

test("a server that accepts and never answers gives one line", async () => {
  const url = `redis://${await addressOf((socket) => socket.resume())}`;
  expect(await cli(["stats", "--url", url])).toMatchObject(oneLine("no answer in 3 seconds"));
});

test("a password that the server quotes is not printed", async () => {
  const refusal = "-ERR unknown command 'AUTH', with args beginning with: 'hunter2'\r\n";
  const address = await addressOf((socket) =>
    socket.on("data", (chunk) => socket.write(refusal.repeat(`${chunk}`.match(/^\*/gm).length))),
  );
  expect(await cli(["stats", "--url", `redis://:hunter2@${address}`])).toMatchObject(oneLine("with: '\\*{3}'"));
});

test("a cluster's node without --cluster gives the cure", async () => {
  const errors = await Promise.all(nodes.map(async ({ url }) => (await cli(["stats", "--url", url])).err));
  expect(errors.filter((error) => error.includes("add --cluster"))).toHaveLength(2);
});

test("with neither client installed it says so", async () => {
  const cwd = applicationWith({});
  const binaries = readdirSync(root).filter((name) => name.endsWith(".node"));
  for (const name of ["cli", "lib", "index.js", "package.json", ...binaries]) {
    cpSync(join(root, name), join(cwd, name), { recursive: true });
  }
  expect(await cli(["stats"], { cwd, bin: "cli/main.js" })).toMatchObject(oneLine("Neither redis nor ioredis"));
});
