import { expect, test } from "vitest";
import { median } from "../../bench/timing.mjs";
import { inconsistencies } from "../support/consistency.mjs";
import { program } from "../support/programs.mjs";
import { report, scaled } from "../support/scale.mjs";
import { useServer } from "../support/servers.mjs";

const server = useServer();

test("steady load leaves nothing behind, in the process or in the queue", async () => {
  const { lives, readings, dead } = await program("soak.mjs", server.url, scaled("4", "1200"));
  const fifth = (from, name) => median(readings.slice(from, from + 4).map((reading) => reading[name]));
  const [memory, handles, listeners] = ["megabytes", "handles", "listeners"].map((name) => [
    fifth(4, name),
    fifth(16, name),
  ]);
  report("Soak, the second fifth and the last", { lives, dead, memory, handles, listeners });
  // In four seconds the heap is still finding its size.
  expect(memory[1] - memory[0]).toBeLessThan(scaled(100, 10));
  expect(handles[1]).toBeLessThanOrEqual(handles[0] + 2);
  expect(listeners[1]).toBe(listeners[0]);

  const key = (suffix) => `waits:{soak}:${suffix}`;
  expect((await server.admin.keys(key("*"))).filter((name) => !name.includes("receipt")).sort()).toEqual(
    ["chores", "dead", "index", "records"].map(key),
  );
  expect([dead > 0, await inconsistencies(server.admin, { key })]).toEqual([true, []]);
});
