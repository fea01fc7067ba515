// Run by Jest, which gives each test file a realm of its own and may load the package many times.
test.each([10, 1 << 20])("a fresh load gives this realm's values for %i bytes, under fake timers", async (bytes) => {
  jest.resetModules();
  jest.useFakeTimers();
  const result = await require("./cycle.cjs")(bytes);
  expect(result.resumed).toBe(true);
  expect(result).toBeInstanceOf(Object);
  expect(result.parked.envelope).toBeInstanceOf(Object);

  const { computeIntentHash, createMemoryRedis, parkDeferredIntent } = require("@adjudicate/runtime");
  expect(() => computeIntentHash({})).toThrow(TypeError);
  const args = { envelope: result.parked.envelope, signal: "go", redis: createMemoryRedis(), rk: String };
  await expect(parkDeferredIntent({ ...args, ttlSeconds: 0 })).rejects.toBeInstanceOf(RangeError);
  expect((await parkDeferredIntent({ ...args, ttlSeconds: 1, quotaPerSession: 0 })).reason).toBe("quota_exceeded");
});
