// Users' JSON comes back as it went in, even with the keys that a JSON library keeps for itself.
import { createEnvelope } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();

const KEYS = ["$serde_json::private::RawValue", "$serde_json::private::Number", "__proto__", "toJSON"];

test.for(KEYS)("the key %s survives in a payload, meta, a signal's data and a result", async (key) => {
  const { waits, ready, drain } = queue(client);
  const value = JSON.parse(`{"metadata":{${JSON.stringify(key)}:"x"}}`);
  const envelope = createEnvelope({ kind: "order.ship", sessionId: "s", key, payload: value });
  const id = await ready({ envelope, meta: value, data: value });

  const [seen] = await drain(() => value);
  const done = await waits.get(id);
  const values = [seen, done].flatMap((wait) => [wait.envelope.payload, wait.meta, wait.data, wait.signals[0].data]);
  expect(JSON.stringify([...values, done.result])).toBe(JSON.stringify(Array(9).fill(value)));
});
