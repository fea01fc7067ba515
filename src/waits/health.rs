//! What the sets say of a queue, without a scan: how many waits have each status, and how well workers keep up.

use serde::Serialize;

use super::approval::notices;
use super::batch::Caller;
use super::migrate;
use super::model::Status;
use super::row::{self, Depth};
use super::script::{Answer, Operation};
use crate::canonical::Text;
use crate::host::{Failure, Host, join_all, to_json};

/// Far longer than a worker takes to look, at its default settings.
const OVERDUE_MS: u64 = 5000;
const OPEN_SETS: [&str; 4] = ["running", "waiting", "ready", "timedOut"];

pub async fn stats(caller: &Caller<'_, impl Host>) -> Result<Text, Failure> {
    let sets: Vec<_> =
        Status::ALL.iter().flat_map(|status| status.sets().into_iter().map(move |set| (status, set))).collect();
    let answers = caller.send_all(sets.iter().map(|(_, set)| Operation::command("ZCARD", set, &[""; 0]))).await?;
    let mut counts = [0; 6];
    sets.iter().zip(answers).for_each(|((status, _), answer)| counts[**status as usize] += answer.count());
    let members = Status::ALL.map(|status| format!("\"{}\":{}", status.name(), counts[status as usize]));
    Ok(format!("{{{}}}", members.join(",")).into())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Health {
    paused: bool,
    overdue: u64,
    oldest_due_ms: u64,
    longest_running_ms: u64,
    unsent_notices: u64,
}

/// A run whose lease has been renewed is in the index. Among the others, the oldest have the leases that end soonest.
pub async fn health(caller: &Caller<'_, impl Host>) -> Result<Text, Failure> {
    let renewed = caller.send(Operation::command("ZRANGEBYLEX", "index", &["(v", "(w", "LIMIT", "0", "1"]));
    let firsts =
        caller.send_all(OPEN_SETS.map(|set| Operation::command("ZRANGE", set, &["0", "7", "WITHSCORES"]))).await?;
    let (renewed, running, moment) = (renewed.await?.strings(), firsts[0].scored(), firsts[0].moment);
    let renewed = renewed.iter().filter_map(|entry| entry.get(14..));
    let ids: Vec<&str> = renewed.chain(running.iter().map(|(_, id)| id.as_str())).collect();

    let before = moment.now.saturating_sub(OVERDUE_MS).to_string();
    let counts = OPEN_SETS.map(|set| caller.send(Operation::command("ZCOUNT", set, &["-inf", &before])));
    let runs = row::load(caller, &ids, Depth::State).await?.rows;
    let counts: Result<Vec<_>, _> = join_all(counts).await.into_iter().collect();
    let since = |time: Option<u64>| time.map_or(0, |time| moment.now.saturating_sub(time));
    Ok(to_json(&Health {
        paused: moment.is_paused || migrate::is_paused(caller).await?,
        unsent_notices: unsent_notices(caller, moment.now).await?,
        overdue: counts?.iter().map(Answer::count).sum(),
        oldest_due_ms: since(firsts.iter().flat_map(Answer::scored).map(|(score, _)| score.max(0) as u64).min()),
        longest_running_ms: since(
            runs.iter().flat_map(|row| &row.wait.lease).map(|it| it.started_at).filter(|&at| at > 0).min(),
        ),
    }))
}

/// The set has an entry for each wait. The notices of the first waits are counted, and each further wait counts as one.
async fn unsent_notices(caller: &Caller<'_, impl Host>, now: u64) -> Result<u64, Failure> {
    let before = now.saturating_sub(OVERDUE_MS);
    let range = ["-inf", &before.to_string(), "LIMIT", "0", "100"];
    let reads =
        [Operation::command("ZCOUNT", "notices", &range[..2]), Operation::command("ZRANGEBYSCORE", "notices", &range)];
    let answers = caller.send_all(reads).await?;
    let (waits, ids) = (answers[0].count(), answers[1].strings());
    if waits == 0 {
        return Ok(0);
    }
    let loaded = row::load(caller, &ids.iter().map(String::as_str).collect::<Vec<_>>(), Depth::State).await?;
    let counted: usize = loaded.rows.iter().map(|row| notices::count_due(&row.wait, before, now)).sum();
    Ok(waits.saturating_sub(loaded.count as u64) + counted as u64)
}
