// Redis goes back to an earlier state under a live worker, as in a failover to a replica that was behind.
import { expect, test } from "vitest";
import { gate, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";

const redis = useClient();
const SAVE = `for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('COPY', key, 'saved:' .. key) end`;
const GO_BACK = `
  for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end
  for _, key in ipairs(redis.call('KEYS', 'saved:' .. ARGV[1])) do redis.call('RENAME', key, key:sub(7)) end`;

test("a wait whose result Redis forgot runs again, though its worker lives on", async () => {
  const [{ ready, work, reaches, key }, held] = [queue(redis), gate()];
  const id = await ready();
  let runs = 0;
  work(() => (runs++, held.opened), { leaseMs: 1000 });
  await expect.poll(() => runs).toBe(1);
  await redis.eval(SAVE, { arguments: [key("*")] });
  held.open();
  await reaches(id, "done");
  await redis.eval(GO_BACK, { arguments: [key("*")] });
  expect(await reaches(id, "done")).toMatchObject({ attempt: 2 });
});
