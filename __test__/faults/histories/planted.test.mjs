// Bugs planted in the script, to show that the comparison with the model finds such things.
import { expect, test } from "vitest";
import { useClient } from "../../support/redis.mjs";
import { play, replaced, servers } from "./play.mjs";

const client = useClient();

const MOST_SEEDS = 200;

// Each search starts at a seed that finds its bug, to be quick, and goes on if that seed no longer does.
test.for([
  ["signals are heard in the condition's order", "table.sort(arrivals, came_first)", "", 2],
  ["a veto counts as a vote", "role == 'u' and 'v' or 's'", "'s'", 0],
  ["a wait is not told of a fan-out", "hear_all(wait, signal_on_its_way)", "", 0],
  ["a veto reaches the handler", "not worker.takesVetoes", "false", 0],
  ["two waits share a key", "holder and read(sub(holder, -32))", "false", 0],
  ["an id is free while its signal is remembered", "tonumber(wait.taken_until) > now", "false", 4],
  ["a script that is sent twice runs twice", "receipt and gmatch(receipt,", "false and gmatch(receipt,", 0],
  ["a commit overwrites what it has not seen", "~= guard", "== nil", 6],
  ["a result counts under any lease", " and wait.status == 'running' and wait.lease == lease", "", 14],
])("a history differs from the model when %s", async ([, text, replacement, firstSeed]) => {
  let isPlanted = false;
  const redis = servers(client, (source) => {
    const planted = replaced(source, text, replacement);
    isPlanted = true;
    return planted;
  });
  let failure;
  for (let seed = firstSeed; seed < firstSeed + MOST_SEEDS && !failure; seed++) {
    failure = await play(redis, seed, { stalls: true, steers: true }).catch((error) => error);
    // Only the bug may be what fails this history.
    if (failure) await play(servers(client), seed, { stalls: true, steers: true });
  }
  expect([isPlanted, failure?.name]).toEqual([true, "AssertionError"]);
});
