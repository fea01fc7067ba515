// One of three that park waits until told to stop, and signal them on time, early, twice, late or never, or cancel them.
import { setTimeout } from "node:timers/promises";
import { createWaits } from "@adjudicate/runtime/waits";
import { envelopeFor } from "../../support/envelopes.mjs";
import { seeded } from "../../support/random.mjs";
import { connect, insist, note, settings } from "./member.mjs";

const waits = createWaits({ redis: await connect(), quotaPerSession: Infinity });

async function live(number) {
  const { pick, below } = seeded(number);
  const address = { signal: "paid", correlationId: `${number}` };
  const envelope = envelopeFor({ payload: number, actor: { sessionId: `${number % 100}` } });
  async function logged(op, call, more) {
    const outcome = await insist(call);
    note({ op, number, ...outcome, ...more });
    return outcome.answer;
  }
  const park = (timeoutMs = 600_000) => logged("park", () => waits.park({ envelope, ...address, timeoutMs }));
  const signal = (data = `first ${number}`) => logged("signal", () => waits.signal({ ...address, data }), { data });
  const onTime = async () => (await park(), signal());
  await pick([
    onTime,
    onTime,
    async () => (await signal(), park(50)),
    async () => (await onTime(), signal("second")),
    async () => (await park(40), await setTimeout(below(80)), signal()),
    () => park(100),
    async () => {
      const { id } = await park(below(2) ? 20 : 600_000);
      await Promise.all([setTimeout(below(20)).then(() => logged("cancel", () => waits.cancel(id))), signal()]);
    },
  ])();
}

let [lives, isStopped] = [0, false];
process.on("message", () => (isStopped = true));

async function lane() {
  while (!isStopped) {
    if (++lives === settings.share) process.send("enough");
    await live(lives * 3 + settings.index);
  }
}

process.send("ready");
await Promise.all(Array.from({ length: settings.width }, lane));
process.exit();
