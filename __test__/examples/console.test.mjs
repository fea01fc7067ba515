import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../support/programs.mjs";

test("the console's demo has waits in every status, and two inboxes decide a refund", async () => {
  const demo = spawn(process.execPath, ["--import", "tsx", "examples/console/demo.mts"], { cwd: root, env: {} });
  onTestFinished(() => void demo.kill());
  let output = "";
  demo.stdout.on("data", (chunk) => (output += chunk));
  await expect.poll(() => output).toContain("Ctrl-C");
  const [home] = output.match(/http:\S+/g);
  const read = async (url, init) => (await fetch(url, init)).text();
  const counts = async () => (await read(`${home}?queue=payments`)).match(/(?<=<b>)\d+/g).map(Number);
  await expect.poll(counts).toEqual([4, 1, 1, 2, 4, 1]);
  const headers = { cookie: "demo_person=fay" };
  const [, link] = /href="(\?link=[^"]*)"/.exec(await read(`${home}approve`, { headers }));
  const body = new URLSearchParams({ answer: "approve", revision: "2" });
  expect(await read(`${home}approve${link}`, { method: "POST", headers, body })).toContain("You approved");
  await expect.poll(() => read(`${home}?queue=refunds&status=done`)).toContain("refund.issue");
});
