//! Tables for the pure parts of waits: the rules, the format and the codec.

use serde_json::json;

use super::cipher::Content;
use super::codec::{decode, encode};
use super::condition::{Condition, Expiry};
use super::format::{Sealing, is_old};
use super::limits::Number;
use super::model::Status::{Cancelled, Dead, Done, Ready, Running, Waiting};
use super::model::{Cause, Entry, Event, Lease, Record, Signal, SignalNote, Status, Wait};
use super::rules::{Backoff, Change, Command, Note, Outcome};
use super::{Queue, QueueOptions, rules};
use crate::envelope::SealKeys;

const NOW: u64 = 1_767_225_600_000;

/// Two votes of "a" and "b", unless "no".
fn condition() -> Condition {
    let [a, b, no] = ["a", "b", "no"].map(|id| json!({ "signal": "go", "correlationId": id }));
    let args = json!({ "on": [a, b], "need": 2, "unless": [no], "expiry": { "timeoutMs": 700 } });
    Condition::new(&serde_json::from_str(&args.to_string()).unwrap()).unwrap()
}

fn lease() -> Lease {
    Lease { claim: "ab-1".into(), max_attempts: 3, started_at: NOW - 5 }
}

/// It has heard "a", and is on its second attempt of three.
fn wait(status: Status) -> Wait {
    let (mut slots, lease) = (condition().slots(), (status == Running).then(lease));
    let note = SignalNote { by: Some("secret \t\n".into()), ..SignalNote::default() };
    slots[0].signal = Some(Signal { seq: 4, at: NOW - 9, size: 1, name: "4".into(), note });
    Wait { status, version: 7, deadline: NOW + 100, attempt: 2, lease, slots, ..Wait::default() }
}

fn apply(wait: &Wait, command: &Command) -> Option<Change> {
    rules::apply(wait, command, &Note::default(), NOW)
}

fn report(outcome: Outcome) -> Command {
    Command::Report { lease: lease(), outcome }
}

fn fail(delay_ms: Option<u64>, was_stopped: bool) -> Command {
    let details = serde_json::value::to_raw_value("secret").ok();
    report(Outcome::Fail { error: "secret".into(), details, delay_ms, was_stopped })
}

fn defer() -> Command {
    report(Outcome::Defer(Box::new((condition(), Default::default()))))
}

fn lose_lease(version: u64) -> Command {
    Command::LoseLease { version, max_attempts: 1, backoff: Backoff { first_ms: 10.0, jitter: 0.0 } }
}

#[test]
fn each_command_applies_only_to_its_statuses() {
    let (reschedule, cancelled) = (Command::Reschedule(Expiry::TimeoutMs(Number(5.0))), Some(Cancelled));
    let stale = Command::Report { lease: Lease::default(), outcome: Outcome::HandBack { delay_ms: 0 } };
    let erase = Command::Erase { forgets_signals: true };
    // What becomes of a wait that is waiting, ready, running, done, dead and cancelled.
    for (command, expected) in [
        (Command::Cancel { interrupt: false }, [cancelled, cancelled, None, None, cancelled, None]),
        (Command::Cancel { interrupt: true }, [cancelled, cancelled, Some(Running), None, cancelled, None]),
        (Command::Retry {}, [None, None, None, None, Some(Ready), None]),
        (reschedule.clone(), [Some(Waiting), None, None, None, None, None]),
        (erase, [cancelled, cancelled, Some(Running), Some(Done), cancelled, cancelled]),
        (defer(), [None, None, Some(Waiting), None, None, None]),
        (lose_lease(7), [None, None, Some(Ready), None, None, None]),
        (lose_lease(6), [None; 6]),
        (stale, [None; 6]),
    ] {
        assert_eq!(Status::ALL.map(|it| Some(apply(&wait(it), &command)?.wait.status)), expected, "{command:?}");
    }
    assert!(apply(&Wait { deadline: NOW, ..wait(Waiting) }, &reschedule).is_none());
}

#[test]
fn each_end_of_an_attempt_gives_a_status_a_count_of_attempts_and_a_delay() {
    let (plain, hand_back) = (wait(Running), report(Outcome::HandBack { delay_ms: 30 }));
    let (last, suspect) = (Wait { attempt: 3, ..wait(Running) }, Wait { is_suspect: true, ..wait(Running) });
    let refunded = apply(&plain, &fail(Some(0), true)).unwrap().wait.record;
    let (refunded, unleased) = (Wait { record: refunded, ..wait(Running) }, Wait { lease: None, ..wait(Running) });
    let interrupted = Wait { is_interrupted: true, ..wait(Running) };
    for (wait, command, expected) in [
        (&plain, fail(Some(50), false), (Ready, 2, 50)),
        (&plain, fail(None, false), (Dead, 2, 0)),
        (&last, fail(Some(50), false), (Dead, 3, 0)),
        (&last, fail(Some(0), true), (Ready, 2, 0)),
        (&refunded, fail(Some(0), true), (Ready, 2, 0)),
        (&plain, hand_back.clone(), (Ready, 1, 30)),
        (&plain, report(Outcome::Kill("why".into())), (Dead, 2, 0)),
        (&plain, defer(), (Waiting, 0, 700)),
        (&plain, lose_lease(7), (Ready, 2, 0)),
        (&suspect, lose_lease(7), (Ready, 2, 20)),
        (&last, lose_lease(7), (Dead, 3, 0)),
        (&unleased, lose_lease(7), (Dead, 2, 0)),
        (&interrupted, report(Outcome::Unstored("why".into())), (Done, 2, 0)),
        (&interrupted, fail(Some(50), false), (Cancelled, 2, 0)),
        (&interrupted, hand_back, (Cancelled, 1, 0)),
        (&interrupted, defer(), (Cancelled, 2, 0)),
        (&interrupted, lose_lease(7), (Cancelled, 2, 0)),
    ] {
        let Change { wait, due, .. } = apply(wait, &command).unwrap();
        assert_eq!(((wait.status, wait.attempt, due.unwrap() - NOW), wait.lease), (expected, None), "{command:?}");
    }
}

#[test]
fn a_backoff_doubles_up_to_an_hour_and_jitter_adds_a_quarter() {
    for (attempt, jitter, ms) in [(1, 0.0, 1000), (3, 0.0, 4000), (3, 1.0, 5000), (u32::MAX, 1.0, 3_600_000)] {
        assert_eq!(Backoff { first_ms: 1000.0, jitter }.after(attempt), ms);
    }
}

#[test]
fn a_deferral_keeps_its_votes_only_after_a_timeout() {
    for (cause, kept) in [(Cause::Timeout, 1), (Cause::Signal, 0), (Cause::Veto, 0)] {
        let change = apply(&Wait { cause: Some(cause), ..wait(Running) }, &defer()).unwrap();
        assert_eq!((change.kept.unwrap().len(), change.wait.cycle(), change.wait.heard().len()), (kept, 2, 1));
    }
}

#[test]
fn an_erased_wait_keeps_nothing_that_users_wrote_even_if_its_handler_then_fails() {
    let failed = apply(&wait(Running), &fail(Some(0), false)).unwrap().wait.record;
    let erased = apply(&Wait { record: failed, ..wait(Running) }, &Command::Erase { forgets_signals: false }).unwrap();
    let ended = apply(&erased.wait, &fail(Some(0), false)).unwrap().wait;
    assert!(ended.status == Cancelled && !encode(&ended).to_utf8().contains("secret"));
}

#[test]
fn a_wait_is_decoded_as_it_was_encoded() {
    let history = vec![Entry { reason: Some(Content::Plain("a\nb".into())), ..Entry::new(Event::Retried, NOW) }];
    let record = Record {
        need: Some(2),
        error: Some(Content::Plain("é\t\n".into())),
        refunded: true,
        history,
        ..Record::default()
    };
    let numbered = Wait { born: 1, listened: 2, parked_at: 3, missing: 4, taken_until: 5, record, ..wait(Running) };
    let flagged = Wait { is_interrupted: true, is_suspect: true, cause: Some(Cause::Veto), ..numbered.clone() };
    let named = Wait { is_erased: true, is_renewed: true, session: "0a".into(), key: "1b".into(), ..wait(Dead) };
    let changes = apply(&flagged, &lose_lease(7)).into_iter().chain(apply(&numbered, &defer()));
    for wait in [Wait::default(), flagged, named].into_iter().chain(changes.map(|change| change.wait)) {
        assert_eq!(format!("{:?}", decode("", &encode(&wait).to_utf8())), format!("{wait:?}"));
    }
}

/// A process that holds a key for each letter, the newest first.
fn holding(letters: &str) -> Queue {
    let seal_keys = SealKeys::new(letters.bytes().map(|letter| vec![letter; 32]).collect()).ok();
    Queue::new(QueueOptions { name: "q".into(), seal_keys, ..QueueOptions::default() }, vec!["records".into()]).unwrap()
}

fn ids(letters: &str) -> Vec<String> {
    holding(letters).settings.seals.key_ids().unwrap_or_default().into()
}

fn sealed(keys: &str, retired: &str) -> Sealing {
    Sealing::Sealed { keys: ids(keys), retired: ids(retired) }
}

#[test]
fn a_format_is_current_old_or_foreign() {
    for sealing in [Sealing::Undecided, Sealing::Plain, sealed("", ""), sealed("ab", "c")] {
        assert_eq!((is_old(&sealing.format()), Sealing::parse(&sealing.format())), (false, Some(sealing)));
    }
    for (format, old) in [("1 plain", true), ("2", true), ("3-upgrading x", true), ("3 other", false), ("10", false)] {
        assert_eq!((is_old(format), Sealing::parse(format)), (old, None), "{format}");
    }
}

#[test]
fn a_process_is_admitted_only_with_one_of_the_keys_of_the_queue() {
    for (stored, own, is_worker, expected) in [
        (Sealing::Undecided, "", false, Some(Sealing::Plain)),
        (Sealing::Undecided, "ba", false, Some(sealed("ab", ""))),
        (Sealing::Plain, "a", false, None),
        (sealed("a", ""), "", false, None),
        (sealed("a", ""), "b", true, None),
        (sealed("", ""), "a", false, None),
        (sealed("a", ""), "ba", true, Some(sealed("ab", ""))),
        (sealed("ab", ""), "b", false, Some(sealed("ab", ""))),
        (sealed("ab", ""), "b", true, Some(sealed("b", "a"))),
        (sealed("b", "a"), "a", true, None),
        (sealed("b", "a"), "ba", false, Some(sealed("b", "a"))),
        (sealed("b", "a"), "ab", false, Some(sealed("ba", "a"))),
    ] {
        assert_eq!(stored.clone().admit(&holding(own), is_worker).ok(), expected, "{stored:?} {own}");
    }
    assert_eq!(["a", "b", "ba"].map(|own| sealed("ab", "").is_ahead_of(&ids(own))), [true, false, false]);
}
