// Makes the queue's script with one break in it.
import { createWaits } from "@adjudicate/runtime/waits";

/** @import { Break } from "./breaks.mjs" */

/** The script as the built package sends it to a server that lacks it. */
export async function queueScript() {
  let script = "";
  const redis = {
    evalSha: () => Promise.reject(new Error("NOSCRIPT")),
    /** @param {string} source */
    eval: (source) => ((script = source), Promise.reject(new Error("Only the source was wanted"))),
  };
  await createWaits({ redis, name: "breaks" })
    .stats()
    .catch((error) => {
      if (!script) throw error;
    });
  return script;
}

/**
 * The result is as long as the script, so that it can take the script's place in the addon's file.
 * @param {string} script
 * @param {Break} change
 */
export function withBreak(script, { rule, text, replacement }) {
  const parts = script.split(text);
  if (parts.length !== 2) throw new Error(`The text for "${rule}" is in the script ${parts.length - 1} times: ${text}`);
  // A longer replacement takes its room from spaces that Lua does not need.
  let excess = replacement.length - text.length;
  const broken = parts.join(replacement.padEnd(text.length));
  return broken.replaceAll(") then\n", (spaced) => (excess-- > 0 ? ")then\n" : spaced));
}
