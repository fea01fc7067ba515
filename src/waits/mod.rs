//! Durable waits: many intents a session, early signals, timeouts and crash recovery. Each change is one script.

mod address;
mod control;
mod diagnose;
mod inspect;
mod limits;
mod park;
mod queue;
mod row;
mod seals;
mod signal;
mod worker;

pub use address::Listen;
pub use control::{cancel, retry};
pub use diagnose::{find, survey};
pub use inspect::{Filter, get, list, stats};
pub use limits::MAX_JSON_BYTES;
pub use park::park;
pub use queue::{DEFAULT_NAME, Queue, QueueOptions};
pub use signal::signal;
pub use worker::{WorkOptions, WorkSettings, work};

pub static SCRIPTS: [&crate::host::Script; 11] = [
    &control::CANCEL,
    &control::RETRY,
    &diagnose::FIND,
    &diagnose::SURVEY,
    &inspect::GET,
    &inspect::LIST,
    &inspect::STATS,
    &park::PARK,
    &signal::SIGNAL,
    &signal::FAN_OUT,
    &worker::EXCHANGE,
];

/// The script made of these files of `lua/`, after `queue.lua`.
macro_rules! script {
    ($($name:literal),+) => {
        $crate::host::Script::new(concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/waits/lua/queue.lua")),
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/waits/lua/", $name, ".lua"))),+
        ))
    };
}
use script;
