import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { node, root } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";

// An order that was paid twice would be listed twice after "paid".
const SCENES = `\
1. A question needs no approval
   "I want my money back" -> "Which order is it?"
   links: 0, resumes: 0, provider calls: 0, paid: nothing
2. The chat's request awaits the outcome
   the manager reads: Allow refund? order A1
   Approve A1: Your answer is recorded
   "Refund A1" -> "A1 is refunded."
   links: 1, resumes: 1, provider calls: 1, paid: A1
3. The process is killed between the request and the answer
   "Refund A2" -> waiting
   the agent's process ends by SIGKILL
   the manager reads: Allow refund? order A2
   Approve A2: Your answer is recorded
   "Refund A2" -> "A2 is refunded."
   links: 1, resumes: 1, provider calls: 1, paid: A2
4. The request is sent twice, and the link is clicked twice
   "Refund A3" -> waiting
   "Refund A3" -> waiting
   the manager reads: Allow refund? order A3
   Approve A3: Your answer is recorded
   Approve A3: Your answer is recorded
   "Refund A3" -> "A3 is refunded."
   Approve A3: Your answer is recorded
   "Refund A3" -> "A3 is refunded."
   links: 1, resumes: 1, provider calls: 1, paid: A3
5. The worker dies after the refund and before its result
   "Refund A4" -> waiting
   the manager reads: Allow refund? order A4
   Approve A4: Your answer is recorded
   the agent's process ends by SIGKILL
   "Refund A4" -> "A4 is refunded."
   links: 1, resumes: 2, provider calls: 2, paid: A4
6. The provider pays, and its reply is lost
   the manager reads: Allow refund? order A5
   Approve A5: Your answer is recorded
   "Refund A5" -> "A5 is refunded."
   links: 1, resumes: 2, provider calls: 2, paid: A5
7. The manager refuses, and cannot take it back
   "Refund A6" -> waiting
   the manager reads: Allow refund? order A6
   Refuse A6: Your answer is recorded
   Approve A6: You have already answered
   "Refund A6" -> "A6 was delivered."
   links: 1, resumes: 1, provider calls: 0, paid: nothing
8. Nobody answers, and the agent is told
   "Refund A7" -> waiting
   the manager reads: Allow refund? order A7
   the deadline passes
   "Refund A7" -> "Nobody answered in time."
   Approve A7: This request has expired
   links: 1, resumes: 1, provider calls: 0, paid: nothing
9. Two tools need approval in one turn, and the run resumes once
   "Refund A8 and A9" -> waiting
   the manager reads: Allow refund? order A9
   Approve A9: Your answer is recorded
   "Refund A8 and A9" -> waiting
   the manager reads: Allow refund? order A8
   Approve A8: Your answer is recorded
   "Refund A8 and A9" -> "A8 is refunded. A9 is refunded."
   links: 2, resumes: 1, provider calls: 2, paid: A8, A9
10. One of two is refused
   "Refund A10 and A11" -> waiting
   the manager reads: Allow refund? order A10
   Refuse A10: Your answer is recorded
   the manager reads: Allow refund? order A11
   Approve A11: Your answer is recorded
   "Refund A10 and A11" -> "A10 was delivered. A11 is refunded."
   links: 2, resumes: 1, provider calls: 1, paid: A11
11. One of two is never answered
   "Refund A12 and A13" -> waiting
   the manager reads: Allow refund? order A13
   Approve A13: Your answer is recorded
   the deadline passes
   "Refund A12 and A13" -> "A13 is refunded. Nobody answered in time."
   links: 2, resumes: 1, provider calls: 1, paid: A13
12. The resumed run needs approval again, and its worker dies before asking
   "Refund A14 and then A15" -> waiting
   the manager reads: Allow refund? order A14
   Approve A14: Your answer is recorded
   the agent's process ends by SIGKILL
   the manager reads: Allow refund? order A15
   Approve A15: Your answer is recorded
   "Refund A14 and then A15" -> "A14 is refunded. A15 is refunded."
   links: 2, resumes: 3, provider calls: 2, paid: A14, A15
`;

test.concurrent.for([
  ["ai-sdk", "a Redis that it starts", ""],
  ["openai-agents", "REDIS_URL", redisUrl()],
])("the %s example pays each approved refund once, and no other, on %s", async ([example, , REDIS_URL], { expect }) => {
  expect(await node(["--import", "tsx", `examples/${example}/demo.mts`], { env: { REDIS_URL } })).toBe(SCENES);
});

test.for([
  ["ai-sdk", "ai"],
  ["openai-agents", "@openai/agents"],
])("the file that users copy from %s imports only this package and %s", ([example, sdk], { expect }) => {
  const source = readFileSync(join(root, "examples", example, "approvals.mts"), "utf8");
  const imported = [...source.matchAll(/ from "(.*)";/g)].map(([, name]) => name);
  expect(imported).toEqual(["@adjudicate/runtime", "@adjudicate/runtime/waits", sdk]);
});
