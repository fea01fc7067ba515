//! What Rust asks of `lib/bridge/`, and how each request is spelled.

use napi_derive::napi;

use super::value::{Argument, arguments};
use crate::host::{Command, Held};

/// A request that goes through the threadsafe function, and is answered later.
#[napi]
pub enum Request {
    Get,
    Set,
    SetIfAbsent,
    Del,
    Incr,
    Decr,
    Expire,
    IncrCheck,
    EvalSha,
    Eval,
    Pause,
    ReportLimit,
    /// A job off the event loop has ended. It needs only an answer, which polls the call.
    Computed,
}

/// A request made while a call is being polled, and answered at once.
#[napi]
pub enum Favor {
    Key,
    Text,
    SpellKey,
    Hold,
    Parse,
    ForgoScripts,
    ClaimSource,
    Log,
    Timestamp,
    Deliver,
    Refuse,
    Resolve,
    Rethrow,
    Reject,
}

/// Appends one request to a message: its kind, the slot for its answer, the number of operands, and those.
pub fn append(message: &mut Vec<Argument>, request: Request, slot: Held, operands: Vec<Argument>) {
    message.extend([(request as u32).into(), slot.into(), (operands.len() as u32).into()]);
    message.extend(operands);
}

pub fn spell(command: Command) -> (Request, Vec<Argument>) {
    match command {
        Command::Get { key } => (Request::Get, arguments![key]),
        Command::Set { key, value, seconds } => (Request::Set, arguments![key, value, seconds]),
        Command::SetIfAbsent { key, value, seconds } => (Request::SetIfAbsent, arguments![key, value, seconds]),
        Command::Del { key } => (Request::Del, arguments![key]),
        Command::Incr { key } => (Request::Incr, arguments![key]),
        Command::Decr { key } => (Request::Decr, arguments![key]),
        Command::Expire { key, seconds } => (Request::Expire, arguments![key, seconds]),
        Command::IncrCheck { key, seconds, max } => (Request::IncrCheck, arguments![key, seconds, max]),
        Command::Script { script, by_source, keys, arguments } => {
            let (request, script) =
                if by_source { (Request::Eval, script.source) } else { (Request::EvalSha, script.sha()) };
            let lead = [script.into(), (keys.len() as u32).into()].into_iter();
            (request, lead.chain(keys.iter().chain(arguments).cloned().map(Into::into)).collect())
        }
        Command::Pause { ms } => (Request::Pause, arguments![ms]),
        Command::ReportLimit { event } => (Request::ReportLimit, arguments![event]),
    }
}
