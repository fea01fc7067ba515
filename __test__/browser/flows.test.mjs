// What people do in a browser, with scripts off, through to its effect in the queue.
import { toFastifyHook, toNodeListener } from "@adjudicate/runtime/web";
import express from "express";
import Fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { press, useChromium } from "../support/chromium.mjs";
import { ANA, BO, HOUR } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { choicesOf, serve, site } from "../support/web.mjs";

const [client, open] = [useClient(), useChromium()];

async function confirm(page, verb) {
  await page.getByLabel("Reason").fill("asked");
  return press(page, verb);
}

const waitUrl = async (it, id) => `${await serve(toNodeListener(it.handler))}/?queue=${it.name}&id=${id}`;

async function servedLink(it, id, by) {
  const baseUrl = `${await serve(toNodeListener(it.links.handler))}/shop/approve`;
  return it.linksWith({ baseUrl }).url({ id, by, choices: choicesOf(by) });
}

const PATH = "/admin/tools/waits";
const MOUNTS = {
  "node:http": (listener) =>
    serve((request, response) =>
      request.url.startsWith(PATH) ? listener(request, response) : response.writeHead(404).end(),
    ),
  Express: (listener) => serve(express().use(PATH, listener)),
  "Express with a body parser": (listener) =>
    serve(
      express()
        .use(express.urlencoded({ extended: true }))
        .use(PATH, listener),
    ),
  Fastify(_, handler) {
    const app = Fastify({ forceCloseConnections: true, routerOptions: { ignoreTrailingSlash: true } });
    app.all(PATH, { onRequest: toFastifyHook(handler) }, () => {});
    onTestFinished(() => app.close());
    return app.listen({ host: "127.0.0.1", port: 0 });
  },
  "a proxy that strips the path": (listener) =>
    serve((request, response) => {
      request.url = `/${new URL(request.url, "http://127.0.0.1").search}`;
      request.headers.host = "127.0.0.1:1";
      return listener(request, response);
    }),
};

test.for(Object.keys(MOUNTS).flatMap((name) => [PATH, `${PATH}/`].map((path) => [name, path])))(
  "under %s at %s, selected waits are cancelled",
  async ([name, path]) => {
    const it = site(client);
    const ids = [await it.parkNew(), await it.parkNew(), await it.parkNew()];
    const page = await open((await MOUNTS[name](toNodeListener(it.handler), it.handler)) + path);
    await press(page, it.name);
    for (const id of ids.slice(1)) await page.getByLabel(`Select ${id.slice(0, 8)}`).check();
    expect(await press(page, "Cancel selected")).toContain("Cancel 2 waits?");
    expect(await confirm(page, "Yes, cancel")).toContain("Cancelled 2 waits.");
    expect(new URL(page.url()).pathname).toBe(path);
    const cancelled = { event: "cancelled", by: "sam", reason: "asked" };
    expect(await Promise.all(ids.map(it.lastEvent))).toMatchObject([{ event: "parked" }, cancelled, cancelled]);
  },
);

test("a queue is paused and unpaused, and its dead waits are retried", async () => {
  const it = site(client);
  const ids = [await it.dead(), await it.dead(), await it.dead()];
  const page = await open(await serve(toNodeListener(it.handler)));
  for (const [verb, paused] of [
    ["Pause", true],
    ["Unpause", false],
  ]) {
    expect(await press(page, `${verb} ${it.name}`)).toContain(`${verb}d the queue.`);
    expect(await it.waits.health()).toMatchObject({ paused });
  }
  await press(page, "See what is dead");
  await page.getByRole("checkbox").first().check();
  await press(page, "Retry selected");
  expect(await confirm(page, "Retry")).toContain("Retried 1 wait.");
  await press(page, "Retry all that are dead");
  expect(await confirm(page, "Retry all")).toContain("Retried 2 waits.");
  for (const id of ids) expect(await it.lastEvent(id)).toMatchObject({ event: "retried", by: "sam", reason: "asked" });
});

test("a wait is found, signalled, given more time and erased, and then its session is", async () => {
  const it = site(client);
  const [id, other] = [await it.quorum(), await it.parkNew()];
  const page = await open(await waitUrl(it, other));
  await press(page, it.name);
  await page.getByRole("searchbox").fill("approved bo");
  await press(page, "Find");
  await press(page, "charge.capture");
  await press(page, "Send approved bo");
  expect(await confirm(page, "Send the signal")).toContain("Heard 1 of the 2 needed");
  expect(await it.lastEvent(id)).toMatchObject({ event: "heard", ...BO, by: "sam" });
  await press(page, "Move deadline");
  const day = new Date(Date.now() + 72 * HOUR).toISOString().slice(0, 10);
  for (const [label, value] of [
    ["Date", day],
    ["Time", "17:00"],
    ["Time zone", "America/Sao_Paulo"],
  ])
    await page.getByLabel(label, { exact: true }).fill(value);
  await confirm(page, "Move the deadline");
  expect((await it.lastEvent(id)).deadline).toBe(`${day}T20:00:00.000Z`);
  await press(page, "Erase");
  expect(await confirm(page, "Yes, erase")).toContain("This wait was erased");
  await page.goto(page.url().replace(id, other));
  await press(page, "Erase session");
  await confirm(page, "Yes, erase the session");
  for (const each of [id, other]) expect(await it.lastEvent(each)).toMatchObject({ event: "erased", by: "sam" });
});

test("of two people who confirm on one wait, the second is told of the first", async () => {
  const it = site(client);
  const url = await waitUrl(it, await it.quorum());
  const pages = [await open(url), await open(url)];
  for (const page of pages) await press(page, "Cancel");
  expect(await confirm(pages[0], "Yes, cancel")).toContain("Cancelled 1 wait.");
  it.person.rights = { by: "kim", canSteer: true };
  expect(await confirm(pages[1], "Yes, cancel")).toMatch(/Nothing changed.*Cancelled by sam/);
});

test("a double click on a link's button counts once, and a reload shows the same", async () => {
  const it = site(client);
  const id = await it.quorum();
  const page = await open(await servedLink(it, id, "ana"));
  await page.getByLabel("Comment").fill("fine");
  await page.getByRole("button", { name: "Approve" }).dblclick();
  await page.getByRole("heading", { name: "Your answer is recorded" }).waitFor();
  await page.reload();
  expect(await page.innerText("main")).toMatch(/is recorded.*needs 1 more/s);
  expect((await it.waits.get(id)).signals).toMatchObject([{ ...ANA, by: "ana", data: { comment: "fine" } }]);
});

test("a link that expires while its page is open records nothing", async () => {
  const it = site(client);
  const id = await it.quorum();
  const page = await open(await servedLink(it, id, "ana"));
  await it.waits.reschedule(id, { deadline: new Date(Date.now() - 1000) });
  expect(await press(page, "Approve")).toMatch(/has expired.*was not recorded/s);
  expect((await it.waits.get(id)).signals).toEqual([]);
});

test("a form on another origin is refused by both handlers", async () => {
  const it = site(client);
  const id = await it.quorum();
  const fields = Object.entries({ queue: it.name, action: "cancel", id, reason: "r", choice: 0 });
  const inputs = fields.map(([name, value]) => `<input name="${name}" value="${value}">`).join("");
  for (const target of [await waitUrl(it, id), await servedLink(it, id, "ana")]) {
    const form = `<form method="post" action="${target}">${inputs}<button>Go</button></form>`;
    const page = await open(await serve((_, response) => response.setHeader("content-type", "text/html").end(form)));
    expect(await press(page, "Go")).toContain("came from another site");
  }
  expect(await it.lastEvent(id)).toMatchObject({ event: "parked" });
});
