// A process that parks approvals, works the queue, and answers as the people whom it has asked would.
import { createEnvelope } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { insist } from "./insist.mjs";
import { connect, note, settings } from "./member.mjs";

const waits = createWaits({ redis: await connect(), quotaPerSession: Infinity, log: { warn() {} } });

/** Every fifth wait is left unanswered. On the others, all three answer at once. */
async function onNotice({ type, to: { person: by }, wait }) {
  const number = wait.envelope.payload;
  note({ op: type, number, by });
  if (type !== "asked" || number % 5 === 0) return;
  const { answer } = await insist(() => waits.approve(wait.id, { by }));
  note({ op: "answer", number, by, accepted: answer.accepted });
}

function pay({ envelope, approval }) {
  note({ op: "paid", number: envelope.payload, by: approval.steps[0].approvedBy.map(({ by }) => by) });
}

async function produce() {
  for (let number = settings.index; ; number += 3) {
    const envelope = createEnvelope({ kind: "refund", sessionId: "s", key: `${number}`, payload: number });
    const approval = { requestedBy: "dan", people: ["ana", "bo", "cy"], need: 2 };
    const { answer } = await insist(() => waits.park({ envelope, approval, timeoutMs: 3_600_000 }));
    note({ op: "park", number, id: answer.id });
    if (number >= settings.count) return process.send("enough");
    await new Promise((resolve) => setTimeout(resolve, settings.pauseMs));
  }
}

process.on("message", async ({ id, people }) =>
  process.send(await Promise.all(people.map((by) => waits.approve(id, { by })))),
);
if (settings.role === "worker") {
  waits.work(pay, { onTimeout() {}, onNotice, leaseMs: 1000, maxAttempts: 50, backoffMs: 10, concurrency: 64 });
}
process.send("ready");
if (settings.role === "producer") await produce();
