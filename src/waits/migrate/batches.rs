//! The batches of a migration. Its phases are:
//!
//! 1. `waits`: each wait gets its new form. A mark in the index, `b<name>`, notes each signal that a wait holds.
//! 2. `addresses`: each remembered signal gets its new form, and a mark. Other records of addresses go.
//! 3. `rounds`: the records of earlier signals go, with their data unless that is marked.
//! 4. `index`: the old entries and the marks go. The last batch stores the queue's record and its format.

use std::collections::BTreeMap;

use super::old::{Converted, OldSignal, convert, parse, round_name};
use super::old_queue;
use crate::canonical::Text;
use crate::host::{Failure, Host};
use crate::waits::batch::{Caller, join_all};
use crate::waits::codec::{self, number};
use crate::waits::format::Sealing;
use crate::waits::model::{Cause, Status, Wait};
use crate::waits::script::{Access, Operation};

const WAITS: &str = "250";
const ENTRIES: &str = "1000";
/// A batch of waits ends once their bodies are this large.
const BODY_BYTES: u64 = 8 << 20;

/// What a batch stores.
#[derive(Default)]
struct Writes {
    /// The arguments of each command, by its name and key.
    commands: BTreeMap<(&'static str, &'static str), Vec<String>>,
    waits: Vec<Wait>,
}

impl Writes {
    fn add(&mut self, command: &'static str, key: &'static str, arguments: impl IntoIterator<Item = String>) {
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
        ["3-upgrading", "waits", cursor, ..] => {
            convert_waits(caller, cursor, &mut writes).await?.map_or("addresses 0".into(), |it| format!("waits {it}"))
        }
        ["3-upgrading", phase @ ("addresses" | "rounds"), cursor, ..] => {
            match convert_signals(caller, phase == "addresses", cursor, &mut writes).await?.as_str() {
                "0" => if phase == "addresses" { "rounds 0" } else { "index 0" }.into(),
                cursor => format!("{phase} {cursor}"),
            }
        }
        ["3-upgrading", _, count, ..] if remove_entries(caller, &mut writes).await? => {
            format!("index {}", number::<u64>(count) + 1)
        }
        ["3-upgrading", ..] => String::new(),
        _ => "waits -".into(),
    };
    let to = if next.is_empty() {
        // The first two numbers of the queue's record. Those that follow start from 0.
        let queue = old_queue(caller).await?;
        writes.add("HSET", "records", ["state".into(), format!("[{},{}]", queue.seq, u8::from(queue.paused))]);
        writes.add("HDEL", "records", ["queue".into()]);
        sealing.format()
    } else {
        format!("3-upgrading {next} {}", sealing.format().split(' ').nth(1).unwrap_or_default())
    };

    let commands =
        writes.commands.iter().flat_map(|(&(name, key), all)| all.chunks(1000).map(move |it| (name, key, it)));
    let ids: Vec<&str> = writes.waits.iter().map(|wait| wait.id.as_str()).collect();
    let texts = writes.waits.iter().map(codec::encode).collect();
    let upgrade = Operation::new("upgrade", Access::Change, (format, to, commands.collect::<Vec<_>>(), ids), texts);
    Ok(caller.send(upgrade).await?.line == "stored")
}

/// Gives the last id that it has converted, if there was any.
async fn convert_waits(
    caller: &Caller<'_, impl Host>,
    cursor: &str,
    writes: &mut Writes,
) -> Result<Option<String>, Failure> {
    let range = Operation::command("ZRANGEBYLEX", "index", &[&*format!("(i{cursor}"), "(j", "LIMIT", "0", WAITS]);
    let (entries, queue) = (caller.send(range), old_queue(caller).await?);
    let entries = entries.await?;
    let (now, mut ids) = (entries.moment.now, entries.strings());
    ids.iter_mut().for_each(|entry| _ = entry.remove(0));
    let sizes =
        caller.send_all(ids.iter().map(|id| Operation::command("HSTRLEN", "records", &[format!("b:{id}")]))).await?;
    let totals = sizes.iter().scan(0, |total, size| Some(std::mem::replace(total, *total + size.count())));
    ids.truncate(totals.take_while(|&before| before < BODY_BYTES).count());

    let with_score = async |id: &String| {
        let Some(converted) = convert(caller, id).await? else { return Ok::<_, Failure>(None) };
        let score = caller.send(Operation::command("ZSCORE", converted.old_status.name(), &[id])).await?;
        Ok(Some((converted, score.strings().first().map_or(0, |score| number::<f64>(score) as u64))))
    };
    for converted in join_all(ids.iter().map(with_score)).await {
        let Some((Converted { row, old_status, old_fields, decided_at, ended_at, remove_at, .. }, score)) = converted?
        else {
            continue;
        };
        let wait = Wait { version: 1, ..row.wait };
        writes.add("HDEL", "records", old_fields);
        wait.heard().iter().for_each(|(_, signal)| writes.mark(&signal.name));
        let set = if wait.status == Status::Ready && wait.cause == Some(Cause::Timeout) {
            "timedOut"
        } else {
            wait.status.name()
        };
        if set != old_status.name() {
            writes.add("ZREM", old_status.name(), [wait.id.clone()]);
            writes.score(set, wait.id.clone(), decided_at.map_or(score, |at| at.min(now)));
        } else if wait.status.is_closed() || wait.status == Status::Dead {
            // Format 1 scored a dead wait by when it died, and a closed one by when it is removed. That one counts as
            // having ended just before the queue's first upgrade.
            let unknown =
                if wait.status == Status::Dead { score } else { queue.upgraded_at.unwrap_or(now).saturating_sub(1) };
            writes.score(set, wait.id.clone(), format!("-{}000", ended_at.unwrap_or(unknown).min(now - 1)));
        }
        if wait.status.is_closed() {
            writes.score("chores", format!("x{}", wait.id), remove_at.unwrap_or(score));
        }
        writes.waits.push(wait);
    }
    Ok(ids.pop())
}

/// Gives the cursor of `HSCAN`, which may give a field again after it has been converted.
async fn convert_signals(
    caller: &Caller<'_, impl Host>,
    is_addresses: bool,
    cursor: &str,
    writes: &mut Writes,
) -> Result<String, Failure> {
    let pattern = if is_addresses { "a:*" } else { "g:*" };
    let scan =
        caller.send(Operation::command("HSCAN", "records", &[cursor, "MATCH", pattern, "COUNT", ENTRIES])).await?;
    let texts = scan.strings();
    let Some((cursor, pairs)) = texts.split_first() else { return Ok("0".into()) };
    let read = async |[field, text]: &[String; 2]| {
        let of_format1 = text.split_once(' ').filter(|(_, expiry)| expiry.parse::<u64>().is_ok());
        let round = of_format1.map(|(round, _)| number(round)).or(parse(text).map(|it: OldSignal| it.round));
        let (name, signal) = match round {
            Some(round) if is_addresses => {
                (round_name(&field[2..], round), OldSignal::of_round(caller, &field[2..], round).await?)
            }
            None if is_addresses => return Ok::<_, Failure>(None),
            _ => (field[2..].to_string(), None),
        };
        let mark = caller.send(Operation::command("ZSCORE", "index", &[format!("b{name}")])).await?;
        Ok(Some((field.clone(), name, signal, mark.texts.iter().any(|score: &Text| !score.is_empty()))))
    };
    for read in join_all(pairs.as_chunks().0.iter().map(read)).await {
        let Some((field, name, signal, is_held)) = read? else { continue };
        let remembered = signal.filter(|signal| signal.expiry > scan.moment.now);
        let Some((stamp, signal)) = remembered.and_then(|signal| Some((signal.convert(name.clone())?, signal))) else {
            writes.add("HDEL", "records", [field].into_iter().chain((!is_held).then(|| format!("d:{name}"))));
            continue;
        };
        let mark = if signal.erased {
            'e'
        } else if signal.veto {
            'v'
        } else {
            'n'
        };
        if !is_held {
            writes.score("chores", format!("e{}{name}", &field[2..]), signal.expiry);
        }
        writes.add("HSET", "records", [field, format!("{} {mark}{stamp}", signal.expiry)]);
        writes.mark(&name);
    }
    Ok(cursor.clone())
}

/// Gives whether there were any. The old chores stay until they are due, when the script drops them.
async fn remove_entries(caller: &Caller<'_, impl Host>, writes: &mut Writes) -> Result<bool, Failure> {
    let ranges = [["[a", "(c"], ["[r", "(t"]];
    let reads = ranges.map(|[from, to]| Operation::command("ZRANGEBYLEX", "index", &[from, to, "LIMIT", "0", ENTRIES]));
    let entries: Vec<String> = caller.send_all(reads).await?.iter().flat_map(|answer| answer.strings()).collect();
    let has_any = !entries.is_empty();
    writes.add("ZREM", "index", entries);
    Ok(has_any)
}
