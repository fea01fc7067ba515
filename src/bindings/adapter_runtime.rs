//! Side effects, manifests and the run registry's decisions.

use napi_derive::napi;

use super::value::{Fault, or_fault};
use crate::adapter_runtime::registry::{self, Action, END_STATUSES, Event, Phase};
use crate::adapter_runtime::{capabilities, side_effects::SideEffect};
use crate::canonical::Text;
use crate::host::Code;

#[napi]
pub const UNSUPPORTED_LEVEL: &str = capabilities::UNSUPPORTED.0;
#[napi]
pub const UNSUPPORTED_MODE: &str = capabilities::UNSUPPORTED.1;

#[napi(catch_unwind)]
pub fn supports_native_replay(levels: Vec<String>) -> bool {
    capabilities::supports_native_replay(levels.iter().map(String::as_str))
}

#[napi(catch_unwind)]
pub fn side_effect_of_tool(name: String) -> &'static str {
    SideEffect::of_tool(&name).as_str()
}

#[napi(catch_unwind)]
pub fn check_end_status(status: Text) -> napi::Either<bool, Fault> {
    let is_known = status.as_str().is_some_and(|status| END_STATUSES.contains(&status));
    let message = || format!("status must be one of {END_STATUSES:?}, got {}", status.quoted().to_utf8());
    or_fault(is_known.then_some(true).ok_or_else(|| Code::InvalidArgValue.with(message())))
}

#[napi]
pub enum RunEvent {
    Ensure,
    Finish,
    CreationFailed,
    Patched,
    PatchFailed,
}

#[napi]
pub enum RunAction {
    Create,
    Join,
    Patch,
    Nothing,
}

/// Only Rust reads a phase. JavaScript keeps its place in this list, and forgets a run at 0.
const PHASES: [Phase; 4] = [Phase::Absent, Phase::Open, Phase::Finishing, Phase::Unfinished];

/// What to do about an event, and the run's next phase. `status` is the run's own, if it has one yet.
#[napi(catch_unwind)]
pub fn step_run(phase: u32, event: RunEvent, status: Option<String>) -> (RunAction, u32) {
    let event = match event {
        RunEvent::Ensure => Event::Ensure { has_ended: status.is_some_and(|status| END_STATUSES.contains(&&*status)) },
        RunEvent::Finish => Event::Finish,
        RunEvent::CreationFailed => Event::CreationFailed,
        RunEvent::Patched => Event::Patched,
        RunEvent::PatchFailed => Event::PatchFailed,
    };
    let (action, next) = registry::step(PHASES[phase as usize], event);
    let action = match action {
        Action::Create => RunAction::Create,
        Action::Join => RunAction::Join,
        Action::Patch => RunAction::Patch,
        Action::Nothing => RunAction::Nothing,
    };
    (action, PHASES.iter().take_while(|&&known| known != next).count() as u32)
}
