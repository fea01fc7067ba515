import { expect, test } from "vitest";
import { clockedQueue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { asking } from "./scenes.mjs";

const client = useClient();
const sealed = (options) => clockedQueue(client, { ...options, sealKeys: ["k".repeat(32)] });
const POLICY = { people: ["ana", "bo"], need: 2, editable: { cents: "lower" } };

async function rewrite(q, ...changes) {
  const stored = await client.hGet(q.key("records"), `w:${q.id}`);
  const forged = changes.reduce((text, [from, to]) => text.replace(from, to), stored);
  expect(forged).not.toBe(stored);
  await client.hSet(q.key("records"), `w:${q.id}`, forged);
}

test.for([
  ["another approver", ['"by":"bo","at":1893456000000,"revision":2}', '"by":"cy","at":1893456000000,"revision":2}']],
  ["another edit", ['["cents","500"]', '["cents","800"]']],
  ["no edit", [',"edit":[["cents","500"]]', ""]],
])("a handler never sees an approval with %s", async ([, change]) => {
  const q = await asking(sealed, POLICY);
  await q.approve("ana", { edit: { cents: 500 } });
  await q.approve("bo", { revision: 2 });
  await rewrite(q, change);
  expect(await q.drain()).toEqual([]);
  expect(await q.get()).toMatchObject({ status: "dead", error: "park_blob_tampered" });
});

test("an answer does not seal a lowered need", async () => {
  const q = await asking(sealed, POLICY);
  await rewrite(q, ['"need":2', '"need":1']);
  await expect(q.approve("ana")).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT" });
  expect((await q.get()).status).toBe("waiting");
});

test("a process without the keys cannot answer", async () => {
  const q = await asking(sealed, POLICY);
  const keyless = clockedQueue(client, { name: q.name }).waits;
  await expect(keyless.approve(q.id, { by: "ana" })).rejects.toMatchObject({ code: "ERR_QUEUE_FORMAT" });
});
