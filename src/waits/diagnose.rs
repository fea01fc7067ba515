//! What the operator's command asks of a queue beyond the public calls. Neither writes.

use serde::Serialize;

use super::queue::{Access, Queue, foreign_reply};
use super::script;
use crate::canonical::Text;
use crate::host::{Failure, Host, Script};

pub static FIND: Script = script!("find");
pub static SURVEY: Script = script!("survey");

/// Far longer than a worker takes to look, at its default settings.
const OVERDUE_MS: f64 = 5000.0;

/// At most two of the ids that begin with `start`.
pub async fn find(host: &impl Host, queue: &Queue, start: Text) -> Result<Vec<String>, Failure> {
    let answer = queue.run(host, &FIND, Access::Read, [start.into()]).await?;
    let ids: Option<_> =
        answer.rows.iter().map(|entry| Some(String::from(entry.as_str()?.strip_prefix('i')?))).collect();
    ids.filter(|_| answer.words() == ["found"]).ok_or_else(foreign_reply)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    overdue: u64,
    longest_ms: u64,
    /// By Redis's clock.
    now: u64,
}

pub async fn survey(host: &impl Host, queue: &Queue) -> Result<Survey, Failure> {
    let answer = queue.run(host, &SURVEY, Access::Read, [OVERDUE_MS.into()]).await?;
    let ["overdue", count, longest, now] = answer.words()[..] else { return Err(foreign_reply()) };
    let number = |digits: &str| digits.parse().map_err(|_| foreign_reply());
    Ok(Survey { overdue: number(count)?, longest_ms: number(longest)?, now: number(now)? })
}
