// @ts-nocheck -- Jest supplies the globals. node-redis writes on setImmediate, so that one stays real.
test("an intent parks and resumes under fake timers", async () => {
  jest.useFakeTimers({ doNotFake: ["setImmediate", "nextTick"] });
  expect(await require("./cycle.cjs")(require("@adjudicate/runtime"))).toBe("resumed");
});
