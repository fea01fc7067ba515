// Run by Node's own test runner, whose fake timers leave `performance.now()` real.
const { test } = require("node:test");

for (const [name, run] of Object.entries(require("./fake-time.cjs"))) {
  test(name, ({ mock: { timers } }) => {
    timers.enable({ apis: ["setTimeout", "Date"], now: Date.now() });
    return run({ setTime: (ms) => timers.setTime(ms), advance: (ms) => timers.tick(ms) });
  });
}
