// A support agent's refunds need a manager. These scenes play the same against each SDK's agent.
import { openStage } from "./stage.mts";

export async function playScenes(agent: URL) {
  const { scene, chat, open, arrange, struck, kill, awaitDeath, restart, waits, links, say, close } =
    await openStage(agent);
  const chatBriefly = (text: string) => chat(text, { waitMs: 0 });
  const approve = async (order: string) => (await open(order))("approve");

  async function letTheDayPass(waitId = "") {
    say("the deadline passes");
    await waits.reschedule(waitId, { timeoutMs: 1 });
  }

  await scene("A question needs no approval", () => chat("I want my money back"));

  await scene("The chat's request awaits the outcome", () => chat("Refund A1", { meanwhile: () => approve("A1") }));

  await scene("The process is killed between the request and the answer", async () => {
    await chatBriefly("Refund A2");
    const press = await open("A2");
    kill();
    await awaitDeath();
    await press("approve");
    await restart();
    await chat("Refund A2");
  });

  await scene("The process is killed just after the park, and the manager is still asked", async () => {
    await arrange("die before mailing");
    await chat("Refund A3", { waitMs: 30_000 }).catch(() => say("the chat's request fails"));
    await awaitDeath();
    await restart();
    await approve("A3");
    await chat("Refund A3");
  });

  await scene("The request is sent twice, and the link is clicked twice", async () => {
    await Promise.all([chatBriefly("Refund A4"), chatBriefly("Refund A4")]);
    const press = await open("A4");
    await Promise.all([press("approve"), press("approve")]);
    await chat("Refund A4");
    await chat("Refund A4");
  });

  await scene("The model is asked again under the same key, and names another amount", async () => {
    await arrange("think slowly");
    await Promise.all([chatBriefly("Refund A5"), struck().then(() => chatBriefly("Refund A5"))]);
    await approve("A5");
    await chat("Refund A5");
  });

  await scene("The worker dies after the refund and before its result", async () => {
    await arrange("die after paying");
    await chatBriefly("Refund A6");
    await approve("A6");
    await awaitDeath();
    await restart();
    await chat("Refund A6");
  });

  await scene("The provider pays, and its reply is lost", async () => {
    await arrange("lose the provider's reply");
    await chat("Refund A7", { meanwhile: () => approve("A7") });
  });

  await scene("The manager lowers the amount, and the agent is told", async () => {
    await chat("Refund A8", { meanwhile: async () => (await open("A8"))("approve", { "edit.input.cents": "400" }) });
  });

  await scene("A manager cannot approve their own request", async () => {
    const { waitId = "" } = await chat("Refund A9", { requestedBy: "manager", waitMs: 0 });
    await (
      await open("A9", { link: links.url({ id: waitId, by: "manager" }) })
    )("approve");
    await (
      await open("A9", { person: "deputy" })
    )("approve");
    await chat("Refund A9", { requestedBy: "manager" });
  });

  await scene("Nobody answers, and the agent is told", async () => {
    const { waitId } = await chatBriefly("Refund A10");
    const press = await open("A10");
    await letTheDayPass(waitId);
    await chat("Refund A10");
    await press("approve");
  });

  await scene("Two calls in one turn are asked in order, and one is refused", async () => {
    async function meanwhile() {
      await (
        await open("A11")
      )("reject", { comment: "A11 was delivered." });
      await approve("A12");
    }
    await chat("Refund A11 and A12", { meanwhile });
  });

  await scene("The resumed run needs approval again, and its worker dies before asking", async () => {
    await chatBriefly("Refund A13 and then A14");
    const press = await open("A13");
    await arrange("die before mailing");
    await press("approve");
    await awaitDeath();
    await restart();
    await chat("Refund A13 and then A14", { meanwhile: () => approve("A14") });
  });

  await close();
}
