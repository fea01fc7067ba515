//! The life of one key's run. JavaScript keeps each run with its phase, reports events, and does as it is told.

/// The statuses with which a run ends.
pub const END_STATUSES: [&str; 3] = ["ok", "error", "cancelled"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// There is no run, or it is over and forgotten.
    Absent,
    /// It is being created, or is in use.
    Open,
    /// `finish` has been called, and is waiting for the run to be created, or for the patch that sets its last status.
    Finishing,
    /// Its patch failed, and may be tried again.
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// `has_ended`: someone else has given the run one of the `END_STATUSES`.
    Ensure {
        has_ended: bool,
    },
    Finish,
    CreationFailed,
    Patched,
    PatchFailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Create a new run for the key. The phase is now the new run's, and an old run that is being finished is not
    /// disturbed.
    Create,
    /// Share the run's creation, or its finish.
    Join,
    Patch,
    Nothing,
}

pub fn step(phase: Phase, event: Event) -> (Action, Phase) {
    match (event, phase) {
        (Event::Ensure { has_ended: false }, Phase::Open) => (Action::Join, phase),
        (Event::Ensure { .. }, _) => (Action::Create, Phase::Open),
        (Event::Finish, Phase::Open | Phase::Unfinished) => (Action::Patch, Phase::Finishing),
        (Event::Finish, Phase::Finishing) => (Action::Join, phase),
        (Event::Finish, Phase::Absent) | (Event::CreationFailed | Event::Patched, _) => {
            (Action::Nothing, Phase::Absent)
        }
        (Event::PatchFailed, _) => (Action::Nothing, Phase::Unfinished),
    }
}
