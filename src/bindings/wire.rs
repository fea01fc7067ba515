//! What Rust asks of `lib/bridge/`, and how each request is encoded.

use napi_derive::napi;

use super::value::Argument;
use crate::host::{Command, ValueId};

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
pub enum Callback {
    Key,
    Text,
    KeyText,
    StoreText,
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

/// Where a request's answer goes.
#[derive(Clone, Copy)]
pub struct Address {
    pub call_id: u32,
    pub value_id: ValueId,
}

/// Appends one request: its call, its kind, the value id for its answer, the number of operands, and those.
pub fn encode(out: &mut Vec<Argument>, to: Address, request: Request, operands: impl IntoIterator<Item = Argument>) {
    out.extend([to.call_id.into(), (request as u32).into(), to.value_id.into(), Argument::Undefined]);
    let first = out.len();
    out.extend(operands);
    out[first - 1] = ((out.len() - first) as u32).into();
}

pub fn encode_command(out: &mut Vec<Argument>, to: Address, command: Command) {
    macro_rules! request {
        ($kind:ident, $($operand:expr),*) => { encode(out, to, Request::$kind, [$($operand.into()),*]) };
    }
    match command {
        Command::Get { key } => request!(Get, key),
        Command::Set { key, value, seconds } => request!(Set, key, value, seconds),
        Command::SetIfAbsent { key, value, seconds } => request!(SetIfAbsent, key, value, seconds),
        Command::Del { key } => request!(Del, key),
        Command::Incr { key } => request!(Incr, key),
        Command::Decr { key } => request!(Decr, key),
        Command::Expire { key, seconds } => request!(Expire, key, seconds),
        Command::IncrCheck { key, seconds, max } => request!(IncrCheck, key, seconds, max),
        Command::Script { script, by_source, keys, arguments } => {
            let (request, script) =
                if by_source { (Request::Eval, script.source) } else { (Request::EvalSha, script.sha()) };
            let lead = [Argument::Static(script), (keys.len() as u32).into()].into_iter();
            encode(out, to, request, lead.chain(keys.iter().chain(arguments).cloned().map(Into::into)));
        }
        Command::Pause { ms } => request!(Pause, ms),
        Command::ReportLimit { event } => request!(ReportLimit, event),
    }
}
