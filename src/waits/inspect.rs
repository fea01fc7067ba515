//! Get, list and stats, which write nothing. Each gives JSON.

use super::address::{Address, session_digest};
use super::queue::{Access, Queue, STATUSES, foreign_reply};
use super::row::Row;
use super::{limits, script};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Script};

pub static GET: Script = script!("state", "get");
pub static LIST: Script = script!("state", "list");
pub static STATS: Script = script!("stats");

/// The rows as a JSON array of waits.
async fn describe(host: &impl Host, texts: Vec<Text>) -> Result<Text, Failure> {
    let rows = Row::all(texts)?;
    let job = host.compute(rows.iter().map(Row::bytes).sum(), move || {
        let waits: Vec<Text> = rows.iter().map(Row::describe).collect();
        Text::concat(&[b"[", &waits.iter().map(Text::as_bytes).collect::<Vec<_>>().join(&b','), b"]"])
    });
    Ok(job.await)
}

/// An array of the wait, or an empty one.
pub async fn get(host: &impl Host, queue: &Queue, id: Text) -> Result<Text, Failure> {
    let answer = queue.run(host, &GET, Access::Read, [id.into()]).await?;
    if answer.words() == ["found"] { describe(host, answer.rows).await } else { Err(foreign_reply()) }
}

/// The session's digest, the address's digest and the status, each empty if any will do.
pub struct Filter([Text; 3]);

impl Filter {
    pub fn new(session: Option<Text>, status: Option<Text>, names: [Option<Text>; 2]) -> Result<Self, Failure> {
        session.as_ref().map(|session| limits::name("sessionId", session)).transpose()?;
        if status.as_ref().is_some_and(|status| !STATUSES.contains(&&*status.to_utf8())) {
            return Err(Code::InvalidArgValue.with(format!("status must be one of {STATUSES:?}")));
        }
        let address = match names {
            [Some(signal), Some(correlation_id)] => Some(Address::new(&signal, &correlation_id)?.digest()),
            [None, None] => None,
            _ => return Err(Code::InvalidArgType.with("signal and correlationId must be given together")),
        };
        Ok(Self([session.as_ref().map(session_digest), address, status].map(Option::unwrap_or_default)))
    }
}

/// A page of waits, and the cursor of the next, which is empty at both ends.
pub async fn list(host: &impl Host, queue: &Queue, filter: Filter, cursor: Text) -> Result<(Text, Text), Failure> {
    let answer = queue.run(host, &LIST, Access::Read, [cursor].into_iter().chain(filter.0).map(Into::into)).await?;
    let ["page", next] = answer.words()[..] else { return Err(foreign_reply()) };
    let next = next.into();
    Ok((describe(host, answer.rows).await?, next))
}

pub async fn stats(host: &impl Host, queue: &Queue) -> Result<Text, Failure> {
    let answer = queue.run(host, &STATS, Access::Read, []).await?;
    let ["counts", ref counts @ ..] = answer.words()[..] else { return Err(foreign_reply()) };
    if counts.len() != STATUSES.len() || counts.iter().any(|count| count.parse::<u64>().is_err()) {
        return Err(foreign_reply());
    }
    let members: Vec<String> =
        STATUSES.iter().zip(counts).map(|(status, count)| format!("\"{status}\":{count}")).collect();
    Ok(format!("{{{}}}", members.join(",")).into())
}
