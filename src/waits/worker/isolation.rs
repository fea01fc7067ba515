//! Limits which waits that have lost a lease may run together, across all the workers of a process.
//!
//! A wait that lost a lease may be what crashed the process. If it crashes the next one too, every wait that runs
//! beside it loses an attempt, and an innocent wait could die of that. So each claimed wait has a **risk**:
//!
//! - 0 if it has lost no lease in this cycle;
//! - 1 if it has;
//! - 2 if it has, and this is its last attempt.
//!
//! Two waits run together only if their risks add up to 2 at most. So a last attempt of risk 2 never runs beside
//! another wait that has lost a lease. `claims.take` in `../lua/claims.lua` applies the same rule within one claim.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_RISK: u8 = 2;

/// The risks of all the workers of a process, which share one of these.
#[derive(Clone, Default)]
pub struct Isolation(Arc<Mutex<Risks>>);

#[derive(Default)]
struct Risks {
    /// By worker, the highest risk among the waits that it holds, if that is above 0.
    highest: HashMap<String, u8>,
    /// The worker that holds the reservation, which is the right to claim risky waits. If two claimed at once, neither
    /// could allow for what the other is about to get.
    reserved_by: Option<String>,
    /// The workers that are closing.
    closing: HashSet<String>,
}

/// One worker's part in an `Isolation`. Dropping it removes the worker's risk and its reservation.
pub(super) struct Membership {
    isolation: Isolation,
    worker: String,
}

impl Membership {
    pub fn new(isolation: Isolation, worker: String) -> Self {
        Self { isolation, worker }
    }

    fn risks(&self) -> MutexGuard<'_, Risks> {
        self.isolation.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn allowed_by(&self, risks: &Risks, own: u8) -> u8 {
        let others = risks.highest.iter().filter(|(worker, _)| **worker != self.worker).map(|(_, risk)| *risk);
        MAX_RISK - others.fold(own, u8::max)
    }

    /// The highest risk of a wait that could start now. `own` is the highest risk among this worker's jobs.
    pub fn allowed(&self, own: u8) -> u8 {
        self.allowed_by(&self.risks(), own)
    }

    /// Takes the reservation, and gives `allowed`. No other worker claims a risky wait until this one calls `set_risk`.
    /// Gives `None` if another worker holds the reservation.
    pub fn reserve(&self, own: u8) -> Option<u8> {
        let mut risks = self.risks();
        let is_ours = *risks.reserved_by.get_or_insert_with(|| self.worker.clone()) == self.worker;
        is_ours.then(|| self.allowed_by(&risks, own))
    }

    pub fn mark_closing(&self) {
        self.risks().closing.insert(self.worker.clone());
    }

    /// Whether another worker that is still open holds a risky wait.
    pub fn has_busy_neighbour(&self) -> bool {
        let risks = self.risks();
        risks.highest.keys().any(|worker| *worker != self.worker && !risks.closing.contains(worker))
    }

    /// Ends this worker's reservation, and records `own` as the highest risk among its jobs.
    pub fn set_risk(&self, own: u8) {
        let mut risks = self.risks();
        risks.reserved_by.take_if(|reserved_by| *reserved_by == self.worker);
        if own > 0 {
            risks.highest.insert(self.worker.clone(), own);
        } else {
            risks.highest.remove(&self.worker);
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.set_risk(0);
        self.risks().closing.remove(&self.worker);
    }
}
