//! Durable waits. `model.rs` explains the whole system, and is the place to start.
//!
//! - What a wait is: `model`, `address`, `condition`, and `codec` for its stored form.
//! - How it changes: `rules`, `approval`, and the script in `lua/`.
//! - How calls reach Redis: `request` runs each, `batch` has them share scripts, and `script` has their operations.
//! - The calls: `park`, `signal`, `steering`, `listing`, `feed`, `health`, and `worker`.
//! - What comes back: `row` fetches and verifies a wait, with `seals` and `cipher`, and `view` writes it for the caller.
//! - The queue: `queue` has its settings, `format` its version and keys, and `migrate` reads the old formats.

mod address;
mod approval;
mod batch;
mod cipher;
mod codec;
mod condition;
mod feed;
mod format;
mod health;
mod limits;
mod listing;
mod migrate;
mod model;
mod park;
mod queue;
mod request;
mod row;
mod rules;
mod script;
mod seals;
mod signal;
mod steering;
#[cfg(test)]
mod tests;
mod view;
pub mod worker;

pub use condition::{Condition, ConditionArgs};
pub use limits::{MAX_JSON_BYTES, MAX_NAME_BYTES, TEN_YEARS_MS};
pub use queue::{DEFAULT_NAME, Queue, QueueOptions};
pub use request::{Request, Response, Submission, run};
pub use script::SCRIPT;
