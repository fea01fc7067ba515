import { once } from "node:events";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, test, vi } from "vitest";
import { inconsistencies } from "../../support/consistency.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR } from "../../support/queue.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { startFleet } from "./fleet.mjs";
import { insist } from "./insist.mjs";
import { byNumber } from "./log.mjs";

const COUNT = scaled(300, 10_000);
const ready = (children) => Promise.all(children.map((child) => once(child, "message")));

test("no approval is lost or doubled, and every approver of a wait that stays open is asked", async () => {
  const { admin, spawn, disturb, collect } = await startFleet();
  const start = (role) => (index) => spawn("approvals-member", index, { role, count: COUNT, pauseMs: scaled(30, 10) });
  const [waits, workers, producers] = [
    createWaits({ redis: admin }),
    ...["worker", "producer"].map((role) => [0, 1, 2].map(start(role))),
  ];
  let sated = 0;
  for (const child of producers) child.on("message", (message) => (sated += message === "enough"));
  await ready([...workers, ...producers]);
  const disturbances = await disturb(() => sated === 3, workers, start("worker"));
  const left = async () => (await insist(() => admin.zCard("waits:{default}:notices"))).answer;
  await vi.waitUntil(async () => (await left()) === 0 && (await waits.stats()).done >= COUNT * 0.8 + 2, 60_000);

  let parks = 0;
  for (const part of await collect()) {
    for (const [number, entries] of byNumber(part)) {
      const of = (op) => entries.filter((entry) => entry.op === op);
      const names = (list) => [...new Set(list.flatMap(({ by }) => by))].sort();
      const { status, approval } = await waits.get(of("park")[0].id);
      const approvers = approval.steps[0].approvedBy.map(({ by }) => by).sort();
      parks++;
      if (number % 5 === 0) {
        expect([status, names(of("asked")), of("paid")], `${number}`).toEqual(["waiting", ["ana", "bo", "cy"], []]);
        continue;
      }
      expect([status, new Set(approvers).size, approvers.length], `${number}`).toEqual(["done", 2, 2]);
      expect([names(of("paid")), names(of("ended"))], `${number}`).toEqual([approvers, ["dan"]]);
      for (const { by, accepted } of of("answer")) expect(approvers.includes(by), `${number}`).toBe(accepted);
    }
  }
  expect(parks).toBeGreaterThan(COUNT);
  expect(await inconsistencies(admin, { key: (suffix) => `waits:{default}:${suffix}` })).toEqual([]);
  report("Approvals", { parks, disturbances });
});

test("thirty people answer one wait at once from three processes, and each is accepted or comes too late", async () => {
  const { admin, spawn } = await startFleet();
  const [waits, members] = [
    createWaits({ redis: admin }),
    [0, 1, 2].map((index) => spawn("approvals-member", index, {})),
  ];
  const people = Array.from({ length: 30 }, (_, number) => `person ${number}`);
  const { id } = await waits.park({ envelope: envelopeFor(), approval: { people, need: 25 }, timeoutMs: HOUR });
  await ready(members);
  members.forEach((member, at) => member.send({ id, people: people.slice(10 * at, 10 * at + 10) }));
  const answers = (await ready(members)).flatMap(([each]) => each);

  const { approvedBy } = (await waits.get(id)).approval.steps[0];
  expect(approvedBy.map(({ by }) => by).sort()).toEqual(people.filter((_, at) => answers[at].accepted).sort());
  expect(answers.filter(({ accepted }) => !accepted)).toEqual(Array(5).fill({ accepted: false, reason: "decided" }));
});
