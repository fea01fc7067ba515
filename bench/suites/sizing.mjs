// The bytes of Redis's memory that a wait takes in each status, for those who must size a server.
import { KB, makeEnvelopes } from "../intents.mjs";
import { CONCURRENCY, HOUR, SIGNAL, ourQueue } from "../queues.mjs";
import { usedMemory, withRedis } from "../server.mjs";
import { atMost } from "../table.mjs";
import { inFlight } from "../timing.mjs";

/**
 * @import { WaitStatus } from "@adjudicate/runtime/waits"
 * @import { Row } from "../table.mjs"
 * @typedef {ReturnType<typeof ourQueue>["waits"]} Queue
 * @typedef {{ id: string, correlationId: string }} Parked
 * @typedef {(waits: Queue, parked: Parked[], measure: () => Promise<number>) => Promise<number>} Route
 */

const [COUNT, MOST_CONCURRENCY] = [5000, 1000];

/** @param {Queue} waits @param {Parked[]} parked */
const release = (waits, parked) =>
  inFlight(parked, CONCURRENCY, ({ correlationId }) => waits.signal({ signal: SIGNAL, correlationId }));

/** @param {Queue} waits @param {Parked[]} parked @param {() => void} handler */
async function handle(waits, parked, handler = () => {}) {
  await release(waits, parked);
  await waits.drain(handler, { onTimeout: handler, concurrency: CONCURRENCY, maxAttempts: 1 });
}

/** Every handler is held until the memory has been read. @type {Route} */
async function whileRunning(waits, parked, measure) {
  await release(waits, parked);
  /** @type {Promise<number> | undefined} */
  let bytes;
  /** @type {(() => void)[]} */
  const held = [];
  const hold = () =>
    new Promise((resolve) => {
      if (held.push(() => resolve(undefined)) < parked.length) return;
      bytes = measure().finally(() => held.forEach((letGo) => letGo()));
    });
  const workers = Array.from({ length: COUNT / MOST_CONCURRENCY }, () => ({
    onTimeout: hold,
    concurrency: MOST_CONCURRENCY,
    leaseMs: HOUR,
  }));
  await Promise.all(workers.map((options) => waits.drain(hold, options)));
  return (await bytes) ?? NaN;
}

function decline() {
  throw Object.assign(new Error("The card was declined"), { stack: "x".repeat(500) });
}

/** @type {[string, WaitStatus, Route][]} */
const ROUTES = [
  ["waiting", "waiting", (_, __, measure) => measure()],
  ["ready", "ready", (waits, parked, measure) => release(waits, parked).then(measure)],
  ["running", "running", whileRunning],
  ["done", "done", (waits, parked, measure) => handle(waits, parked).then(measure)],
  ["dead", "dead", (waits, parked, measure) => handle(waits, parked, decline).then(measure)],
  [
    "cancelled",
    "cancelled",
    (waits, parked, measure) => inFlight(parked, CONCURRENCY, ({ id }) => waits.cancel(id)).then(measure),
  ],
  [
    "done and erased",
    "done",
    (waits, parked, measure) =>
      handle(waits, parked)
        .then(() => waits.erase({ status: "done" }))
        .then(measure),
  ],
];

/** @param {WaitStatus} status @param {Route} route */
const bytesOfEach = (status, route) =>
  withRedis(async (redis) => {
    const { waits } = ourQueue({ redis, log: { warn() {} } });
    // Neither Redis's histogram of each command nor the script, which the first call loads, is a wait's cost.
    await redis.configSet("latency-tracking", "no");
    await waits.stats();
    const before = await usedMemory(redis);
    /** @type {Parked[]} */
    const parked = [];
    await inFlight(makeEnvelopes(COUNT, KB), CONCURRENCY, async (envelope) => {
      const correlationId = crypto.randomUUID();
      const result = await waits.park({ envelope, signal: SIGNAL, correlationId, timeoutMs: HOUR });
      if (result.parked) parked.push({ id: result.id, correlationId });
    });
    const figure = await route(waits, parked, async () => {
      const found = (await waits.stats())[status];
      if (found !== COUNT) throw new Error(`${found} waits are ${status}, and not ${COUNT}`);
      return ((await usedMemory(redis)) - before) / COUNT;
    });
    return { figure, cells: { Ours: `${Math.round(figure)} B` } };
  });

export const title = "Redis's memory for each of 5,000 waits, 1 KB";

/** @type {Row[]} */
export const rows = ROUTES.map(([name, status, route]) => ({
  name: `A wait that is ${name}`,
  // What docs/operations.md tells users to allow.
  target: atMost(status === "dead" ? 5000 : 3000, " B"),
  measure: () => bytesOfEach(status, route),
}));
