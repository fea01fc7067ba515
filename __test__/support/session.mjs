// One test's view of a store: park and resume with defaults filled in, and the log that they write.
import * as runtime from "@adjudicate/runtime";
import { envelopeFor } from "./envelopes.mjs";
import { freshRk } from "./redis.mjs";

export const FORTNIGHT = 1_209_600;

export const recordingLog = () => ({
  lines: [],
  info(fields, message) {
    this.lines.push(["info", message, fields]);
  },
  warn(fields, message) {
    this.lines.push(["warn", message, fields]);
  },
});

export function session(redis, { library = runtime, rk = freshRk(), ...options } = {}) {
  const log = recordingLog();
  const shared = { redis, rk, log, signal: "go", ...options };
  const envelope = envelopeFor();
  const { intentHash } = envelope;
  return {
    rk,
    envelope,
    intentHash,
    lines: log.lines,
    keys: {
      pending: rk("defer:pending:s"),
      count: rk("defer:count:s"),
      cycle: rk(`defer:cycle:${intentHash}`),
      token: rk(`defer:resumed:${runtime.deferResumeHash(intentHash, "go")}`),
    },
    park: (args) => library.parkDeferredIntent({ ...shared, envelope, ttlSeconds: 900, ...args }),
    resume: (args) => library.resumeDeferredIntent({ ...shared, sessionId: "s", ...args }),
  };
}

/** Resumes stored text from an adapter that takes any string, which Redis would turn into UTF-8. */
export function resumeText(text, args) {
  const redis = { get: async () => text, set: async () => "OK", del: async () => 1 };
  return runtime.resumeDeferredIntent({ sessionId: "s", signal: "go", redis, rk: (raw) => raw, ...args });
}

/** What a promise rejects with, boxed so that `undefined` can be told from no rejection. */
export const rejection = (promise) =>
  promise.then(
    () => "fulfilled",
    (reason) => ({ reason }),
  );
