//! The batches of a migration. Its phases are:
//!
//! 1. `waits`: each wait gets its new form. A mark in the index, `b<name>`, notes each signal that a wait holds.
//! 2. `chores`: the old chores go. Each remembered signal that had one gets its new form, and a mark.
//! 3. `index`: the old entries go. They lead to the other signals, which get their new form if they are remembered, and
//!    keep their data if it is marked. Then the marks go, and the last batch stores the queue's record and its format.
//!
//! Nothing uses `HSCAN`, whose cursor means nothing after Redis restarts or fails over.

use std::collections::{BTreeMap, BTreeSet};

use super::old::{Converted, OldSignal, convert_some, fields, round_name};
use super::old_queue;
use crate::canonical::Text;
use crate::host::{Failure, Host, join_all};
use crate::waits::batch::Caller;
use crate::waits::codec::{self, number};
use crate::waits::format::Sealing;
use crate::waits::model::{Cause, Status, Wait};
use crate::waits::script::{Access, Operation};

/// A batch takes no further wait once its request is this large.
fn most_bytes(caller: &Caller<'_, impl Host>) -> usize {
    (caller.batch.queue.settings.max_request_bytes / 2).min(256 << 10)
}

/// How many entries of the index, or chores, a batch takes.
fn most_entries(caller: &Caller<'_, impl Host>) -> usize {
    (most_bytes(caller) / 512).max(16)
}

/// What a batch stores.
#[derive(Default)]
struct Writes {
    /// The arguments of each command, by its name and key.
    commands: BTreeMap<(&'static str, &'static str), Vec<String>>,
    ids: Vec<String>,
    waits: Vec<Text>,
    bytes: usize,
}

impl Writes {
    fn add(&mut self, command: &'static str, key: &'static str, arguments: impl IntoIterator<Item = String>) {
        let arguments = arguments.into_iter().inspect(|argument| self.bytes += argument.len() + 3);
        self.commands.entry((command, key)).or_default().extend(arguments);
    }

    fn score(&mut self, set: &'static str, member: String, score: impl ToString) {
        self.add("ZADD", set, [score.to_string(), member]);
    }

    fn mark(&mut self, signal_name: &str) {
        self.score("index", format!("b{signal_name}"), 0);
    }
}

/// Converts the batch that follows this format. Gives whether it stored that, and not another process.
pub async fn convert_next(caller: &Caller<'_, impl Host>, format: &str, sealing: &Sealing) -> Result<bool, Failure> {
    let mut writes = Writes::default();
    let words: Vec<&str> = format.split(' ').collect();
    let next = match words[..] {
        ["1" | "2", ..] => Some("waits -".into()),
        [_, "waits", id, ..] => Some(convert_waits(caller, id, &mut writes).await?),
        [_, "chores", rank, ..] => Some(remove_chores(caller, number(rank), &mut writes).await?),
        _ => remove_entries(caller, &mut writes).await?.then(|| "index -".into()),
    };
    let to = if let Some(next) = next {
        let batch = words.get(4).map_or(0, |batch| number::<u64>(batch)) + 1;
        format!("3-upgrading {next} {} {batch}", sealing.format().split(' ').nth(1).unwrap_or_default())
    } else {
        // The first numbers of the queue's record, up to its latest ending. Those that follow start from 0.
        let queue = old_queue(caller).await?;
        let ending = caller.send(Operation::command("ZCARD", "done", &[""; 0])).await?.moment.now * 1000;
        writes.add(
            "HSET",
            "records",
            ["state".into(), format!("[{},{},0,0,{ending}]", queue.seq, u8::from(queue.paused))],
        );
        writes.add("HDEL", "records", ["queue".into()]);
        sealing.format()
    };
    let commands =
        writes.commands.iter().flat_map(|(&(name, key), all)| all.chunks(1000).map(move |it| (name, key, it)));
    let arguments = (format, to, commands.collect::<Vec<_>>(), writes.ids);
    Ok(caller.send(Operation::new("upgrade", Access::Change, arguments, writes.waits)).await?.line == "stored")
}

fn entries_between(from: &str, to: &str, limit: usize) -> Operation {
    Operation::command("ZRANGEBYLEX", "index", &[from, to, "LIMIT", "0", &limit.to_string()])
}

/// Converts the waits that follow an id. Gives the next phase and cursor.
async fn convert_waits(caller: &Caller<'_, impl Host>, after: &str, writes: &mut Writes) -> Result<String, Failure> {
    let entries = caller.send(entries_between(&format!("(i{after}"), "(j", most_entries(caller)));
    let queue = old_queue(caller).await?;
    let entries = entries.await?;
    let (now, entries) = (entries.moment.now, entries.strings());
    let ids: Vec<&str> = entries.iter().map(|entry| &entry[1..]).collect();
    let mut next = "chores 0".into();
    for Converted { wait, stored, .. } in convert_some(caller, &ids).await? {
        if writes.bytes > most_bytes(caller) {
            break;
        }
        next = format!("waits {}", wait.id);
        let Some(stored) = stored else { continue };
        writes.add("HDEL", "records", stored.fields);
        wait.heard().iter().for_each(|(_, signal)| writes.mark(&signal.name));
        let is_timed_out = wait.status == Status::Ready && wait.cause == Some(Cause::Timeout);
        let set = if is_timed_out { "timedOut" } else { wait.status.name() };
        if set != stored.status.name() {
            writes.add("ZREM", stored.status.name(), [wait.id.clone()]);
            writes.score(set, wait.id.clone(), stored.decided_at.map_or(stored.score, |at| at.min(now)));
        } else if wait.status.is_closed() || wait.status == Status::Dead {
            // Format 1 scored a dead wait by when it died, and a closed one by when it is removed. That one counts as
            // having ended just before the queue's first upgrade.
            let upgraded_at = queue.upgraded_at.unwrap_or(now);
            let guess = if wait.status == Status::Dead { stored.score } else { upgraded_at.saturating_sub(1) };
            writes.score(set, wait.id.clone(), format!("-{}000", stored.ended_at.unwrap_or(guess).min(now - 1)));
        }
        if wait.status.is_closed() {
            writes.score("chores", format!("x{}", wait.id), stored.remove_at.unwrap_or(stored.score));
        }
        writes.ids.push(wait.id.clone());
        let text = codec::encode(&Wait { version: 1, ..wait });
        writes.bytes += text.len();
        writes.waits.push(text);
    }
    Ok(next)
}

/// Removes the old chores from a rank on. Gives the next phase and cursor. A chore that it adds can only move others to
/// later ranks, so none is missed.
async fn remove_chores(caller: &Caller<'_, impl Host>, rank: usize, writes: &mut Writes) -> Result<String, Failure> {
    let range = [rank, rank + most_entries(caller) - 1].map(|rank| rank.to_string());
    let chores = caller.send(Operation::command("ZRANGE", "chores", &range)).await?;
    let (old, kept): (Vec<_>, Vec<_>) = chores.strings().into_iter().partition(|it| it.starts_with(['f', 'o', 'r']));
    let digests = old.iter().filter_map(|chore| chore.strip_prefix('f'));
    convert_signals(caller, digests, [], chores.moment.now, writes).await?;
    writes.add("ZREM", "chores", old);
    Ok(if chores.texts.is_empty() { "index -".into() } else { format!("chores {}", rank + kept.len()) })
}

/// Gives whether there were any. Those of addresses sort before the marks, so they have all gone before any mark does.
async fn remove_entries(caller: &Caller<'_, impl Host>, writes: &mut Writes) -> Result<bool, Failure> {
    let answers = caller
        .send_all([("[a", "(c"), ("[r", "(t")].map(|(from, to)| entries_between(from, to, most_entries(caller))))
        .await?;
    let entries: Vec<String> = answers.iter().flat_map(|answer| answer.strings()).collect();
    let rounds = entries.iter().filter_map(|entry| entry.strip_prefix('a')?.get(..42));
    let digests = rounds.clone().filter_map(|round| round.get(..32));
    convert_signals(caller, digests, rounds.map(String::from), answers[0].moment.now, writes).await?;
    let has_any = !entries.is_empty();
    writes.add("ZREM", "index", entries);
    Ok(has_any)
}

/// Converts the signals that these addresses remember, and deletes the old records of the addresses and of the rounds.
async fn convert_signals(
    caller: &Caller<'_, impl Host>,
    digests: impl Iterator<Item = &str>,
    rounds: impl IntoIterator<Item = String>,
    now: u64,
    writes: &mut Writes,
) -> Result<(), Failure> {
    let digests = BTreeSet::from_iter(digests);
    let records = fields(caller, &digests.iter().map(|digest| format!("a:{digest}")).collect::<Vec<_>>()).await?;
    let latest: Vec<_> = digests
        .into_iter()
        .zip(records)
        .filter_map(|(digest, text)| Some((digest, OldSignal::round_in(&text)?)))
        .collect();
    let rounds: BTreeSet<_> = latest.iter().map(|&(digest, round)| round_name(digest, round)).chain(rounds).collect();
    if rounds.is_empty() {
        return Ok(());
    }
    let marks: Vec<_> = rounds.iter().map(|name| format!("b{name}")).collect();
    let marks = caller.send(Operation::command("ZMSCORE", "index", &marks));
    let names: Vec<_> = latest.iter().flat_map(|&(digest, round)| OldSignal::fields_of(digest, round)).collect();
    let texts = fields(caller, &names).await?;
    let signals = latest.iter().zip(texts.as_chunks().0);
    let signals = join_all(signals.map(|(&(digest, round), it)| OldSignal::of_round(caller, digest, round, it))).await;
    let mut unmarked: BTreeSet<_> =
        rounds.iter().zip(marks.await?.texts).filter_map(|(name, mark)| mark.is_empty().then_some(name)).collect();

    for ((digest, round), signal) in latest.into_iter().zip(signals) {
        let (field, name) = (format!("a:{digest}"), round_name(digest, round));
        let remembered = signal?.filter(|signal| signal.expiry > now);
        let Some((stamp, signal)) = remembered.and_then(|it| Some((it.convert(name.clone())?, it))) else {
            writes.add("HDEL", "records", [field]);
            continue;
        };
        if unmarked.remove(&name) {
            writes.score("chores", format!("e{digest}{name}"), signal.expiry);
            writes.mark(&name);
        }
        let kind = match (signal.erased, signal.veto) {
            (true, _) => 'e',
            (_, true) => 'v',
            _ => 'n',
        };
        writes.add("HSET", "records", [field, format!("{} {kind}{stamp}", signal.expiry)]);
    }
    writes.add("HDEL", "records", unmarked.iter().map(|name| format!("d:{name}")));
    writes.add("HDEL", "records", rounds.iter().map(|name| format!("g:{name}")));
    Ok(())
}
