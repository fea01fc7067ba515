// A process whose worker has closed ends by itself, whatever state its subscriber's connection is in.
import { describe, test } from "vitest";
import { startProxy } from "../../../scripts/proxy.mjs";
import { node } from "../../support/programs.mjs";
import { redisUrl, useClient } from "../../support/redis.mjs";
import { subscribed } from "./sleepers.mjs";

const client = useClient();

describe.concurrent.for(["redis4", "redis5", "redis"])("%s", (library) => {
  async function start({ onTestFinished }, closesWhen, isRelayed = () => true) {
    const cuts = [];
    const proxy = await startProxy(Number(new URL(redisUrl()).port), (cut) => {
      cuts.push(cut);
      const relay = (_chunk, forward) => (isRelayed() ? forward() : cut());
      return { request: relay, reply: relay };
    });
    onTestFinished(proxy.stop);
    const q = subscribed(client, undefined, client);
    const output = node([
      "__test__/waits/waking/closing-process.mjs",
      library,
      redisUrl(),
      proxy.url,
      q.name,
      closesWhen,
    ]);
    return { ...q, output, cut: () => cuts.forEach((cut) => cut()) };
  }
  const asleep = ({ expect }, { state }) => expect.poll(async () => (await state()).wakeAt).toBeDefined();

  test("after a message from another process has woken it", async (context) => {
    const q = await start(context, "handled");
    await asleep(context, q);
    const id = await q.ready();
    context.expect(await q.output).toBe(`${id}\n`);
  });

  test("while the subscriber is connecting", async (context) => {
    context.expect(await (await start(context, "started")).output).toBe("null\n");
  });

  test("when the subscriber has never got through", async (context) => {
    context.expect(await (await start(context, "started", () => false)).output).toBe("null\n");
  });

  test("while the subscriber is cut off", async (context) => {
    let isUp = true;
    const q = await start(context, "handled", () => isUp);
    await asleep(context, q);
    isUp = false;
    q.cut();
    const id = await q.ready();
    context.expect(await q.output).toBe(`${id}\n`);
  });
});
