//! Keeps apart the waits that have lost a lease, across all the workers of a process.
//!
//! Such a wait may be what crashed a process. Its risk is 1, or 2 on its last attempt, and two waits run together only
//! if their risks add up to 2 at most. So a last attempt never runs beside another wait that has lost a lease.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_RISK: u8 = 2;

/// One for each process.
#[derive(Clone, Default)]
pub struct Isolation(Arc<Mutex<Risks>>);

#[derive(Default)]
struct Risks {
    /// By worker, the highest risk among the waits that it holds, if that is above 0.
    highest: HashMap<String, u8>,
    /// The one worker that has a claim of risky waits in flight.
    claimer: Option<String>,
    closing: HashSet<String>,
}

/// A worker's part in it, which ends when this is dropped.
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

    /// The highest risk that could run now, beside this worker's own of `own`.
    pub fn allowed(&self, own: u8) -> u8 {
        self.allowed_by(&self.risks(), own)
    }

    /// As `allowed`, for a claim. No other worker claims a risky wait until this one calls `settle`. `None` if another
    /// is claiming one now.
    pub fn reserve(&self, own: u8) -> Option<u8> {
        let mut risks = self.risks();
        let is_ours = *risks.claimer.get_or_insert_with(|| self.worker.clone()) == self.worker;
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

    /// Ends this worker's reservation, and says what it holds now.
    pub fn settle(&self, own: u8) {
        let mut risks = self.risks();
        risks.claimer.take_if(|claimer| *claimer == self.worker);
        if own > 0 {
            risks.highest.insert(self.worker.clone(), own);
        } else {
            risks.highest.remove(&self.worker);
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.settle(0);
        self.risks().closing.remove(&self.worker);
    }
}
