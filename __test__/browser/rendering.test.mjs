// Every page as a browser lays it out: accessible, as wide as a phone, and with stored text that stays text.
import { toNodeListener } from "@adjudicate/runtime/web";
import axe from "axe-core";
import { expect, test } from "vitest";
import { useChromium } from "../support/chromium.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { REJECTED } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { ADMIN, serve, site } from "../support/web.mjs";

const [client, open] = [useClient(), useChromium()];
const PHONE = { width: 360, height: 740 };

/** The URL of each kind of page, on a queue that has this text in every stored field. */
async function pagesWith(text) {
  const it = site(client);
  it.person.rights = { ...ADMIN, by: text };
  const fields = { kind: text, payload: { [text]: text }, actor: { sessionId: text } };
  const dead = await it.dead({ envelope: envelopeFor(fields), meta: text, data: text }, text);
  const on = [text, `${text}2`, `${text}3`].map((correlationId) => ({ signal: text, correlationId }));
  const id = await it.quorum({ on }, fields);
  await it.signal({ ...on[0], waitId: id, by: text, data: text });
  await it.waits.reschedule(id, { timeoutMs: 1e7 }, { by: text, reason: text });

  const steps = [{ people: [text, `${text}2`], need: 2 }, { groups: [text] }];
  const asked = await it.approval(
    { requestedBy: `${text}3`, steps, editable: { cents: "lower" } },
    {},
    { ...fields, nonce: "a", payload: { cents: 9 } },
  );
  await it.waits.approve(asked, { by: text, comment: text, edit: { cents: 5 } });

  const home = await serve(toNodeListener(it.handler));
  const describe = () => ({ title: text, rows: [[text, text]], labels: { cents: { label: text } } });
  const baseUrl = await serve(toNodeListener(it.linksWith({ describe }).handler));
  const link = (address) =>
    it.linksWith({ baseUrl }).url({
      id,
      by: text,
      choices: [
        { label: text, ...address },
        { label: "Reject", ...REJECTED },
      ],
    });
  const views = [
    { status: "dead" },
    { status: "done" },
    { find: text },
    { id, did: "cancel" },
    { id: dead, did: "retry", changed: 1 },
    { id, action: "signal", cycle: 1, address: 1 },
    { id, action: "reschedule" },
    { id, action: "erase-session" },
    { id: asked },
    { id: asked, action: "reassign" },
    { id: "none" },
  ].map((view) => `${home}/?${new URLSearchParams({ queue: it.name, ...view })}`);
  const question = it.linksWith({ baseUrl }).url({ id, by: `${text}2`, choices: [{ label: text, ...on[1] }] });
  const inbox = await serve(toNodeListener(it.linksWith({ describe, identify: () => `${text}2` }).handler));
  const approvals = [text, `${text}2`, "nobody"].map((by) => it.linksWith({ baseUrl }).url({ id: asked, by }));
  return [home, ...views, inbox, ...approvals, question, link(on[0]), baseUrl];
}

test.for([
  ["light", { width: 1200, height: 800 }],
  ["dark", PHONE],
])("in %s, no page has an accessibility finding, or breaks its own policy", async ([colorScheme, viewport]) => {
  const urls = await pagesWith("refund");
  const page = await open(urls[0], { javaScriptEnabled: true, colorScheme, viewport });
  for (const url of urls) {
    await page.goto(url);
    expect(await page.evaluate("getComputedStyle(document.body).margin")).toBe("0px");
    const { violations } = await page.evaluate(`${axe.source}; axe.run()`);
    expect(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      url,
    ).toEqual([]);
  }
});

test.for([
  ["markup", `"'></textarea></title></pre><img src=x onerror=alert(1)><script>alert(1)</script>&amp;`],
  ["control characters", "a\0b\x1b[31mc\rd\u0085e\u202ef\u2067"],
  ["right-to-left text", "החזר כספי 1200 استرداد"],
  ["very long text", "W".repeat(1000)],
])("%s in every stored field stays text, and fits a phone", async ([kind, text]) => {
  const urls = await pagesWith(text);
  const page = await open(urls[0], { javaScriptEnabled: true, viewport: PHONE });
  for (const url of urls) {
    await page.goto(url);
    const found = await page.evaluate(() => ({
      elements: document.querySelectorAll("img, script, [onerror]").length,
      controls: /[\u202a-\u202e\u2066-\u2069]|[^\P{Cc}\n\t]/u.test(document.documentElement.textContent),
      tooWide: [document.documentElement, ...document.querySelectorAll(".card")].filter(
        (it) => it.scrollWidth > it.clientWidth,
      ).length,
    }));
    expect(found, url).toEqual({ elements: 0, controls: false, tooWide: 0 });
  }
  await page.goto(urls.at(-3));
  const shown = kind === "control characters" ? String.raw`a\u0000b\u001b[31mc\u000dd\u0085e\u202ef\u2067` : text;
  expect(await page.textContent("h1 bdi")).toBe(shown);
});
