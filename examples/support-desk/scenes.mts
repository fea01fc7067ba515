// A support agent's refunds need a manager. These scenes play the same against each SDK's agent.
import { openStage } from "./stage.mts";

export async function playScenes(agent: URL) {
  const { scene, chat, open, arrange, kill, awaitDeath, restart, waits, say, close } = await openStage(agent);
  const chatBriefly = (text: string) => chat(text, { waitMs: 0 });
  const approve = async (order: string) => (await open(order))("Approve");

  async function letTheDayPass(waitId = "") {
    say("the deadline passes");
    await waits.reschedule(waitId, { timeoutMs: 1 });
  }

  await scene("A question needs no approval", () => chat("I want my money back"));

  await scene("The chat's request awaits the outcome", () => chat("Refund A1", { meanwhile: () => approve("A1") }));

  await scene("The process is killed between the request and the answer", async () => {
    await chatBriefly("Refund A2");
    kill();
    await awaitDeath();
    await approve("A2");
    await restart();
    await chat("Refund A2");
  });

  await scene("The request is sent twice, and the link is clicked twice", async () => {
    await Promise.all([chatBriefly("Refund A3"), chatBriefly("Refund A3")]);
    const press = await open("A3");
    await Promise.all([press("Approve"), press("Approve")]);
    await chat("Refund A3");
    await press("Approve");
    await chat("Refund A3");
  });

  await scene("The worker dies after the refund and before its result", async () => {
    await arrange("die after paying");
    await chatBriefly("Refund A4");
    await approve("A4");
    await awaitDeath();
    await restart();
    await chat("Refund A4");
  });

  await scene("The provider pays, and its reply is lost", async () => {
    await arrange("lose the provider's reply");
    await chat("Refund A5", { meanwhile: () => approve("A5") });
  });

  await scene("The manager refuses, and cannot take it back", async () => {
    await chatBriefly("Refund A6");
    const press = await open("A6");
    await press("Refuse", "A6 was delivered.");
    await press("Approve");
    await chat("Refund A6");
  });

  await scene("Nobody answers, and the agent is told", async () => {
    const { waitId } = await chatBriefly("Refund A7");
    const press = await open("A7");
    await letTheDayPass(waitId);
    await chat("Refund A7");
    await press("Approve");
  });

  await scene("Two tools need approval in one turn, and the run resumes once", async () => {
    await chatBriefly("Refund A8 and A9");
    await approve("A9");
    await chatBriefly("Refund A8 and A9");
    await approve("A8");
    await chat("Refund A8 and A9");
  });

  await scene("One of two is refused", async () => {
    await chatBriefly("Refund A10 and A11");
    const press = await open("A10");
    await press("Refuse", "A10 was delivered.");
    await approve("A11");
    await chat("Refund A10 and A11");
  });

  await scene("One of two is never answered", async () => {
    const { waitId } = await chatBriefly("Refund A12 and A13");
    await approve("A13");
    await letTheDayPass(waitId);
    await chat("Refund A12 and A13");
  });

  await scene("The resumed run needs approval again, and its worker dies before asking", async () => {
    await chatBriefly("Refund A14 and then A15");
    await arrange("die before mailing");
    await approve("A14");
    await awaitDeath();
    await restart();
    await chat("Refund A14 and then A15", { meanwhile: () => approve("A15") });
  });

  await close();
}
