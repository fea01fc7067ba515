// Bugs planted in the script, to show that the comparison with the model finds such things.
import { expect, test } from "vitest";
import { useClient } from "../../support/redis.mjs";
import { play, replaced, servers } from "./play.mjs";

const client = useClient();

const MOST_SEEDS = 200;

// Each search starts at a seed that finds its bug, to be quick, and goes on if that seed no longer does.
test.for([
  ["signals are heard in the condition's order", "table.sort(arrivals, came_first)", "", 0],
  ["a veto counts as a vote", "if not address.veto and votes <", "if votes <", 0],
  ["a read does not look ahead of a fan-out", "if wait then decide.catch_up(wait) end", "", 0],
  ["a defer after a timeout drops the votes", "wait.cause == 'timeout', condition", "false, condition", 11],
  ["a defer after a signal keeps the votes", "wait.cause == 'timeout', condition", "true, condition", 2],
  ["a veto reaches the handler", "wait.vetoed and not worker.takesVetoes", "false", 1],
  [
    "a signal for one wait comes after its deadline",
    "not listening or not decide.is_undecided(wait)",
    "not listening",
    2,
  ],
  ["an id is free while its signal is remembered", "(wait.duplicateUntil or 0) > queue.now", "false", 14],
  ["a script that is sent twice runs twice", "receipt and cjson.decode(receipt).results or {}", "{}", 1],
  ["a removed wait leaves its history", "history.remove(wait)\nstore", "store", 0],
  ["a paused queue hands out waits", "may_claim and not state.paused", "may_claim", 2],
  ["an erasure forgets a veto", "is_total or not signal.veto", "true", 50],
])("a history differs from the model when %s", async ([, text, replacement, firstSeed]) => {
  let isPlanted = false;
  const redis = servers(client, (source) => {
    const planted = replaced(source, text, replacement);
    isPlanted = true;
    return planted;
  });
  let failure;
  for (let seed = firstSeed; seed < firstSeed + MOST_SEEDS && !failure; seed++) {
    failure = await play(redis, seed, { steers: true }).catch((error) => error);
    // Only the bug may be what fails this history.
    if (failure) await play(servers(client), seed, { steers: true });
  }
  expect([isPlanted, failure?.name]).toEqual([true, "AssertionError"]);
});
