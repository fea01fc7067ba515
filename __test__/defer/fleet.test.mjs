import { fork } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { root } from "../support/programs.mjs";
import { freshRk, redisUrl } from "../support/redis.mjs";

async function join(prefix, kind) {
  const child = fork("__test__/programs/fleet-member.mjs", [redisUrl(), prefix, kind], { cwd: root, execArgv: [] });
  onTestFinished(() => void child.kill());
  await once(child, "message");
  return async (...order) => {
    child.send(order);
    return (await once(child, "message"))[0];
  };
}

test.each([
  [["portable", "portable", "portable", "portable"]],
  [["atomic", "atomic", "atomic", "atomic"]],
  [["baseline", "portable", "atomic", "atomic"]],
])("when processes %j deliver each signal at once, exactly one resumes", async (kinds) => {
  const prefix = freshRk()("");
  const fleet = await Promise.all(kinds.map((kind) => join(prefix, kind)));
  for (let round = 0; round < 24; round++) {
    const sessions = Array.from({ length: 20 }, (_, index) => ({ sessionId: `${round}-${index}` }));
    await fleet[round % fleet.length](
      "parkDeferredIntent",
      sessions.map((actor) => ({ envelope: envelopeFor({ actor }) })),
    );
    const results = (await Promise.all(fleet.map((member) => member("resumeDeferredIntent", sessions)))).flat();
    const resumed = results.filter((result) => result.resumed).map(({ parked }) => parked.envelope.actor.sessionId);
    expect(resumed.sort()).toEqual(sessions.map(({ sessionId }) => sessionId).sort());
  }
});
