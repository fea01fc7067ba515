// Prints how many stores the import made, and the memory that a store takes before and after its first script.
let stores = 0;
const { dlopen } = process;
process.dlopen = (module, ...rest) => {
  dlopen(module, ...rest);
  const { createStore } = module.exports;
  module.exports.createStore = () => (stores++, createStore());
};
const { createMemoryRedis } = require("@adjudicate/runtime");
const { createWaits } = require("@adjudicate/runtime/waits");

const kept = [];

async function bytesForEach(count, act) {
  gc();
  const before = process.memoryUsage.rss();
  for (let at = 0; at < count; at++) await act(at);
  gc();
  return (process.memoryUsage.rss() - before) / count;
}

(async () => {
  const storesAtImport = stores;
  const plainBytes = await bytesForEach(2000, (at) => (kept[at] = createMemoryRedis()).incr("key"));
  // Each store compiles the script, so fewer of them run one.
  const scriptBytes = await bytesForEach(100, (at) => createWaits({ redis: kept[at] }).stats());
  if (stores !== storesAtImport + kept.length) throw new Error("The stores were not counted");
  console.log(JSON.stringify({ storesAtImport, plainBytes, scriptBytes }));
})();
