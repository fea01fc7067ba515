//! Durable waits. The script in `lua/` owns their states. This code checks what goes in, verifies what comes out, and
//! runs the worker.

mod address;
mod batch;
mod condition;
mod history;
mod limits;
mod operation;
mod park;
mod queue;
mod record;
mod request;
mod reseal;
mod row;
mod seals;
mod signal;
mod view;
pub mod worker;

pub use batch::{Answer, Submission, run};
pub use condition::{Condition, ConditionArgs};
pub use limits::{MAX_JSON_BYTES, MAX_NAME_BYTES, TEN_YEARS_MS};
pub use queue::{DEFAULT_NAME, Queue, QueueOptions};
pub use request::Request;

use crate::host::Script;

/// `build.rs` joins it from the files of `lua/`.
static SCRIPT: Script = Script::new(include_str!(concat!(env!("OUT_DIR"), "/waits.lua")));
pub static SCRIPTS: [&Script; 1] = [&SCRIPT];
