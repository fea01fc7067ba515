// The adapter primitives that run on every hook event.
import assert from "node:assert";
import { RuntimeRunRegistry, toJsonValue } from "@adjudicate/runtime/adapter-runtime";
import { KB, makeEnvelopes } from "../intents.mjs";
import { residentGrowth } from "../resident.mjs";
import { atMost, formatRatios, formatTime } from "../table.mjs";
import { inFlight, interleave, median, pairedRatios, timeEach } from "../timing.mjs";

/** A registry whose client does nothing, so that its own cost is what shows. */
const idleRegistry = () =>
  new RuntimeRunRegistry({
    projectId: "project",
    api: { createRun: (input) => /** @type {any} */ ({ ...input, id: input.name, status: "running" }), patchRun() {} },
    withRunContext: (_, fn) => fn(),
  });

async function capturing() {
  const [runs, inputs] = [idleRegistry(), Array(5000).fill({ key: "thread", framework: "codex" })];
  const capture = () => inFlight(inputs, 1, (input) => runs.capture(input, (run) => assert(run.id)));
  const cost = median((await interleave({ ours: () => timeEach(inputs.length, capture) }, 3)).ours);
  return { figure: cost * 1000, cells: { Measured: formatTime(cost) } };
}

async function converting() {
  const payloads = makeEnvelopes(50, 16 * KB).map(({ payload }) => payload);
  assert.deepStrictEqual(payloads.map(toJsonValue), payloads);
  const turn = (/** @type {(value: unknown) => unknown} */ convert) => () =>
    timeEach(payloads.length, () => payloads.map(convert));
  const costs = await interleave(
    { ours: turn(toJsonValue), json: turn((value) => JSON.parse(JSON.stringify(value))) },
    4,
  );
  const ratios = pairedRatios(costs.ours, costs.json);
  return { figure: median(ratios), cells: { Measured: `${formatTime(median(costs.ours))}, ${formatRatios(ratios)}` } };
}

async function churning() {
  let count = 0;
  const runs = idleRegistry();
  const life = (/** @type {string} */ key) =>
    runs.ensure({ key, framework: "codex" }).then(() => runs.finish(key, "ok"));
  const batch = () =>
    inFlight(
      Array.from({ length: 1000 }, () => `thread-${count++}`),
      64,
      life,
    );
  const { figure, cells } = await residentGrowth(1000, batch);
  return { figure, cells: { Measured: `${cells["Second fifth"]}, then ${cells["Last fifth"]}` } };
}

export const title = "Adapter primitives";

export const rows = [
  { name: "`capture` on an existing run", target: atMost(10, " µs"), measure: capturing },
  { name: "`toJsonValue`, 16 KB, over a JSON round trip", target: atMost(1.5, "x"), measure: converting },
  { name: "Resident growth over a million runs", target: atMost(10, " MB"), measure: churning },
];
