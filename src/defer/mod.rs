//! Park and resume: a session's deferred intents, stored under `defer:*`.

mod atomic;
mod blob;
mod kept;
pub mod keys;
mod log;
mod park;
mod plan;
mod portable;
mod reader;
mod resume;
mod seal;
mod token;

pub use atomic::{SCRIPTS, Scripting};
pub use keys::SessionId;
pub use park::{Park, ParkRequest, park};
pub use portable::ParkAdapter;
pub use resume::{Counters, Refusal, Resume, ResumeRequest, VerifyHash, resume};

pub const DEFAULT_QUOTA: f64 = 16.0;
pub const DEFAULT_CYCLE_CAP: f64 = 3.0;
/// How long counters and tokens are kept: 14 days.
pub const RETENTION_SECONDS: f64 = 1_209_600.0;
