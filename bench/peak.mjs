// Prints how many MB of resident memory it takes to verify the blob on standard input. It needs Linux.
import { readFileSync, writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { peakMegabytes } from "./resident.mjs";
import { verifyText } from "./shapes.mjs";

const text = readFileSync(0, "utf8");
globalThis.gc?.();
await setImmediate();
// This has the kernel forget the peak so far.
writeFileSync("/proc/self/clear_refs", "5");
const before = peakMegabytes();
await verifyText(text);
console.log(peakMegabytes() - before);
