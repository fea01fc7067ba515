// Chromium from PATH, or the program that CHROMIUM names.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";

/** Without these it calls home as it starts. */
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error("chromium is not on PATH. Install it, or name a Chromium or Chrome in CHROMIUM.");
  return found;
}

/** A browser for the enclosing suite. Gives a function that opens a page, with scripts off unless it is told otherwise. */
export function useChromium() {
  let browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath: findChromium(), args: QUIET })));
  afterAll(() => browser?.close());
  return async function open(url, options) {
    const page = await browser.newPage({ javaScriptEnabled: false, ...options });
    onTestFinished(() => page.close());
    await page.goto(url);
    return page;
  };
}

/** Follows a link or presses a button, and gives the text of the page that it leads to. */
export async function press(page, name) {
  const [link, button] = ["link", "button"].map((role) => page.getByRole(role, { name, exact: true }));
  await Promise.all([page.waitForEvent("load"), link.or(button).first().click()]);
  return page.innerText("main");
}
