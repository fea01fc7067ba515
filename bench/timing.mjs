// The one way to time. Contenders take short turns, so a slow spell of the machine falls on all of them, and a ratio
// is the median of the rounds' own ratios.

/** @typedef {() => Promise<number>} Turn Runs one batch and gives its cost: less is better. */

/** @param {number[]} values @param {number} fraction */
export function quantile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * fraction;
  return sorted[Math.floor(at)] + (sorted[Math.ceil(at)] - sorted[Math.floor(at)]) * (at % 1);
}

/** @param {number[]} values */
export const median = (values) => quantile(values, 0.5);

/** @param {number[]} costs @param {number[]} ours Each round's cost as a multiple of ours. */
export const pairedRatios = (costs, ours) => costs.map((cost, round) => cost / ours[round]);

/**
 * Gives each contender's cost in each round, after a warm-up that is thrown away.
 * @param {Record<string, Turn>} turns
 * @param {number} [seconds]
 */
export async function interleave(turns, seconds = 8) {
  await playRounds(turns, seconds / 5);
  return playRounds(turns, seconds);
}

/**
 * Every rotation is played forwards and backwards: each contender takes each place, and follows each neighbour
 * (whose garbage it collects), equally often.
 * @param {Record<string, Turn>} turns
 * @param {number} seconds
 */
async function playRounds(turns, seconds) {
  const names = Object.keys(turns);
  const rotations = names.map((_, first) => [...names.slice(first), ...names.slice(0, first)]);
  const orders = [...rotations, ...rotations.map((order) => order.toReversed())];
  /** @type {Record<string, number[]>} */
  const costs = Object.fromEntries(names.map((name) => [name, []]));
  const endsAt = performance.now() + seconds * 1000;
  do {
    for (const name of orders.flat()) costs[name].push(await turns[name]());
  } while (performance.now() < endsAt);
  return costs;
}

/**
 * Milliseconds for each of the `count` operations that `work` does.
 * @param {number} count
 * @param {() => unknown} work
 */
export async function timeEach(count, work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / count;
}

/**
 * The most milliseconds between two turns of the event loop while `work` runs.
 * @param {() => Promise<unknown>} work
 */
export async function longestStall(work) {
  let longest = 0;
  let last = performance.now();
  const mark = () => {
    const now = performance.now();
    longest = Math.max(longest, now - last);
    last = now;
  };
  let immediate = setImmediate(function tick() {
    mark();
    immediate = setImmediate(tick);
  });
  await work().finally(() => clearImmediate(immediate));
  mark();
  return longest;
}

/**
 * Does `work` for each item, with `width` of them in flight.
 * @template T
 * @param {T[]} items
 * @param {number} width
 * @param {(item: T) => Promise<unknown>} work
 */
export async function inFlight(items, width, work) {
  let next = 0;
  const lane = async () => {
    while (next < items.length) await work(items[next++]);
  };
  await Promise.all(Array.from({ length: width }, lane));
}
