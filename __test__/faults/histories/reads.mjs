// Compares what a queue's reads give with the model. No read finishes a fan-out.
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { NONE, all } from "../../support/queue.mjs";
import { briefView, historyView, waitView } from "./views.mjs";

const byId = (waits) => waits.toSorted((a, b) => a.id.localeCompare(b.id));

/** As `toEqual`, which is too slow to run on every wait after every step. */
function expectSame(actual, expected, what) {
  if (!isDeepStrictEqual(actual, JSON.parse(JSON.stringify(expected)))) expect(actual, what).toEqual(expected);
}

/** The model has only an error's message. The contract does not say whether erased entries keep their deadlines. */
function comparable(history) {
  const isErased = history?.some(({ event }) => event === "erased");
  for (const entry of history ?? []) {
    if (entry.error) entry.error = entry.error.message;
    if (isErased) delete entry.deadline;
  }
  return history;
}

/** What orders a page by status alone. The model does not say since when a `ready` wait is due. */
const rankOf = ({ status, dueAt, endedAt }) =>
  status === "ready" ? 0 : status === "waiting" || status === "running" ? dueAt : -endedAt;

export function reads({ waits, model, random, choose, someId, isLagging, met }) {
  /** Only a listing of `ready` waits may lag a fan-out, and then it may leave some out. */
  async function expectListed(filter, listed) {
    const mayLag = filter.status === "ready" && (await isLagging());
    const expected = model.select(filter).filter(({ id }) => !mayLag || listed.some((wait) => wait.id === id));
    expect(byId(listed), `listing ${JSON.stringify(filter)}`).toEqual(
      byId(expected.map(filter.brief ? briefView : waitView)),
    );
  }

  async function list() {
    const filter = choose.listFilter();
    await expectListed(filter, await all(waits.list(filter)));
  }

  async function page() {
    const filter = { ...choose.listFilter(), ...(random.chance(0.2) && { idPrefix: someId()[0] }) };
    const [limit, listed] = [1 + random.below(3), []];
    let cursor;
    do {
      const next = await waits.page({ ...filter, limit, cursor });
      expect(next.waits.length).toBeLessThanOrEqual(limit);
      listed.push(...next.waits);
      cursor = next.cursor;
    } while (cursor !== null);
    await expectListed(filter, listed);
    if (`${Object.keys(filter)}` !== "status") return;
    const ranks = listed.map(({ id }) => rankOf(model.find(id)));
    expect(ranks, `the order of ${filter.status}`).toEqual(ranks.toSorted((a, b) => a - b));
  }

  async function stats() {
    const counts = await waits.stats();
    const expected = Object.fromEntries(Object.keys(NONE).map((status) => [status, model.having(status).length]));
    const lag = (await isLagging()) ? Math.max(counts.waiting - expected.waiting, 0) : 0;
    expect(counts).toEqual({ ...expected, waiting: expected.waiting + lag, ready: expected.ready - lag });
  }

  /** Compares every wait and its history. */
  async function compare() {
    const [expected, removed] = [byId([...model.waits.values()]), [...model.removed.values()]];
    const [histories, got] = await Promise.all([
      Promise.all([...expected, ...removed].map(({ id }) => waits.history(id).then(comparable))),
      Promise.all([...expected, ...removed].map(({ id }) => waits.get(id))),
    ]);
    const nulls = removed.map(() => null);
    expectSame(got, [...expected.map(waitView), ...nulls], "get");
    expectSame(histories, [...expected.map(historyView), ...nulls], "history");
    for (const { status, cause, error, history, dropped } of expected) {
      for (const fact of [status, cause, error, ...history.map(({ event }) => event)]) met.add(fact);
      if (dropped.length > 0) met.add("over 32 signals");
    }
  }

  return { steps: { list, page, stats }, compare };
}
