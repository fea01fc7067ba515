//! What a park or a resume will write, settled before its first write. Either path can carry it out.

use super::token::Token;
use crate::canonical::Text;
use crate::host::{Held, Operand};

pub(super) struct ParkPlan {
    pub counter: Held,
    pub pending: Held,
    pub blob: Operand,
    pub seconds: f64,
    pub limit: f64,
}

pub(super) struct CommitPlan {
    pub pending: Held,
    /// The blob as it was read.
    pub blob: Held,
    /// Its SHA-1, if Redis gave one. That still names the stored bytes when the client decodes them lossily.
    pub digest: Option<Text>,
    pub token: Token,
    /// `None` if there is no cap, or the adapter cannot count.
    pub cycle: Option<Held>,
    pub cap: f64,
    /// `None` if the adapter cannot give the slot back.
    pub counter: Option<Held>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Claim {
    Won,
    Capped { cycles: f64 },
    Duplicate,
}
