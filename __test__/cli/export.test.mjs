import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN, applicationWith, operatedQueue } from "../support/cli.mjs";
import { queue } from "../support/queue.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";

const client = useClient();

test("export writes what has ended since its last run, and keeps its cursor if it cannot read a wait", async () => {
  const key = "k".repeat(32);
  const q = operatedQueue(client, { encryptionKeys: [key] });
  const args = ["export", "--json", "--cursor-file", join(applicationWith({}), "cursor")];
  const exported = async () => (await q.run(args, { env: { ADJUDICATE_ENCRYPTION_KEYS: key } })).json;
  for (const data of ["first", "second"]) {
    const id = await q.ready({ data });
    await q.drain();
    expect(await q.run(args)).toMatchObject({ code: 1, out: "", err: expect.stringContaining("ENCRYPTION_KEYS") });
    expect(await exported()).toMatchObject([{ id, data, status: "done" }]);
  }
  expect(await exported()).toEqual([]);
});

test("a file that fills up is left with no half line, and the next run writes that line", async () => {
  const [q, cwd, data] = [queue(client), applicationWith({}), "\u202e".repeat(2000)];
  const id = await q.ready({ data });
  await q.drain();
  const command = [process.execPath, BIN, "export", "--url", redisUrl(), "--name", q.name, "--cursor-file", "cursor"];
  const run = (before) => spawnSync("sh", ["-c", `${before} "$@" >> lines`, "sh", ...command], { cwd }).status;
  expect([run("ulimit -f 2;"), run("")]).toEqual([1, 0]);
  const text = readFileSync(join(cwd, "lines"), "utf8");
  expect(JSON.parse(text)).toMatchObject({ id, data });
  expect(text).not.toContain("\u202e");
});
