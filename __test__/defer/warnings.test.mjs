// A warning is given once in a process, so each case has a process of its own.
import { expect, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { node } from "../support/programs.mjs";

/** The process warnings and log lines of a program's body, in which `args` suits both park and resume. */
async function warningsOf(body) {
  const source = `
    const { createMemoryRedis, parkDeferredIntent: park, resumeDeferredIntent: resume } = require("@adjudicate/runtime");
    const { warnOnce } = require("./lib/warnings.js");
    const heard = [];
    const log = { warn: (fields, message) => heard.push([fields, message]) };
    const args = { envelope: ${JSON.stringify(envelopeFor())}, sessionId: "s", signal: "go", ttlSeconds: 9,
      redis: createMemoryRedis(), rk: (raw) => raw, log };
    process.on("warning", ({ name, message }) => heard.push(name + ": " + message));
    process.on("exit", () => require("node:fs").writeSync(1, JSON.stringify(heard)));
    (async () => { ${body} })();`;
  return JSON.parse(await node(["--no-warnings", "-e", source]));
}

test("an unknown option gets one process warning for each name, and the call goes on", async () => {
  const body = `
    await park({ ...args, ttl: "secret" });
    await park({ ...args, ttl: "secret" });
    require("node:assert").ok((await resume({ ...args, ttl: 1, verify: "off" })).resumed);`;
  expect(await warningsOf(body)).toEqual([
    'AdjudicateWarning: parkDeferredIntent ignores the unknown option "ttl"',
    'AdjudicateWarning: resumeDeferredIntent ignores the unknown option "verify"',
  ]);
});

test("an object with every option of both calls gets no warning", async () => {
  const body = `
    Object.assign(args, { atomic: false, sealKeys: ["k".repeat(32)], quotaPerSession: 1, maxResumeCycles: 1,
      verifyHash: "strict", transformEnvelopeBeforePark: (envelope) => envelope });
    await park(args);
    await resume(args);`;
  expect(await warningsOf(body)).toEqual([]);
});

test("a transform that drops the intentHash gets a warning", async () => {
  const body = `await park({ ...args, transformEnvelopeBeforePark: () => ({ ciphertext: "x" }) });`;
  expect(await warningsOf(body)).toEqual([expect.stringContaining("gave an envelope with no intentHash")]);
});

test("a name is shown cut short, with its control characters escaped", async () => {
  const [warning] = await warningsOf(`await park({ ...args, ["\\x1b\\x9b" + "a".repeat(999)]: 1 });`);
  expect(warning).toContain(`option "\\u001b\\u009b${"a".repeat(98)}"`);
});

test("at most 1,000 kinds are warned of", async () => {
  expect(await warningsOf(`for (let n = 0; n < 3000; n++) warnOnce("" + n, "");`)).toHaveLength(1000);
});
