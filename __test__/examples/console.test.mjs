import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../support/programs.mjs";

test("the console's demo has waits in every status, and its two links decide a refund", async () => {
  const demo = spawn(process.execPath, ["--import", "tsx", "examples/console/demo.mts"], { cwd: root, env: {} });
  onTestFinished(() => void demo.kill());
  let output = "";
  demo.stdout.on("data", (chunk) => (output += chunk));
  await expect.poll(() => output).toContain("Ctrl-C");
  const [home, ...links] = output.match(/http:\S+/g);
  const read = async (url, init) => (await fetch(url, init)).text();
  const counts = async () => (await read(`${home}?queue=payments`)).match(/(?<=<b>)\d+/g).map(Number);
  await expect.poll(counts).toEqual([4, 1, 1, 2, 4, 1]);
  const approve = { method: "POST", body: new URLSearchParams({ choice: "0" }) };
  expect(await read(links[0], approve)).toContain("needs 1 more answer");
  expect(await read(links[1], approve)).toContain("The request is decided");
  await expect.poll(() => read(`${home}?queue=refunds&status=done`)).toContain("refund.issue");
});
