//! What a park or a resume will write, settled before its first write. Either path can carry it out.

use super::token::Token;
use crate::canonical::Text;
use crate::host::{Operand, ValueId};

pub(super) struct ParkPlan {
    pub counter: ValueId,
    pub pending: ValueId,
    pub blob: Operand,
    pub seconds: f64,
    pub limit: f64,
}

pub(super) struct CommitPlan {
    pub pending: ValueId,
    /// The blob as it was read.
    pub blob: ValueId,
    /// Its SHA-1, if Redis gave one. That still names the stored bytes when the client decodes them lossily.
    pub digest: Option<Text>,
    pub token: Token,
    /// `None` if there is no cap, or the adapter cannot count.
    pub cycle: Option<ValueId>,
    pub cap: f64,
    /// `None` if the adapter cannot give the slot back.
    pub counter: Option<ValueId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Claim {
    Won,
    Capped { cycles: f64 },
    Duplicate,
}
