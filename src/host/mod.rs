//! What a protocol, such as park or resume, needs from outside: Redis, keys, time and logs. `bindings` implements
//! `Host` for Node, and the simulation implements it without Node.

mod command;
mod failure;
mod join;
mod json;
mod script;
mod script_error;

pub use command::{Command, Operand, Reply, ValueId};
pub use failure::{Code, Failure, Thrown};
pub use join::{join, join_all};
pub use json::{Verbatim, to_json};
pub use script::Script;
pub use script_error::ScriptError;

use serde::Serialize;

use crate::canonical::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warn,
}

pub trait Host {
    /// Sends the command whether or not the result is awaited, so two commands can be in flight together.
    fn send(&self, command: Command<'_>) -> impl Future<Output = Result<Reply, Thrown>>;

    /// Starts a job whose cost grows with `bytes`: off the event loop, if it would stall it.
    fn compute<T, Job>(&self, bytes: usize, job: Job) -> impl Future<Output = T>
    where
        T: Send + 'static,
        Job: FnOnce() -> T + Send + 'static;

    /// Passes a raw key through the caller's `rk`.
    fn key(&self, raw: Text) -> Result<ValueId, Thrown>;

    /// The text of a key that `rk` gave, of a blob or of a reply.
    fn text(&self, value_id: ValueId) -> Result<Text, Thrown>;

    /// Passes a raw key through `rk`, and gives the text of the result.
    fn key_text(&self, raw: Text) -> Result<Text, Thrown>;

    /// Has the host keep a text.
    fn store_text(&self, text: Text) -> Result<ValueId, Thrown>;

    /// Makes the caller's value of a JSON text that the host keeps.
    fn parse(&self, json: ValueId) -> Result<ValueId, Thrown>;

    /// Has later calls on this client leave scripts alone.
    fn forgo_scripts(&self);

    /// After `NOSCRIPT`, whether this call should send the script's source. It should not if another call on this
    /// client has sent the source since this call sent the digest.
    fn claim_source(&self, script: &Script) -> bool;

    /// A failing logger is ignored.
    fn log(&self, level: Level, message: &str, fields: &impl Serialize);

    /// The time now, in ISO form.
    fn timestamp(&self) -> Result<Text, Thrown>;

    /// Milliseconds on a clock that never goes back.
    fn now(&self) -> f64;

    /// 32 random hex digits.
    fn unique_id(&self) -> String;
}

/// Tells whoever listens that a session's quota refused a park. A failing listener changes nothing.
pub async fn report_limit(host: &impl Host, subject: &impl Serialize, limit: f64, observed: f64) {
    #[derive(Serialize)]
    struct Event<S> {
        resource: &'static str,
        subject: S,
        limit: f64,
        observed: f64,
    }
    let event = to_json(&Event { resource: "defer_quota", subject, limit, observed });
    let _ = host.send(Command::ReportLimit { event }).await;
}
