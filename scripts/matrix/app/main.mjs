import assert from "node:assert";
import * as runtime from "@adjudicate/runtime";
import { sideEffectFromToolName } from "@adjudicate/runtime/adapter-runtime";
import cycle from "./cycle.cjs";

assert.strictEqual(sideEffectFromToolName("grep"), "read");
console.log(await cycle(runtime));
