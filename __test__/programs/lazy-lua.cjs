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

const COUNT = 2000;
const kept = [];

async function bytesForEach(act) {
  gc();
  const before = process.memoryUsage.rss();
  for (let at = 0; at < COUNT; at++) await act(at);
  gc();
  return (process.memoryUsage.rss() - before) / COUNT;
}

(async () => {
  const storesAtImport = stores;
  const plainBytes = await bytesForEach((at) => (kept[at] = createMemoryRedis()).incr("key"));
  const scriptBytes = await bytesForEach((at) => createWaits({ redis: kept[at] }).stats());
  if (stores !== storesAtImport + kept.length) throw new Error("The stores were not counted");
  console.log(JSON.stringify({ storesAtImport, plainBytes, scriptBytes }));
})();
