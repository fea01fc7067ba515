//! What a seed chooses before its run: the faults, the waits, the workers and the calls.

use serde_json::{Value, json};

use crate::canonical::Digest;
use crate::simulation::samples::envelope;
use crate::simulation::waits_api::{self as api, Call, QueueSetup};
use crate::simulation::worker_host::WorkerSetup;
use crate::simulation::world::{Dice, Odds};
use crate::waits::worker::WorkOptions;

pub const WAITS: usize = 5;
pub const CORRELATION_IDS: [&str; 3] = ["a", "b", "c"];
pub const VETO: &str = "no";
pub const TIMEOUT_MS: u64 = 500;
pub const CONCURRENCY: usize = 2;
pub const LEASE_MS: u64 = 300;
pub const MOST_ATTEMPTS: u64 = 3;
/// The last of them drains. The others work until they are closed.
pub const WORKERS: usize = 3;
/// From this one on, each worker drains what the others left, and is never closed.
pub const FIRST_RESCUER: usize = 100;
pub const MAX_REQUEST_BYTES: usize = 6000;

/// What a wait listens for in its first cycle.
pub struct Listening {
    pub on: Vec<&'static str>,
    pub need: usize,
    pub has_veto: bool,
}

impl Listening {
    fn is_plain(&self) -> bool {
        self.on.len() == 1 && !self.has_veto
    }

    fn id(&self, payload: usize) -> String {
        let hash =
            serde_json::from_str::<Value>(&envelope(&payload.to_string(), &payload.to_string())).unwrap()["intentHash"]
                .take();
        let parts = if self.is_plain() { json!([hash, "go", self.on[0]]) } else { json!([hash]) };
        Digest::of(parts.to_string().as_bytes()).as_str()[..32].into()
    }
}

pub struct Plan {
    pub queue: QueueSetup,
    /// Nothing fails, crashes or blocks.
    pub is_calm: bool,
    pub odds: Odds,
    /// The handler of the first wait kills its process.
    pub has_poison: bool,
    /// Handlers may block their process, for longer than a lease.
    pub has_blocking: bool,
    /// With a limit, some results are over it.
    pub max_request_bytes: Option<usize>,
    /// By payload.
    pub listenings: Vec<Listening>,
    pub ids: Vec<String>,
}

impl Plan {
    pub fn new(dice: &Dice) -> Self {
        let one_in = |count| dice.below(count) == 0;
        let listening = |payload: usize| {
            let count = if one_in(2) { 1 } else { 1 + dice.below(3) };
            let on = (0..count as usize).map(|at| CORRELATION_IDS[(payload + at) % 3]).collect();
            Listening { on, need: 1 + dice.below(count) as usize, has_veto: one_in(3) }
        };
        let (is_calm, listenings) = (one_in(4), (0..WAITS).map(listening).collect::<Vec<_>>());
        Self {
            queue: QueueSetup { is_sealed: one_in(2) },
            is_calm,
            odds: if is_calm { Odds::default() } else { Odds { fault: dice.below(150), crash: dice.below(2) * 4 } },
            has_poison: !is_calm && one_in(3),
            has_blocking: !is_calm && one_in(4),
            max_request_bytes: (!is_calm && one_in(4)).then_some(MAX_REQUEST_BYTES),
            ids: listenings.iter().enumerate().map(|(payload, listening)| listening.id(payload)).collect(),
            listenings,
        }
    }

    pub fn park(&self, payload: usize) -> Call {
        let listening @ Listening { on, need, has_veto } = &self.listenings[payload];
        let condition = match listening.is_plain() {
            true => api::on(on[0], TIMEOUT_MS),
            false => api::condition(on, *need, if *has_veto { &[VETO] } else { &[] }, TIMEOUT_MS),
        };
        Call::park(&payload.to_string(), &payload.to_string(), condition)
    }

    pub fn worker(&self, dice: &Dice, number: usize) -> WorkerSetup {
        let options = WorkOptions {
            concurrency: Some(CONCURRENCY as f64),
            lease_ms: Some(LEASE_MS as f64),
            max_attempts: Some((MOST_ATTEMPTS - dice.below(3) / 2) as f64),
            backoff_ms: Some(10.0),
            grace_ms: (dice.below(2) == 0).then(|| dice.below(200) as f64),
            is_drain: number >= WORKERS - 1,
            takes_vetoes: dice.below(3) > 0,
            ..WorkOptions::default()
        };
        let close_after_ms = (number < FIRST_RESCUER).then(|| dice.below(2000));
        WorkerSetup { number, queue: self.queue, options, close_after_ms }
    }

    /// Each with its delay. A signal's data is its number, and it may come before a park, in time for it, or too late.
    /// A wait is steered at most once.
    pub fn calls(&self, dice: &Dice) -> Vec<(u64, Call)> {
        let mut calls: Vec<_> = (0..WAITS).map(|payload| (dice.below(100), self.park(payload))).collect();
        for number in 0..5 {
            let correlation_id = CORRELATION_IDS.get(dice.below(4) as usize).unwrap_or(&VETO);
            calls.push((dice.below([100, 900][number % 2]), Call::signal(correlation_id, &number.to_string())));
        }
        for id in &self.ids {
            let call = match dice.below(16) {
                0 => Call::cancel(id, false),
                1 | 2 => Call::cancel(id, true),
                3 | 4 => Call::steer(id, json!({ "reschedule": { "timeoutMs": 1 + dice.below(TIMEOUT_MS) } })),
                5 => Call::erase(id),
                _ => continue,
            };
            calls.push((dice.below(900), call));
        }
        if dice.below(5) == 0 {
            calls.extend([(dice.below(500), Call::pause(true)), (500 + dice.below(500), Call::pause(false))]);
        }
        calls
    }
}
