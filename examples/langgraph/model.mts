// Plays the desk's script. A real chat model, with `bindTools`, goes in its place.
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { Desk } from "../support-desk/desk.mts";

export const offlineModel = (desk: Desk) => ({
  async invoke(messages: BaseMessage[]) {
    const textsOf = (type: string) => messages.filter((message) => message.type === type).map(({ text }) => text);
    const { calls, text = "" } = await desk.nextMove(textsOf("human").join(" "), textsOf("tool"));
    const tool_calls = calls.map(({ id, input }) => ({ id, name: "refund", args: input }));
    return new AIMessage({ content: text, tool_calls });
  },
});
