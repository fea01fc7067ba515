//! Waits as an application meets them. No other file of the simulation calls into `crate::waits`, or knows how a worker
//! talks to its handlers. Every wait is of one queue and one session, and listens for the signal "go".

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::samples::envelope;
use super::world::{Process, Scene, World};
use crate::canonical::Text;
use crate::host::{Command, Failure, Held, Reply, to_json};
use crate::waits::{self, Filter, Listen, Queue, QueueOptions, WorkOptions, WorkSettings};

pub const CONCURRENCY: usize = 2;
pub const LEASE_MS: u64 = 300;
pub const HANDLER_TIMEOUT_MS: u64 = 700;
pub const MAX_ATTEMPTS: u64 = 3;
pub const MAX_CYCLES: u64 = 2;
pub const RETENTION_MS: u64 = 14 * 86_400_000;

/// How a run of a handler ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// With this JSON.
    Returned(String),
    Threw,
    Deferred {
        correlation_id: String,
        timeout_ms: u64,
    },
}

pub enum Nudge {
    Wake,
    Close,
}

/// The code around the workers. Each answer comes with its delay.
pub trait Application {
    /// `run` names this run of the handler within its process, and `wait` is JSON.
    fn handle(&self, world: &World, process: usize, run: u32, wait: &Text) -> (u64, Ending);

    fn abort(&self, _world: &World, _process: usize, _run: u32) {}

    fn next_nudge(&self, _world: &World, _process: usize) -> Option<(u64, Nudge)> {
        None
    }
}

impl<A: Application> Scene for A {
    fn attend(&self, world: &World, process: usize, command: Command) -> Option<(u64, Reply)> {
        match command {
            Command::Handle { run, wait } => {
                let (delay, ending) = self.handle(world, process, run, &wait);
                let texts = match ending {
                    Ending::Returned(json) => vec!["returned".into(), json.into()],
                    Ending::Threw => vec!["threw".into(), "it failed".into()],
                    Ending::Deferred { correlation_id, timeout_ms } => {
                        vec!["deferred".into(), "go".into(), correlation_id.into(), timeout_ms.to_string().into()]
                    }
                };
                Some((delay, Reply::List(texts)))
            }
            Command::Abort { run, .. } => {
                self.abort(world, process, run);
                None
            }
            Command::AwaitNudge => self.next_nudge(world, process).map(|(delay, nudge)| {
                let word = if matches!(nudge, Nudge::Close) { "close" } else { "wake" };
                (delay, Reply::Text(word.into(), Held(0)))
            }),
            other => panic!("nothing answers {other:?}"),
        }
    }
}

fn queue() -> Queue {
    let keys = Queue::raw_keys(&"q".into()).unwrap().into_iter().map(Into::into).collect();
    let (max_cycles, retention_ms) = (Some(MAX_CYCLES as f64), Some(RETENTION_MS as f64));
    Queue::new(QueueOptions { name: "q".into(), quota: None, max_cycles, retention_ms, seal_keys: None }, keys).unwrap()
}

pub fn parse<T: DeserializeOwned>(json: &Text) -> T {
    serde_json::from_slice(json.as_bytes()).unwrap()
}

#[derive(Deserialize)]
pub struct Parked {
    pub id: String,
    pub duplicate: bool,
}

pub async fn park(
    process: Process<'_>,
    payload: &str,
    correlation_id: &str,
    timeout_ms: u64,
) -> Result<Parked, Failure> {
    let listen = Listen::new(&"go".into(), &correlation_id.into(), timeout_ms as f64)?;
    Ok(parse(&to_json(&waits::park(&process, &queue(), envelope(payload).into(), None, listen).await?)))
}

/// Gives whether the signal was a duplicate.
pub async fn signal(process: Process<'_>, correlation_id: &str, data: &str) -> Result<bool, Failure> {
    let names = ["go".into(), correlation_id.into()];
    let delivery = waits::signal(&process, &queue(), names, Some(data.into()), None).await?;
    Ok(parse::<Value>(&to_json(&delivery))["duplicate"] == true)
}

pub async fn cancel(process: Process<'_>, id: &str) -> Result<bool, Failure> {
    waits::cancel(&process, &queue(), id.into()).await
}

pub async fn retry(process: Process<'_>, id: &str) -> Result<bool, Failure> {
    waits::retry(&process, &queue(), id.into()).await
}

/// A JSON array of the wait, or an empty one.
pub async fn get(process: Process<'_>, id: &str) -> Result<Text, Failure> {
    waits::get(&process, &queue(), id.into()).await
}

/// A JSON array of the first page of waits with this status.
pub async fn list(process: Process<'_>, status: &str) -> Result<Text, Failure> {
    let filter = Filter::new(None, Some(status.into()), [None, None])?;
    Ok(waits::list(&process, &queue(), filter, Text::default()).await?.0)
}

pub async fn find(process: Process<'_>, start: &str) -> Result<Vec<String>, Failure> {
    waits::find(&process, &queue(), start.into()).await
}

/// The count of each status.
pub async fn stats(process: Process<'_>) -> Result<Value, Failure> {
    Ok(parse(&waits::stats(&process, &queue()).await?))
}

pub async fn count_overdue(process: Process<'_>) -> Result<Value, Failure> {
    Ok(parse::<Value>(&to_json(&waits::survey(&process, &queue()).await?))["overdue"].take())
}

/// Works until it is closed, or if `is_drain` until nothing is due. Gives the number of handler runs.
pub async fn work(process: Process<'_>, is_drain: bool) -> Result<usize, Failure> {
    let settings = WorkSettings::new(WorkOptions {
        concurrency: Some(CONCURRENCY as f64),
        lease_ms: Some(LEASE_MS as f64),
        max_attempts: Some(MAX_ATTEMPTS as f64),
        backoff_ms: Some(10.0),
        poll_ms: None,
        handler_timeout_ms: Some(HANDLER_TIMEOUT_MS as f64),
    })?;
    Ok(waits::work(&process, &queue(), settings, is_drain).await? as usize)
}
