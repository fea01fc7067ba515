// A forgotten --prefix, or a mistyped --name.
import { beforeEach, expect, test } from "vitest";
import { cli, cliOnTerminal } from "../support/cli.mjs";
import { queue } from "../support/queue.mjs";
import { useServer } from "../support/servers.mjs";

const server = useServer();
const MISSING = 'There is no queue "default" without a prefix. Found: --name default --prefix "shop:".';
const strayKeys = () => server.admin.keys("waits:*");
const signal = () => ["signal", "paid", "charge-1", "--url", server.url];

beforeEach(async () => {
  await server.admin.flushAll();
  await queue(server.admin, { name: "default", rk: (raw) => `shop:${raw}` }).park();
});

test("signal in a script names the queues that exist, and goes on only with --yes", async () => {
  const err = expect.stringContaining(MISSING);
  expect([await cli(signal()), await strayKeys()]).toMatchObject([{ code: 2, err }, []]);
  expect(await cli([...signal(), "--yes"])).toMatchObject({ code: 0, err });
  expect(await strayKeys()).not.toEqual([]);
});

test("signal on a terminal writes only after a yes, and asks nothing of a queue that exists", async () => {
  expect(await cliOnTerminal(signal(), "n\n")).toEqual({ code: 1, screen: expect.stringContaining(MISSING) });
  expect(await strayKeys()).toEqual([]);
  expect((await cliOnTerminal(signal(), "y\n")).code).toBe(0);
  expect(await cliOnTerminal([...signal(), "--prefix", "shop:"])).toEqual({
    code: 0,
    screen: 'Released 1 in the queue "default".\r\n',
  });
});

test.for([
  [["list"], 0],
  [["cancel", "0123abcd"], 1],
  [["pause"], 1],
  [["retry", "--status", "dead", "--yes"], 1],
  [["erase", "--session", "s", "--yes"], 1],
])("%j says so, and writes nothing", async ([args, expected]) => {
  const { code, out, err } = await cli([...args, "--url", server.url]);
  expect([code, out + err, await strayKeys()]).toEqual([expected, expect.stringContaining(MISSING), []]);
});
