// Run by Jest.
beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

for (const [name, run] of Object.entries(require("./fake-time.cjs"))) {
  test(name, () => run({ setTime: jest.setSystemTime, advance: jest.advanceTimersByTimeAsync }), 60_000);
}
