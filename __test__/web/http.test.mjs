// What both handlers ask of a request and put in a response, and how they fit Node's servers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { createConsole, toFastifyHook, toNodeListener } from "@adjudicate/runtime/web";
import express from "express";
import fastify from "fastify";
import { createClient } from "redis";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startRedis } from "../../scripts/redis-server.mjs";
import { BIN } from "../support/cli.mjs";
import { node } from "../support/programs.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";
import { ADMIN, serve, site, visit } from "../support/web.mjs";

const client = useClient();

describe.for([
  ["the console", (it, id) => (headers, more) => it.post({ action: "cancel", id, reason: "r", ...more }, headers)],
  ["a link", (it, id) => (headers, more) => it.open(it.linkFor(id, "ana"), { choice: "0", ...more }, headers)],
])("%s", ([, poster]) => {
  test.for([
    [{ "sec-fetch-site": "cross-site" }, 403],
    [{ "sec-fetch-site": "same-site", origin: "http://127.0.0.1" }, 403],
    [{ origin: "http://127.0.0.1:81" }, 403],
    [{ origin: "null" }, 403],
    [{ "content-type": "text/plain" }, 415],
    [{}, 413, { padding: "x".repeat(70_000) }],
    [{ origin: "http://127.0.0.1" }, 200],
    [{ "sec-fetch-site": "same-origin", origin: "https://shop.example" }, 200],
    [{ origin: "http://shop.example", "x-forwarded-host": "shop.example" }, 200],
    [{ origin: "http://shop.example", "x-forwarded-host": "Shop.example:80" }, 200],
    [{ origin: "http://shop.example", "x-forwarded-host": "shop.example:443" }, 403],
  ])("answers a POST with %j by %i, and strict headers", async ([headers, status, more]) => {
    const it = site(client);
    const id = await it.quorum();
    const page = await poster(it, id)(headers, more);
    expect([page.status, (await it.waits.history(id)).length]).toEqual([status, status === 200 ? 2 : 1]);
    expect(Object.fromEntries(page.headers)).toMatchObject({
      "content-security-policy": expect.stringMatching(
        /^default-src 'none'; style-src 'sha256-.*frame-ancestors 'none'$/,
      ),
      "cache-control": "no-store",
      "referrer-policy": "same-origin",
    });
  });
});

test("other methods are refused", async () => {
  const response = await site(client).handler(new Request("http://127.0.0.1/", { method: "PUT" }));
  expect([response.status, response.headers.get("allow")]).toEqual([405, "GET, HEAD, POST"]);
});

test("when Redis is down every page says so, and a queue on another server stays on show", async () => {
  const server = await startRedis();
  const lost = await createClient({ url: server.url })
    .on("error", () => {})
    .connect();
  onTestFinished(() => lost.destroy());
  const it = site(lost);
  const id = await it.quorum();
  await server.stop();
  const both = createConsole({ queues: [it.waits, site(client).waits], authorize: () => ADMIN });
  const [mixed, ...pages] = await Promise.all([
    visit(both, "http://127.0.0.1/"),
    it.overview(),
    it.get(),
    it.get({ id }),
    it.post({ action: "pause" }),
    it.open(it.linkFor(id, "ana"), { choice: "0" }),
  ]);
  for (const page of pages) expect(page).toMatchObject({ status: 503, text: expect.stringContaining("Redis is down") });
  expect(mixed.text).toMatch(/Redis is down.*Nothing is overdue/);
});

describe("toNodeListener", () => {
  test("carries the URL, the body and each cookie", async () => {
    const headers = ["a=1", "b=2"].map((cookie) => ["set-cookie", cookie]);
    const origin = await serve(
      toNodeListener(
        async (request) => new Response(`${request.url} ${await request.text()}`, { status: 201, headers }),
      ),
    );
    const response = await fetch(`${origin}//a?b`, { method: "POST", body: "é" });
    expect([response.status, await response.text(), response.headers.getSetCookie()]).toEqual([
      201,
      `${origin}//a?b é`,
      ["a=1", "b=2"],
    ]);
  });

  test("delivers the refusal of a large body", async () => {
    const origin = await serve(toNodeListener(site(client).handler));
    const body = new URLSearchParams({ a: "x".repeat(3_000_000) });
    expect([(await fetch(origin, { method: "POST", body })).status, (await fetch(origin)).status]).toEqual([413, 200]);
  });

  test("gives an error to Express, and otherwise answers 500 and warns", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const listener = toNodeListener(() => Promise.reject(new Error("no session store")));
    const plain = await fetch(await serve(listener));
    expect([plain.status, (await plain.text()).includes("session")]).toEqual([500, false]);
    expect(warn.mock.calls).toMatchObject([
      [expect.any(String), { detail: expect.stringContaining("no session store") }],
    ]);
    const app = express().use(listener, (error, _request, response, _next) => response.send(error.message));
    expect(await (await fetch(await serve(app))).text()).toBe("no session store");
  });
});

test("the other entries load nothing of it", async () => {
  const source = `require("@adjudicate/runtime"); require("@adjudicate/runtime/waits");
    console.log(Object.keys(require.cache).filter((path) => /lib.web./.test(path)).length)`;
  expect(await node(["-e", source], { env: { FORCE_COLOR: "0" } })).toBe("0\n");
});

test("on Fastify, the headers of other hooks are sent", async () => {
  const app = fastify().addHook(
    "onRequest",
    async (_, reply) => void reply.header("strict-transport-security", "max-age=1"),
  );
  app.addHook("onSend", async (_, reply) => void reply.header("set-cookie", "a=1"));
  app.all("/", { onRequest: toFastifyHook(site(client).handler) }, () => {});
  await app.ready();
  const response = await fetch(await serve(app.routing));
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "strict-transport-security": "max-age=1",
    "set-cookie": "a=1",
    "x-frame-options": "DENY",
  });
  expect(await response.text()).toContain("Nothing is overdue");
});

test("the command's console sends whoever lacks its token to the printed URL", async () => {
  const args = [BIN, "console", "--url", redisUrl(), "--name", site(client).name];
  const child = spawn(process.execPath, args, { env: {}, stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => void child.kill());
  const [url] = await once(createInterface(child.stdout), "line");
  for (const _ of ["first", "again"]) {
    const response = await fetch(new URL("/", url));
    expect([response.status, await response.text()]).toEqual([
      403,
      expect.stringContaining("URL that the command printed"),
    ]);
  }
});
