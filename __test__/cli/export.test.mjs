import { join } from "node:path";
import { expect, test } from "vitest";
import { applicationWith, operatedQueue } from "../support/cli.mjs";
import { useClient } from "../support/redis.mjs";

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
