// @ts-nocheck -- Vitest supplies the globals. node-redis writes on setImmediate, so that one stays real.
import * as runtime from "@adjudicate/runtime";
import cycle from "./cycle.cjs";

test("an intent parks and resumes under fake timers", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "setInterval", "Date", "performance"] });
  expect(await cycle(runtime)).toBe("resumed");
});
