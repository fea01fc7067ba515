//! What becomes of a wait when its handler ends.

use super::WorkSettings;
use crate::canonical::Text;
use crate::host::{Failure, Operand, Reply};
use crate::waits::seals::Sealed;
use crate::waits::{Listen, Queue, limits};

const MAX_ERROR_CHARS: usize = 2000;

/// How a run of the handler ended.
pub enum Ending {
    /// The result's JSON, which is empty for none, or why it has no JSON.
    Returned(Result<Text, String>),
    Deferred(Listen),
    Failed(String),
}

fn reason(failure: Failure) -> String {
    failure.message().into()
}

impl Ending {
    /// From the reply to `Command::Handle`.
    pub fn read(reply: Reply) -> Self {
        let Reply::List(mut texts) = reply else { return Self::Failed("the handler did not run".into()) };
        match &mut texts[..] {
            [word, json] if word.as_bytes() == b"returned" => {
                let refusal = (!json.is_empty()).then(|| limits::json("result", json).err()).flatten();
                Self::Returned(refusal.map_or_else(|| Ok(std::mem::take(json)), |failure| Err(reason(failure))))
            }
            [word, message] if word.as_bytes() == b"unstorable" => Self::Returned(Err(message.to_utf8().into())),
            [_deferred, signal, correlation_id, timeout_ms] => {
                let listen = Listen::new(signal, correlation_id, timeout_ms.to_utf8().parse().unwrap_or(f64::NAN));
                listen.map_or_else(|failure| Self::Failed(reason(failure)), Self::Deferred)
            }
            threw => Self::Failed(threw.last().map(|message| message.to_utf8().into()).unwrap_or_default()),
        }
    }
}

/// What the worker tells Redis of a wait that it holds.
#[derive(Clone)]
pub enum Report {
    Renew,
    Done(Result<Text, String>),
    Retry { delay_ms: f64, error: String },
    Dead { error: String },
    Defer { timeout_ms: f64, target: Text },
}

/// The wait, as far as its report depends on it.
pub struct Subject<'a> {
    pub id: &'a Text,
    pub body: &'a Text,
    pub cycle: u64,
    pub attempt: u64,
}

impl Report {
    /// `chance` gives a number from 0 to 1.
    pub fn of(
        ending: Ending,
        wait: Subject,
        queue: &Queue,
        settings: &WorkSettings,
        chance: impl FnOnce() -> f64,
    ) -> Self {
        match ending {
            Ending::Returned(result) => Self::Done(result),
            Ending::Failed(error) if settings.is_final(wait.attempt) => Self::Dead { error },
            Ending::Failed(error) => Self::Retry { delay_ms: settings.backoff(wait.attempt, chance()), error },
            Ending::Deferred(_) if wait.cycle as f64 >= queue.max_cycles => {
                Self::Dead { error: "cycle_cap_exceeded".into() }
            }
            Ending::Deferred(Listen { address, timeout_ms }) => {
                let listening = queue.seals.stamp(Sealed::Wait { id: wait.id, address: &address, body: wait.body });
                Self::Defer {
                    timeout_ms,
                    target: Text::concat(&[address.digest().as_bytes(), b" ", listening.as_bytes()]),
                }
            }
        }
    }

    /// Its kind and two operands, as `exchange.lua` takes them.
    pub fn spell(&self) -> [Operand; 3] {
        let stored = |error: &str| Text::from(error.chars().take(MAX_ERROR_CHARS).collect::<String>()).quoted().into();
        match self {
            Self::Renew => ["renew", "", ""].map(Into::into),
            Self::Done(Ok(result)) => ["done".into(), result.clone().into(), "".into()],
            Self::Done(Err(error)) => ["done".into(), "".into(), stored(error)],
            Self::Retry { delay_ms, error } => ["retry".into(), (*delay_ms).into(), stored(error)],
            Self::Dead { error } => ["dead".into(), "".into(), stored(error)],
            Self::Defer { timeout_ms, target } => ["defer".into(), (*timeout_ms).into(), target.clone().into()],
        }
    }

    pub fn bytes(&self) -> usize {
        if let Self::Done(Ok(result)) = self { result.len() } else { 0 }
    }
}
