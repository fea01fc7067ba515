// Each scenario gives what it saw, and then leaves the process to end by itself.
const { once } = require("node:events");
const { readFileSync, readdirSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Worker, parentPort } = require("node:worker_threads");
const { createMemoryRedis, deadlinePromise, resumeDeferredIntent, withDeadline } = require("@adjudicate/runtime");
const cycle = require("./cycle.cjs");

const LARGE = 2 << 20;
const never = () => new Promise(() => {});
const heap = () => (gc(), process.memoryUsage().heapUsed);

function ourThreads() {
  const name = (task) => {
    try {
      return readFileSync(`/proc/self/task/${task}/comm`, "utf8");
    } catch {
      return "ended";
    }
  };
  return readdirSync("/proc/self/task").filter((task) => name(task).startsWith("adjudicate")).length;
}

async function collected(references) {
  for (let tries = 0; tries < 200 && references.some((reference) => reference.deref()); tries++) {
    await sleep(5);
    gc();
  }
  return references.filter((reference) => !reference.deref()).length;
}

const scenarios = {
  small: async () => (await cycle(10)).resumed,
  large: async () => (await cycle(LARGE)).resumed,

  async unanswered() {
    void cycle(10, { ...createMemoryRedis(), get: never });
    void deadlinePromise(new AbortController().signal);
    await withDeadline({ [Symbol.asyncIterator]: () => ({ next: async () => ({ value: 1 }) }) }, 1e9).next();
    return true;
  },

  abandoned() {
    const abandon = () => {
      const redis = { ...createMemoryRedis(), get: never };
      void cycle(10, redis);
      return new WeakRef(redis);
    };
    return collected(Array.from({ length: 100 }, abandon));
  },

  /** Gives the growth of resident memory in MiB, over resumes that leave 512 MiB of signals with the addon. */
  async abandonedNative() {
    const signal = "x".repeat(1 << 20);
    const abandon = () => {
      const redis = { get: never, set: never, del: never };
      void resumeDeferredIntent({ sessionId: "s", signal, redis, rk: String });
      return new WeakRef(redis);
    };
    const before = process.memoryUsage.rss();
    for (let round = 0; round < 16; round++) await collected(Array.from({ length: 32 }, abandon));
    return (process.memoryUsage.rss() - before) / 2 ** 20;
  },

  /** Each reply comes only after collections, during which other calls are abandoned and their ids are used again. */
  async slow() {
    let collections = Promise.resolve();
    const slowly =
      (method) =>
      async (...args) => {
        await (collections = collections.then(scenarios.abandoned));
        return method(...args);
      };
    const slowRedis = () => {
      const { get, set, del, incr, decr, expire } = createMemoryRedis();
      return { get: slowly(get), set: slowly(set), del, incr, decr, expire };
    };
    const results = await Promise.all([10, LARGE].map((bytes) => cycle(bytes, slowRedis())));
    return results.map(({ parked }) => parked.envelope.payload.length);
  },

  async registry() {
    const { RuntimeRunRegistry } = require("@adjudicate/runtime/adapter-runtime");
    const newClient = () => ({ api: { createRun: () => ({}), patchRun() {} } });
    const kept = (globalThis.kept = new RuntimeRunRegistry(newClient()));
    async function use() {
      const [input, client] = [{ key: "k", framework: "f" }, newClient()];
      const run = await kept.ensure(input);
      await Promise.all([kept.finish("k", "ok"), new RuntimeRunRegistry(client).ensure(input)]);
      return [new WeakRef(run), new WeakRef(client)];
    }
    return collected(await use());
  },

  async threads() {
    await cycle(10);
    const idle = ourThreads();
    await Promise.all(Array.from({ length: 8 }, () => cycle(LARGE)));
    const busy = ourThreads();
    while (ourThreads() > 0) await sleep(20);
    return { idle, busy };
  },

  async workers() {
    for (let round = 0; round < 8; round++) {
      const workers = [10, LARGE].map((bytes) => new Worker(__filename, { argv: ["spin", bytes] }));
      await Promise.all(workers.map((worker) => once(worker, "message").then(() => worker.terminate())));
    }
    return (await cycle(LARGE)).resumed;
  },

  async spin(bytes) {
    for (;;) {
      await Promise.all([cycle(+bytes), cycle(+bytes).then(() => parentPort.postMessage("busy")), cycle(+bytes)]);
    }
  },

  async neighbours() {
    const workers = [10, LARGE, LARGE].map((bytes) => new Worker(__filename, { argv: ["once", bytes] }));
    const sent = workers.map(async (worker) => (await Promise.all([once(worker, "message"), once(worker, "exit")]))[0]);
    return [(await cycle(LARGE)).resumed, ...(await Promise.all(sent)).flat()];
  },

  async once(bytes) {
    parentPort.postMessage((await cycle(+bytes)).parked.envelope.payload.length);
  },

  async stuck() {
    return String((await withDeadline({ [Symbol.asyncIterator]: () => ({ next: never }) }, 200).next()).value);
  },

  async expiry() {
    const redis = createMemoryRedis();
    await redis.set("lasting", "kept", { EX: 1e6 });
    const before = heap();
    let now = Date.now();
    Date.now = () => now;
    for (let key = 0; key < 2e5; key++, now += 10) await redis.set(`key-${key}`, "value", { EX: 1 });
    const growth = heap() - before;
    // Read last, so that the store itself cannot have been collected.
    return (await redis.get("lasting")) === "kept" ? growth : "lost";
  },

  async stream() {
    async function* source() {
      for (let item = 0; item < 1e6; item++) yield { item };
    }
    const marks = [];
    for await (const { item } of withDeadline(source(), new AbortController().signal)) {
      if (item === 1000 || item === 999_999) marks.push(heap());
    }
    return marks[1] - marks[0];
  },
};

scenarios[process.argv[2]](process.argv[3]).then((seen) => parentPort || console.log(JSON.stringify(seen)));
