// Copies the feed into a list in Redis, with its cursor in the same transaction.
import { setTimeout } from "node:timers/promises";
import { createWaits } from "@adjudicate/runtime/waits";
import { connect } from "./member.mjs";

const redis = await connect();
const waits = createWaits({ redis });

for (; ; await setTimeout(20)) {
  try {
    const page = await waits.feed({ cursor: await redis.get("cursor"), limit: 200 });
    const copy = redis.multi().set("cursor", page.cursor);
    for (const { id, status, endingId } of page.waits) copy.rPush("endings", `${id} ${status} ${endingId}`);
    await copy.exec();
  } catch {
    // The queue is not upgraded yet, or the connection was cut.
  }
}
