//! The waits that have ended, in the order of their ending. Each ending has a number that only rises, and an ended wait's
//! score is minus that number, so the feed is the three sets of ended waits, read backwards and merged.

use serde::{Deserialize, Serialize};

use super::batch::Caller;
use super::cipher::Secrecy;
use super::codec::number;
use super::format;
use super::limits::MAX_JSON_BYTES;
use super::model::{Entry, Event, Status};
use super::row::{self, Depth};
use super::script::{Access, Operation};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Verbatim, to_json};

const ENDED: [Status; 3] = [Status::Done, Status::Dead, Status::Cancelled];

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Cursor {
    /// The last ending that was reached, and its wait. Only an upgrade gives two endings one number.
    ending: i64,
    id: String,
    /// The latest ending that had been removed when the reader began. It is not owed those.
    floor: i64,
    /// How many waits that can be removed lay between `ending` and `floor`: waits are not always removed in order.
    owed: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ending {
    wait: Verbatim<Text>,
    history: Vec<Entry>,
    ended_at: u64,
    ending_id: String,
}

#[derive(Serialize)]
struct Page {
    endings: Vec<Ending>,
    cursor: Cursor,
}

/// The queue's latest ending, and the latest among the waits that it has removed.
async fn bounds(caller: &Caller<'_, impl Host>) -> Result<[i64; 2], Failure> {
    let state = caller.send(Operation::command("HGET", "records", &["state"])).await?.strings().concat();
    let numbers: Vec<serde_json::Value> = serde_json::from_str(&state).unwrap_or_default();
    Ok([4, 5].map(|at| numbers.get(at).and_then(serde_json::Value::as_i64).unwrap_or_default()))
}

async fn owed(caller: &Caller<'_, impl Host>, ending: i64, floor: i64) -> Result<usize, Failure> {
    let range = [(-floor).to_string(), (-ending - 1).to_string()];
    let sets = ["done", "cancelled"].into_iter().filter(|_| ending < floor);
    let counts = caller.send_all(sets.map(|set| Operation::command("ZCOUNT", set, &range))).await?;
    Ok(counts.iter().map(|it| number::<usize>(&it.line)).sum())
}

pub async fn feed(caller: &Caller<'_, impl Host>, cursor: Option<Cursor>, limit: usize) -> Result<Text, Failure> {
    let (queue, [latest, floor]) = (caller.batch.queue, bounds(caller).await?);
    if format::is_old(&queue.format.borrow()) {
        return Err(queue.mismatch("has no feed until a worker or a write has upgraded it"));
    }
    let from = cursor.clone().unwrap_or(Cursor { ending: 0, id: String::new(), floor, owed: 0 });
    let (score, count) = ((-from.ending).to_string(), -1 - limit as i64);
    let before = |set: Status| Operation::new("after", Access::Read, (set, &score, &from.id, count), Vec::new());
    let mut places: Vec<_> = caller.send_all(ENDED.map(before)).await?.iter().flat_map(|it| it.scored()).collect();
    // The sets are not read at one moment, so what has ended since the bounds were read is left for the next call.
    places.retain(|(score, id)| -score <= latest && (-score, id) != (from.ending, &from.id));
    places.sort_by(|a, b| b.cmp(a));
    places.truncate(limit);

    let (mut rows, mut count, mut bytes) = (Vec::new(), 0, 0);
    let ids: Vec<&str> = places.iter().map(|(_, id)| id.as_str()).collect();
    while count < ids.len() && (rows.is_empty() || bytes < MAX_JSON_BYTES) {
        let loaded = row::load(caller, &ids[count..], Depth::Whole).await?;
        (count, bytes) = (count + loaded.count.max(1), bytes + loaded.rows.iter().map(row::Row::bytes).sum::<usize>());
        rows.extend(loaded.rows.into_iter().filter(|row| ENDED.contains(&row.wait.status)));
    }
    // A dead wait may have been retried or cancelled meanwhile. If its score is still the same, it was read as it ended.
    let scores = rows.iter().map(|row| Operation::command("ZSCORE", row.wait.status.name(), &[&row.wait.id]));
    let scores = caller.send_all(scores).await?;
    let (ending, id) =
        places[..count.min(places.len())].last().map_or((from.ending, &from.id), |(score, id)| (-score, id));
    let next = Cursor { ending, id: id.clone(), floor: from.floor, owed: owed(caller, ending, from.floor).await? };
    if cursor.is_some()
        && (bounds(caller).await?[1] > from.ending.max(from.floor)
            || owed(caller, from.ending, from.floor).await? < from.owed)
    {
        return Err(Code::CursorExpired.with("Retention has removed a wait that this cursor had not reached"));
    }

    let mut endings = Vec::new();
    for (row, score) in rows.into_iter().zip(scores) {
        let place = (score.strings().concat().parse::<f64>().unwrap_or_default() as i64, row.wait.id.clone());
        if !places.contains(&place) {
            continue;
        }
        if row.secrecy == Secrecy::Locked {
            return Err(
                queue.mismatch(&format!("has a wait, {}, that none of this process's encryptionKeys opens", place.1))
            );
        }
        let history = row.wait.record.clone().without_encrypted().history;
        let entry = history.iter().rfind(|it| matches!(it.event, Event::Done | Event::Dead | Event::Cancelled));
        let (ended_at, ending_id) =
            (entry.map_or(-place.0 as u64 / 1000, |it| it.at), format!("{}{}", place.1, place.0));
        let wait = caller.compute(row.bytes(), move || row.describe(Depth::Whole)).await;
        endings.push(Ending { wait, history, ended_at, ending_id });
    }
    Ok(to_json(&Page { endings, cursor: next }))
}
