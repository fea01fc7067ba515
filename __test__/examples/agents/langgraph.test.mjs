import { randomUUID } from "node:crypto";
import { createAgentRuns, createWaits } from "@adjudicate/runtime/waits";
import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { interrupt, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { callWithApproval, langGraphAgent } from "../../../examples/langgraph/approvals.mts";
import { useClient } from "../../support/redis.mjs";

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];

const redis = useClient();
const run = { id: "run", sessionId: "chat" };
const said = (text = "hi") => [new HumanMessage(text).toDict()];
const approve = ({ calls }) => calls.map((call) => ({ ...call, approved: true }));
const inputs = ({ calls }) => calls.map(({ input }) => input.n).sort();

/** The nodes run in parallel. */
function graphOf(...nodes) {
  const graph = new StateGraph(MessagesAnnotation);
  for (const [at, node] of nodes.entries()) {
    const step = node.invoke ? node : async () => ({ messages: [new AIMessage(await node())] });
    graph.addNode(`node${at}`, step).addEdge(START, `node${at}`);
  }
  return graph;
}
const agentOf = (...nodes) =>
  langGraphAgent(graphOf(...nodes).compile({ checkpointer: SqliteSaver.fromConnString(":memory:") }));

function payments(schema = z.object({ n: z.number().positive() })) {
  const paid = vi.fn(({ n }) => `paid ${n}`);
  const pay = tool((input, config) => paid(input, config.configurable.idempotencyKey), { name: "pay", schema });
  const keys = () => new Set(paid.mock.calls.map(([, key]) => key)).size;
  return { paid, keys, pay: (n) => callWithApproval(pay, { n }) };
}

test.each([
  ["one node", (node) => node],
  ["a subgraph", (node) => graphOf(node).compile()],
])("a repeated resume does not answer the next interrupt of %s", async (_, wrap) => {
  const { paid, keys, pay } = payments();
  const agent = agentOf(wrap(async () => `${await pay(1)}, ${await pay(2)}, ${await pay(3)}`));
  let turn = await agent.start(said(), run);
  for (const n of [1, 2, 3]) {
    expect(inputs(turn)).toEqual([n]);
    const again = () => agent.resume(turn.state, approve(turn), { ...run, id: `run${n}` });
    await Promise.all([again(), again()]);
    turn = await again();
    expect([keys(), paid.mock.lastCall[0].n]).toEqual([n, n]);
  }
  expect(turn.text).toBe("paid 1, paid 2, paid 3");
});

test("parallel nodes get their own answers, and one that has finished does not run again", async () => {
  const { paid, pay } = payments();
  const agent = agentOf(
    () => pay(1),
    async () => `${await pay(2)}, ${await pay(3)}`,
  );
  const first = await agent.start(said(), run);
  expect(inputs(first)).toEqual([1, 2]);
  const decisions = first.calls.map((call) => ({ ...call, approved: call.input.n === 1, note: "note" }));
  const second = await agent.resume(first.state, decisions, run);
  expect(inputs(second)).toEqual([3]);
  const { messages } = await agent.resume(second.state, approve(second), run);
  expect(messages.map(({ data }) => data.content)).toEqual(["paid 1 note", "note, paid 3"]);
  expect(paid).toHaveBeenCalledTimes(2);
});

test("what was shown runs, though the run starts twice and the node changes its mind", async () => {
  const { pay } = payments();
  let n = 0;
  const agent = agentOf(() => pay(++n));
  for (const turn of await Promise.all([agent.start(said(), run), agent.start(said(), run)]))
    expect((await agent.resume(turn.state, approve(turn), run)).text).toBe(`paid ${inputs(turn)}`);
});

test("an approved tool that throws fails the resume though the node catches it, and keeps its key", async () => {
  const { paid, keys, pay } = payments();
  paid.mockRejectedValueOnce(new Error("lost"));
  const agent = agentOf(() => pay(1).catch((error) => (error.message === "lost" ? "again" : Promise.reject(error))));
  const turn = await agent.start(said(), run);
  await expect(agent.resume(turn.state, approve(turn), run)).rejects.toThrow("lost");
  expect((await agent.resume(turn.state, approve(turn), run)).text).toBe("paid 1");
  expect(keys()).toBe(1);
  await expect(agentOf(() => pay(1)).resume(turn.state, approve(turn), run)).rejects.toThrow("has no thread");
});

test("the model is told of invalid input, its own or an approver's", async () => {
  const { paid, pay } = payments();
  expect((await agentOf(() => pay("x")).start(said(), run)).text).toMatch(/^Invalid input/);
  const agent = agentOf(() => pay(1));
  const turn = await agent.start(said(), run);
  const edited = [{ ...approve(turn)[0], input: { n: 0 }, note: "Edited." }];
  expect((await agent.resume(turn.state, edited, run)).text).toMatch(/^Edited. Invalid input/);
  expect(paid).not.toHaveBeenCalled();
});

function runsOf(agent) {
  const waits = createWaits({ redis, name: randomUUID() });
  const runs = createAgentRuns({ waits, agent, approval: () => ({ people: ["manager"] }), timeoutMs: 60_000 });
  const start = (text) => runs.start({ sessionId: "chat", key: "key", requestedBy: "customer", input: said(text) });
  return { waits, runs, start };
}

test("an interrupt that cannot be shown is answered with false", async () => {
  const { start } = runsOf(agentOf(() => `got ${interrupt("Go on?")}`));
  expect((await start()).text).toBe("got false");
});

test("a chat of 3.5 MB, a schema that transforms and an output of 1 MB give a reply", async () => {
  const { paid, pay } = payments(z.object({ n: z.string().transform((text) => new Date(text)) }));
  paid.mockReturnValue("y".repeat(1e6));
  const { waits, runs, start } = runsOf(agentOf(() => pay("2026-01-01")));
  const { waitId } = await start("x".repeat(3.5e6));
  await waits.approve(waitId, { by: "manager" });
  await runs.drain();
  const { result } = await runs.outcome(waitId, { timeoutMs: 0 });
  expect([result.text.length, result.messages.length]).toEqual([1e6, 1]);
  expect(paid.mock.lastCall[0].n).toEqual(new Date("2026-01-01"));
});
