//! What a park or a resume will write, settled before its first write. Either path can carry it out.

use super::token::Token;
use crate::canonical::Text;
use crate::host::{Operand, ValueId};

pub(super) struct ParkPlan {
    pub counter: ValueId,
    pub pending: ValueId,
    /// The key of the session's list of kept intents.
    pub list: ValueId,
    pub session: Text,
    pub intent_hash: Text,
    pub signal: Text,
    pub replaces: bool,
    pub now: f64,
    pub blob: Operand,
    pub seconds: f64,
    pub limit: f64,
}

pub(super) struct CommitPlan {
    /// The key that the blob was read from, and the raw key to which a park would move it.
    pub source: ValueId,
    pub kept_key: Text,
    /// The blob as it was read.
    pub blob: ValueId,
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
