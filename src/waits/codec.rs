//! The stored form of a wait: four lines, of which the script reads the first three. A park leaves `listened` empty.
//!
//! ```text
//! header   status version born listened parkedAt deadline missing attempt cause flags takenUntil lease session key
//!          and, once it has had an approval, a space and the digests of the inboxes that it is in
//! slots    for each: a role, a digest, perhaps " seq at size name note" of the signal heard there, and a tab
//! log      the history since the last commit: for each entry a letter, its time after the park, and a space
//! record   JSON: on, need, cycle, seal, error, refunded, summary, deferredAt, approval, approvalSeal, notices, history
//! ```
//!
//! - `version`: rises with each change, and guards a commit
//! - `born`, `listened`: the queue's `seq` at the park, and when a `defer` last made it listen, if one has
//! - `missing`: how many more signals it needs
//! - `cause`: `s` for a signal, `v` for a veto, `t` for a timeout, `a` for an approval, `r` for a rejection, or empty
//! - `flags`: `i` interrupted, `e` erased, `s` it has lost a lease in this cycle, `r` its lease has been renewed
//! - `takenUntil`: the latest expiry of a signal that it has heard
//! - `lease`: while it runs, `<worker>-<claim>:<maxAttempts>:<startedAt>`
//! - An inbox: 16 digits of `{"person":…}` or `{"group":…}`, for each who may answer the approval's step
//! - A role: `o` for `on` and `u` for `unless`. A capital marks a slot that is kept for an earlier cycle's signal
//! - A log letter: `p` parked, `h` heard (with `:<name>`), `t` timed out, `s` started, `d` done, `c` cancelled
//! - `on`: each slot's `[signal, correlationId]`
//! - `refunded`: a closing worker has given it an attempt back in this cycle
//! - `summary`: for a body over 16 KiB, the part of the envelope that a brief listing shows
//! - `approval`: the latest policy with its answers. Edits are kept here, and applied to the body whenever it is read
//! - `notices`: the notices that are unsent, and whom a worker has asked
//!
//! An erased wait has no slots, session, body or result. Its record keeps only `cycle`, who answered, and a bare
//! history.

use std::fmt::{self, Display, Write};

use super::model::{Cause, Entry, Event, Lease, Record, Signal, SignalNote, Slot, Status, Wait, is_default};
use crate::canonical::Text;
use crate::host::to_json;

/// A wait lists this many signals. Beyond that, it drops the oldest of its earlier cycles.
const MAX_SIGNALS: usize = 32;
const CAUSES: [(&str, Cause); 5] =
    [("s", Cause::Signal), ("v", Cause::Veto), ("t", Cause::Timeout), ("a", Cause::Approval), ("r", Cause::Rejection)];

/// Whatever cannot be read is left empty, which fails verification.
pub fn decode(id: &str, text: &str) -> Wait {
    let mut lines = text.splitn(4, '\n');
    let [header, slots, log, record] = [(); 4].map(|()| lines.next().unwrap_or_default());
    let mut words = header.split(' ');
    let [
        status,
        version,
        born,
        listened,
        parked_at,
        deadline,
        missing,
        attempt,
        cause,
        flags,
        taken,
        lease,
        session,
        key,
    ] = [(); 14].map(|()| words.next().unwrap_or_default());
    let mut record: Record = serde_json::from_str(record).unwrap_or_default();
    let mut addresses = std::mem::take(&mut record.on).into_iter();
    let mut wait = Wait {
        id: id.into(),
        status: Status::named(status).unwrap_or_default(),
        version: number(version),
        born: number(born),
        listened: number(if listened.is_empty() { born } else { listened }),
        parked_at: number(parked_at),
        deadline: number(deadline),
        missing: number(missing),
        attempt: number(attempt),
        cause: CAUSES.iter().find(|(letter, _)| *letter == cause).map(|(_, cause)| *cause),
        is_interrupted: flags.contains('i'),
        is_erased: flags.contains('e'),
        is_suspect: flags.contains('s'),
        is_renewed: flags.contains('r'),
        taken_until: number(taken),
        lease: decode_lease(lease),
        session: session.into(),
        key: key.into(),
        slots: slots
            .split_terminator('\t')
            .map(|slot| Slot { address: addresses.next(), ..decode_slot(slot) })
            .collect(),
        record,
    };
    log.split_terminator(' ').for_each(|entry| read_log_entry(&mut wait, entry));
    drop_surplus_signals(&mut wait);
    wait
}

pub fn number<T: std::str::FromStr + Default>(word: &str) -> T {
    word.parse().unwrap_or_default()
}

fn decode_lease(word: &str) -> Option<Lease> {
    let mut parts = word.split(':');
    Some(Lease { claim: parts.next()?.into(), max_attempts: number(parts.next()?), started_at: number(parts.next()?) })
}

fn decode_slot(text: &str) -> Slot {
    let (role, rest) = text.split_at_checked(1).unwrap_or_default();
    let mut parts = rest.splitn(6, ' ');
    let digest = parts.next().unwrap_or_default().into();
    let signal = (|| {
        let (seq, at, size) = (number(parts.next()?), number(parts.next()?), number(parts.next()?));
        let (name, note) = (parts.next()?.into(), serde_json::from_str(parts.next()?).unwrap_or_default());
        Some(Signal { seq, at, size, name, note })
    })();
    Slot { address: None, digest, is_veto: matches!(role, "u" | "U"), is_past: matches!(role, "O" | "U"), signal }
}

/// Between two commits a wait has one deadline and at most one attempt, so the log need not name them.
fn read_log_entry(wait: &mut Wait, text: &str) {
    let (letter, rest) = text.split_at_checked(1).unwrap_or_default();
    let (offset, name) = rest.split_once(':').unwrap_or((rest, ""));
    let (at, attempt) = (wait.parked_at.saturating_add_signed(number(offset)), Some(wait.attempt));
    let entry = match letter {
        "p" => wait.listening(Event::Parked, at),
        "h" => {
            let heard = wait.heard().into_iter().find(|(slot, signal)| !slot.is_past && signal.name == name);
            let by = heard.and_then(|(_, signal)| signal.note.by.clone());
            Entry { by, ..Entry::new(Event::Heard, at) }.on(heard.and_then(|(slot, _)| slot.address.as_ref()))
        }
        // A deadline may have been set in the past.
        "t" => Entry::new(Event::TimedOut, wait.record.history.last().map_or(at, |last| last.at.max(at))),
        "s" => Entry { attempt, ..Entry::new(Event::Started, at) },
        "c" => Entry::new(Event::Cancelled, at),
        "d" => {
            wait.record.error = None;
            Entry { attempt, ..Entry::new(Event::Done, at) }
        }
        _ => return,
    };
    wait.note(entry);
}

/// The script only adds signals. One that a new cycle has heard again is listed once, with the seal of its deferral.
fn drop_surplus_signals(wait: &mut Wait) {
    for past in wait.slots.extract_if(.., |slot| slot.is_past).collect::<Vec<_>>() {
        let is_same = |slot: &&mut Slot| {
            let names = slot.signal.as_ref().zip(past.signal.as_ref());
            !slot.is_past && slot.digest == past.digest && names.is_some_and(|(own, other)| own.name == other.name)
        };
        match wait.slots.iter_mut().find(is_same) {
            Some(current) => current.signal = past.signal,
            None => wait.slots.push(past),
        }
    }
    for _ in MAX_SIGNALS..wait.slots.iter().filter(|slot| slot.signal.is_some()).count() {
        let past = wait.slots.iter().enumerate().filter(|(_, slot)| slot.is_past);
        if let Some((at, _)) = past.min_by_key(|(_, slot)| slot.signal.as_ref().map(|signal| signal.seq)) {
            wait.slots.remove(at);
        }
    }
}

pub fn encode(wait: &Wait) -> Text {
    let Wait { version, born, listened, parked_at, deadline, missing, attempt, taken_until, session, key, .. } = wait;
    let cause = CAUSES.iter().find(|(_, cause)| Some(*cause) == wait.cause).map_or("", |(letter, _)| letter);
    let flags = [('i', wait.is_interrupted), ('e', wait.is_erased), ('s', wait.is_suspect), ('r', wait.is_renewed)];
    let flags: String = flags.iter().filter(|(_, is_set)| *is_set).map(|(letter, _)| letter).collect();
    let lease = wait.lease.as_ref().map(Lease::to_string).unwrap_or_default();
    let lines = format!(
        "{} {version} {born} {listened} {parked_at} {deadline:013} {missing} {attempt} {cause} {flags} {taken_until} \
         {lease} {session} {key}{}\n{}\n\n",
        wait.status.name(),
        encode_inboxes(wait),
        encode_slots(&wait.slots),
    );
    Text::concat(&[lines.as_bytes(), encode_record(&wait.slots, wait.record.clone()).as_bytes()])
}

pub fn encode_inboxes(wait: &Wait) -> String {
    wait.inboxes().map(|digests| format!(" {digests}")).unwrap_or_default()
}

pub fn encode_slots(slots: &[Slot]) -> String {
    let mut text = String::new();
    for slot in slots {
        let role = if slot.is_veto { 'u' } else { 'o' };
        text.push(if slot.is_past { role.to_ascii_uppercase() } else { role });
        text += &slot.digest;
        slot.signal.iter().for_each(|signal| _ = write!(text, "{signal}"));
        text.push('\t');
    }
    text
}

pub fn encode_record(slots: &[Slot], record: Record) -> Text {
    to_json(&Record { on: slots.iter().map_while(|slot| slot.address.clone()).collect(), ..record })
}

impl Display for Lease {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{:013}", self.claim, self.max_attempts, self.started_at)
    }
}

/// A signal's stamp.
impl Display for Signal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, " {} {} {} {} {}", self.seq, self.at, self.size, self.name, self.note)
    }
}

impl Display for SignalNote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if is_default(self) { Ok(()) } else { out.write_str(&to_json(self).to_utf8()) }
    }
}
