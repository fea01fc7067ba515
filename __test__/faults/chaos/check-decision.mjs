// Holds what a wait heard, and what decided it, to the signals that its producer sent. All times are of one clock.

const isWithin = (time, { began, ended }, offset = 0) => time >= began + offset && time <= ended + offset;

/** A call that was repeated may have taken effect, whatever its last answer. */
export const mayHaveActed = ({ answer, tries }) => Boolean(answer) || tries > 1;

function hasRightDeadline({ park, reschedule: [moved] }, deadline) {
  const isFrom = (call) => isWithin(deadline, call, call.timeoutMs);
  return (moved && mayHaveActed(moved) && isFrom(moved)) || (!moved?.answer && isFrom(park));
}

/** The wait as its first cycle ended: as a handler saw it, or else as it is stored. */
const firstCycleOf = ({ run: runs, record }) => runs.find(({ cycle }) => cycle === 1) ?? record;

export function checkDecision(life) {
  const { park, signal: sent, run: runs, record } = life;
  const view = firstCycleOf(life);
  if (view.erased) return {};
  const [deadline, { on, unless = [] }] = [Date.parse(view.deadline), park];
  const need = { any: 1, all: on.length }[park.need ?? "any"] ?? park.need;
  const isVeto = (name) => unless.includes(name);

  // A producer sends a second signal on an address only after the first was answered, so only the first can be heard.
  const hearable = sent.filter(({ isForAnother }) => !isForAnother);
  const firsts = hearable.filter((call) => call === hearable.find(({ name }) => name === call.name));
  const heard = view.signals.map((signal) => ({ ...signal, call: sent.find(({ by }) => by === signal.by) }));
  if (heard.some(({ call }) => !call)) return { "a signal that nobody sent": true };
  const last = heard.at(-1);
  const [votes, vetoes] = [false, true].map((kind) => heard.filter(({ signal }) => isVeto(signal) === kind).length);
  const isDecidedBySignal = vetoes === 0 ? votes === need : vetoes === 1 && isVeto(last.signal) && votes < need;

  const endings = view.cause === "signal" ? [last?.call] : [...life.cancel, ...life.erase];
  const wasInTime = (call) => call.ended < deadline && endings.every((ending) => call.answered < ending?.sent);
  const missed = firsts.filter((call) => wasInTime(call) && !heard.some(({ signal }) => signal === call.name));
  const released = sent.filter(({ answer }) => answer.released > 0);
  const isPaid = runs.some(({ role }) => role === "pay");
  const decisionOf = ({ cause, vetoed, data, signals }) => JSON.stringify([cause, vetoed, data, signals]);
  const views = record.erased ? runs : [...runs, record];

  return {
    "veto paid": isPaid && (vetoes > 0 || view.vetoed || missed.some(({ name }) => isVeto(name))),
    "refused without a veto": vetoes === 0 && (view.vetoed || runs.some(({ role }) => role === "veto")),
    "vote lost": missed.length > 0 || released.some(({ name }) => !heard.some(({ signal }) => signal === name)),
    "vote counted twice":
      new Set(heard.map(({ signal }) => signal)).size < heard.length ||
      new Set(released.map(({ name }) => name)).size < released.length,
    "wrong signal heard": heard.some(
      ({ call, signal, data, at }) =>
        !firsts.includes(call) ||
        signal !== call.name ||
        data !== `customer ${call.by}` ||
        !isWithin(Date.parse(at), call) ||
        Date.parse(at) >= deadline,
    ),
    "signals out of order": heard.some(({ call }, at) =>
      heard.slice(at).some((later) => later.call.answered < call.sent),
    ),
    "wrong cause or data":
      view.cause === "signal"
        ? !isDecidedBySignal || view.data !== last.data
        : votes >= need || vetoes > 0 || view.data !== undefined,
    "wrong deadline": !hasRightDeadline(life, deadline),
    "timed out early": runs.some((run) => run.cause === "timeout" && run.at < Date.parse(run.deadline)),
    // A deferral keeps the signals, and always ends in a timeout.
    "two decisions": views.some(
      (other) =>
        decisionOf(other) !== decisionOf(other.cycle === 1 ? view : { cause: "timeout", signals: view.signals }),
    ),
  };
}
