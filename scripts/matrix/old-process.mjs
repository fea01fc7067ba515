// A process of one checkout's package. It makes the calls that its parent sends, and answers each.
// Arguments: the checkout, and the JSON of the queue's options.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { createClient } from "redis";

const [checkout, options] = process.argv.slice(2);
const { createWaits } = createRequire(resolve(checkout, "package.json"))("@adjudicate/runtime/waits");
const redis = await createClient({ url: process.env.REDIS_URL }).connect();

/** @type {unknown[]} */
const logged = [];
const record = (/** @type {unknown[]} */ ...line) => void logged.push(line);
const waits = createWaits({ redis, log: { warn: record, error: record }, ...JSON.parse(options) });

/** @type {(result: string) => void} */
let finishHandler;
const handled = new Promise((resolve) => (finishHandler = resolve));

/** @type {Record<string, (argument: any) => unknown>} */
const calls = {
  work: (workOptions) => void waits.work(() => handled, workOptions),
  finishHandler: (result) => finishHandler(result),
  drain: () => waits.drain(() => "old", { concurrency: 64 }),
  each: async ([name, list]) => void (await Promise.all(list.map((/** @type {unknown} */ it) => waits[name](it)))),
  logged: () => JSON.stringify(logged),
};

process.on("message", async (/** @type {[string, unknown]} */ [name, argument]) => {
  try {
    process.send?.({ value: await (calls[name] ? calls[name](argument) : waits[name](argument)) });
  } catch (/** @type {any} */ error) {
    process.send?.({ code: error.code ?? error.message });
  }
});
process.on("disconnect", () => process.exit());
process.send?.({});
