// What seals add to a park and resume on the atomic path.
import * as ours from "@adjudicate/runtime";
import { KB, cyclingTurn, makeEnvelopes, parkAndResume } from "../intents.mjs";
import { withRedis } from "../server.mjs";
import { atMost, formatRatios, formatTime } from "../table.mjs";
import { interleave, median, pairedRatios } from "../timing.mjs";

const sealKeys = ["a key for the benchmark, 32 bytes or more"];

/** @param {number} width @param {number} count */
const sealing = (width, count) =>
  withRedis(async (client) => {
    const turn = cyclingTurn(client, makeEnvelopes(count, KB), width);
    const costs = await interleave({
      sealed: turn((envelope) => parkAndResume(ours, client, envelope, sealKeys)),
      plain: turn((envelope) => parkAndResume(ours, client, envelope)),
    });
    const ratios = pairedRatios(costs.sealed, costs.plain);
    const [Sealed, Unsealed] = [costs.sealed, costs.plain].map((cost) => formatTime(median(cost)));
    return { figure: median(ratios), cells: { Sealed, Unsealed, "Ratio (quartiles)": formatRatios(ratios) } };
  });

export const title = "The cost of seals, atomic path";

export const rows = [
  { name: "1 KB, one at a time", target: atMost(1.15, "x"), measure: () => sealing(1, 50) },
  { name: "1 KB, 64 in flight", target: atMost(1.15, "x"), measure: () => sealing(64, 384) },
];
