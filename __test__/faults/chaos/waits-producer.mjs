// One of three that give waits their lives, until told to stop.
import { setTimeout } from "node:timers/promises";
import { seeded } from "../../support/random.mjs";
import { settings } from "./member.mjs";
import { callsOn } from "./waits-calls.mjs";
import { FORMAT1_STEP, format1Wait } from "./waits-intents.mjs";
import { FORMAT1_LIVES, LIVES } from "./waits-lives.mjs";

const { count, index, width } = settings;

async function live(number) {
  const random = seeded(number);
  if (number % FORMAT1_STEP !== 0) return await random.pick(Object.values(LIVES))(callsOn(number), random);
  const { id, state } = format1Wait(number, count);
  await FORMAT1_LIVES[state]?.(callsOn(number, id), random);
}

let [next, isStopped] = [index, false];
process.on("message", () => (isStopped = true));

async function lane() {
  while (!isStopped) {
    const number = next;
    next += 3;
    if (number < count && next >= count) process.send("enough");
    await live(number);
    // Beyond the count, only enough load for the faults that are still to be played.
    if (number >= count) await setTimeout(40 * width);
  }
}

process.send("ready");
await Promise.all(Array.from({ length: width }, lane));
process.exit();
