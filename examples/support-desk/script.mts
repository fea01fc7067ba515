// What the offline models do: refund the orders that the customer names, and repeat what the tools said.
import { randomUUID } from "node:crypto";

/** Orders on the two sides of a "then" are refunded in separate turns. */
export function nextMove(said: string, results: string[]) {
  let named = 0;
  for (const turn of said.split(" then ")) {
    const orders = turn.match(/\bA\d+/g) ?? [];
    named += orders.length;
    if (named <= results.length) continue;
    // As with a real model, the same prompt gives new ids each time.
    return { calls: orders.map((order) => ({ id: `call_${randomUUID()}`, input: JSON.stringify({ order }) })) };
  }
  return { calls: [], text: results.toSorted().join(" ") || "Which order is it?" };
}
