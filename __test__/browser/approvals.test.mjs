// Approvers in a browser, on two server processes.
import { fork } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { press, useChromium } from "../support/chromium.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";
import { SECRET, choicesOf, serve, site, visit } from "../support/web.mjs";

const [client, open] = [useClient(), useChromium()];

/** Its login is on another origin, and signs in whoever `as.user` names. */
async function twoServers({ name }, as = {}) {
  const login = await serve(({ url }, response) => {
    const location = new URL(url, "http://127.0.0.1").searchParams.get("back") ?? "/";
    response.writeHead(302, { "set-cookie": `user=${as.user}`, location }).end();
  });
  const start = async () => {
    const settings = JSON.stringify({ url: redisUrl(), name, secret: SECRET, login });
    const child = fork(new URL("../programs/links-server.mjs", import.meta.url), [settings], { execArgv: [] });
    onTestFinished(() => void child.kill());
    return `http://127.0.0.1:${(await once(child, "message"))[0]}/`;
  };
  return Promise.all([start(), start()]);
}

test("three people approve from their inboxes, by keyboard, with an edit and a lost login", async () => {
  const [it, as] = [site(client), { user: "ana" }];
  const [id, [one, two]] = [await it.approval(), await twoServers(it, as)];
  const ana = await open(one);
  as.user = "bo";
  const bo = await open(two);
  for (const page of [ana, bo]) await press(page, "Refund?");

  await ana.getByLabel("Euros").fill("9.50");
  for (const key of ["Enter", "Tab", "Tab", "Tab"]) await ana.keyboard.press(key);
  expect((await it.waits.history(id)).length).toBe(1);
  await Promise.all([ana.waitForEvent("load"), ana.keyboard.press("Enter")]);
  expect(await ana.innerText("main")).toMatch(/You approved.*Nothing is waiting/s);

  expect(await press(bo, "Approve")).toMatch(/has changed.*from 12.00 to 9.50/s);
  await bo.context().clearCookies();
  expect(await press(bo, "Approve")).toMatch(/Refund\?.*You answer as bo/s);
  await press(bo, "Approve");
  as.user = "fay";
  await press(await open(one + new URL(it.linksWith({ identify() {} }).url({ id })).search), "Approve");
  expect(await it.drain()).toMatchObject([{ envelope: { payload: { amount: 950 } } }]);
});

test("Approve and Reject from one link, posted to two processes at once, are one answer", async () => {
  const it = site(client);
  const servers = await twoServers(it);
  for (let round = 0; round < 30; round++) {
    const id = await it.quorum();
    const { search } = new URL(it.links.url({ id, by: "ana", choices: choicesOf("ana") }));
    const pages = await Promise.all(
      servers.map((origin, choice) => visit(fetch, origin + search, { choice }, { cookie: "user=ana" })),
    );
    const { signals, vetoed } = await it.waits.get(id);
    expect(signals).toHaveLength(1);
    for (const { text } of pages) expect(text).toContain(`You answered “${vetoed ? "Reject" : "Approve"}”`);
  }
});
