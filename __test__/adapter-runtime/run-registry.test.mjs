import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as turn } from "node:timers/promises";
import { RuntimeRunRegistry } from "@adjudicate/runtime/adapter-runtime";
import { expect, test, vi } from "vitest";
import { program } from "../support/programs.mjs";
import { seeded } from "../support/random.mjs";
import { rejection } from "../support/session.mjs";

const input = { key: "k", framework: "codex" };
const boom = Symbol("boom");

function setUp() {
  let count = 0;
  const api = {
    createRun: vi.fn(async (request) => ({ ...request, id: `run-${++count}`, projectId: "its", status: "running" })),
    patchRun: vi.fn(async () => {}),
  };
  const client = {
    projectId: "ours",
    api,
    context: new AsyncLocalStorage(),
    withRunContext(store, fn) {
      return this.context.run(store, fn);
    },
  };
  const patched = () => api.patchRun.mock.calls.map(([id, { status }]) => `${id} ${status}`);
  return { ...api, client, patched, runs: new RuntimeRunRegistry(client) };
}

/** Holds the mock's next call until the test settles it. */
function hold(mock) {
  const held = {};
  const promise = new Promise((resolve, reject) => Object.assign(held, { resolve, reject }));
  mock.mockImplementationOnce(() => promise);
  return held;
}

test("ensure creates a run once, and gives the very object", async () => {
  const { runs, createRun } = setUp();
  const [run, ...others] = await Promise.all([1, 2, 3].map(() => runs.ensure(input)));
  for (const same of [...others, await runs.ensure(input), await createRun.mock.results[0].value])
    expect(same).toBe(run);
  await runs.ensure({ key: "k\ud800", framework: "f", name: "named", metadata: { framework: "own", a: 1 } });
  expect(createRun.mock.calls).toStrictEqual([
    [{ projectId: "ours", name: "codex:k", metadata: { runtimeKey: "k", framework: "codex" } }],
    [{ projectId: "ours", name: "named", metadata: { runtimeKey: "k\ud800", framework: "own", a: 1 } }],
  ]);
});

test.each([
  ["ok", "run-2"],
  ["error", "run-2"],
  ["cancelled", "run-2"],
  [undefined, "run-1"],
])("after a run's status becomes %s, ensure gives %s", async (status, id) => {
  const { runs } = setUp();
  (await runs.ensure(input)).status = status;
  expect((await runs.ensure(input)).id).toBe(id);
});

test("capture runs its function in the run's context and the caller's, and passes on its outcome", async () => {
  const { runs, client } = setUp();
  const outer = new AsyncLocalStorage();
  const look = async (run) => (await turn(), [run.id, client.context.getStore(), outer.getStore()]);
  const seen = await Promise.all(["a", "b"].map((name) => outer.run(name, () => runs.capture(input, look))));
  expect(seen).toEqual(["a", "b"].map((name) => ["run-1", { runId: "run-1", projectId: "its" }, name]));
  expect(await rejection(runs.capture(input, () => Promise.reject(boom)))).toEqual({ reason: boom });
});

test("finish patches the run and forgets the key", async () => {
  const { runs, patchRun } = setUp();
  await runs.ensure({ ...input, metadata: { a: 1, b: 1 } });
  for (const key of ["unknown", "k", "k"]) expect(await runs.finish(key, "error", { b: 2 })).toBeUndefined();
  const metadata = { runtimeKey: "k", framework: "codex", a: 1, b: 2 };
  expect(patchRun.mock.calls).toEqual([
    ["run-1", { status: "error", endedAt: expect.stringMatching(/^\d{4}-.*Z$/), metadata }],
  ]);
  expect((await runs.ensure(input)).id).toBe("run-2");
});

test("a failed creation rejects every ensure, needs no finish, and is tried again", async () => {
  const { runs, createRun, patched } = setUp();
  const creation = hold(createRun);
  const calls = [runs.ensure(input), runs.ensure(input), runs.finish("k", "ok")].map(rejection);
  await turn();
  creation.reject(boom);
  expect(await Promise.all(calls)).toEqual([{ reason: boom }, { reason: boom }, "fulfilled"]);
  expect([(await runs.ensure(input)).id, patched()]).toEqual(["run-1", []]);
});

test("a finish waits for the run that is being created", async () => {
  const { runs, createRun, patched } = setUp();
  const creation = hold(createRun);
  const calls = [runs.ensure(input), runs.finish("k", "ok")];
  await turn();
  creation.resolve({ id: "slow" });
  await Promise.all(calls);
  expect(patched()).toEqual(["slow ok"]);
});

test.each(["resolve", "reject"])("two finishes share one patch, whose %s leaves a newer run alone", async (settle) => {
  const { runs, patchRun, patched } = setUp();
  await runs.ensure(input);
  const patch = hold(patchRun);
  const finishes = [runs.finish("k", "ok"), runs.finish("k", "error")].map(rejection);
  const newer = await runs.ensure(input);
  patch[settle](boom);
  expect(await Promise.all(finishes)).toEqual(Array(2).fill(settle === "resolve" ? "fulfilled" : { reason: boom }));
  expect(await runs.ensure(input)).toBe(newer);
  await runs.finish("k", "cancelled");
  expect(patched()).toEqual(["run-1 ok", "run-2 cancelled"]);
});

test("a failed patch is tried again, until an ensure starts a new run", async () => {
  const { runs, patchRun, patched } = setUp();
  await runs.ensure(input);
  patchRun.mockRejectedValueOnce(boom).mockImplementationOnce(() => {
    throw boom;
  });
  for (const status of ["ok", "error"]) expect(await rejection(runs.finish("k", status))).toEqual({ reason: boom });
  await runs.ensure(input);
  await runs.finish("k", "ok");
  expect(patched()).toEqual(["run-1 ok", "run-1 error", "run-2 ok"]);
});

test.each([
  ["input.key", ({ runs }) => runs.ensure({ ...input, key: 1 })],
  ["input.framework", ({ runs }) => runs.ensure({ key: "new" })],
  ["fn", ({ runs }) => runs.capture({ ...input, key: "new" })],
  ["key", ({ runs }) => runs.finish(undefined, "ok")],
  ["status", ({ runs }) => runs.finish("k", "running")],
  ["status", ({ runs }) => runs.finish("k")],
  ["metadata", ({ runs }) => runs.finish("k", "ok", "text")],
  ["client.api.createRun", ({ runs, client }) => (delete client.api.createRun, runs.ensure({ ...input, key: "new" }))],
  ["client.api.patchRun", ({ runs, client }) => (delete client.api.patchRun, runs.finish("k", "ok"))],
  [
    "client.withRunContext",
    ({ runs, client }) => (delete client.withRunContext, runs.capture({ ...input, key: "new" }, String)),
  ],
  ["client", async () => new RuntimeRunRegistry()],
])("a bad %s is named, and changes nothing", async (field, misuse) => {
  const setup = setUp();
  const { runs, client, createRun, patchRun } = setup;
  const run = await runs.ensure(input);
  const error = await misuse(setup).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  expect(`${error.code} ${error.message}`).toMatch(new RegExp(`^ERR_INVALID_ARG_\\w+ ${field} must`));
  client.api = { createRun, patchRun };
  expect(await runs.ensure(input)).toBe(run);
  expect([createRun.mock.calls.length, patchRun.mock.calls.length]).toEqual([1, 0]);
});

test("in seeded interleavings a key never has two live runs, and no run is patched twice", async () => {
  let patches = 0;
  for (let seed = 0; seed < 400; seed++) {
    const { below, chance, pick } = seeded(seed);
    // A run is live from its request until it fails, or until a finish is called on its key.
    const [records, faults, calls] = [[], [], []];
    const slowly = async (outcome) => {
      for (let turns = below(4); turns > 0; turns--) await turn();
      return outcome(chance(0.25));
    };
    const finishesSoFar = { a: 0, b: 0 };
    const isLive = (record) => !record.failed && record.era === finishesSoFar[record.runtimeKey];
    const runs = new RuntimeRunRegistry({
      withRunContext: (_, fn) => fn(),
      api: {
        createRun({ metadata }) {
          const record = { ...metadata, id: records.length, patches: 0 };
          records.push(record);
          if (records.filter((other) => other.runtimeKey === record.runtimeKey && isLive(other)).length > 1)
            faults.push("two live");
          return slowly((fails) => ((record.failed = fails), fails ? Promise.reject(boom) : record));
        },
        patchRun: (id) => slowly((fails) => (fails ? Promise.reject(boom) : records[id].patches++)),
      },
    });
    for (let step = 0; step < 40; step++) {
      const key = pick("ab");
      const request = { key, framework: "f", metadata: { era: finishesSoFar[key] } };
      const check = (run) => (run.runtimeKey === key && run.era === request.metadata.era) || faults.push("stale run");
      const finish = () => (finishesSoFar[key]++, runs.finish(key, "ok"));
      const call = pick([() => runs.ensure(request).then(check), () => runs.capture(request, check), finish]);
      calls.push(call().catch((thrown) => thrown === boom || faults.push(thrown)));
      if (chance(0.5)) await turn();
    }
    await Promise.all(calls);
    expect([faults, records.filter((record) => record.patches > 1)], `seed ${seed}`).toEqual([[], []]);
    patches += records.filter((record) => record.patches === 1).length;
  }
  expect(patches).toBeGreaterThan(1000);
});

test("finished runs are collected, and so is a dropped registry's client", async () => {
  expect(await program("lifetime.cjs", "registry")).toBe(2);
});
