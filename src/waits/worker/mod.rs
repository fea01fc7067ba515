//! The worker: it claims waits that are due, has their handlers run, and reports to Redis how each run ended.
//!
//! It is a state machine that does no I/O and has no clock. Its host, `lib/waits/worker.js` or the simulation, gives it
//! events with `handle`. The host takes actions from it with `poll`, requests for Redis with `transmit`, and the time
//! of its next step with `next_deadline`.
//!
//! # Terms
//!
//! - An **exchange** is the worker's one kind of request to Redis. It reports on the waits that the worker holds, does
//!   a share of the queue's upkeep (deadlines, expired leases, cleanup), and claims more waits.
//! - A **lease** is the right to run a claimed wait. It expires after `leaseMs` unless the worker renews it.
//! - A **job** is a wait that this worker has claimed. It lasts until Redis has accepted or refused its outcome.
//! - A **report** is what an exchange says of one job: either a renewal of its lease, or its **outcome**, such as done,
//!   failed or deferred. To **hand back** a wait is to make it ready again without counting the attempt.
//! - A **drain** is a worker that ends once nothing is due.
//!
//! # Invariants
//!
//! - The worker awaits one exchange at a time, and never sends one again. After a failure it builds a new one.
//! - Redis accepts a report only under the wait's current lease, so an outcome that is reported twice counts once.
//! - Each exchange names the last claim whose waits came. So Redis can give again a claim whose reply was lost.
//! - The worker counts a lease from when it sent the exchange, so it never thinks that a lease lasts longer than Redis
//!   does. It starts no handler after that time, and aborts one that is still running.
//!
//! # Files, in reading order
//!
//! - `events.rs` and `settings.rs`: what goes in and comes out, and the options.
//! - `job.rs`: one claimed wait.
//! - `sending.rs`, `exchange.rs` and `answers.rs`: when an exchange goes out, its fields, and what follows from its
//!   answer or its failure. `../lua/working.lua` is Redis's side.
//! - This file starts and aborts handlers, and closes the worker.

mod answers;
mod events;
mod exchange;
mod job;
mod sending;
mod settings;

use std::collections::VecDeque;

pub use events::{Action, Ending, Event, Trouble};
pub use exchange::{Exchange, Exchanged};
use job::{Job, Stage};
use sending::InFlight;
pub use settings::{WorkOptions, WorkSettings};

use super::Queue;
use super::address::digest;
use super::queue::Settings;
use super::rules::Backoff;
use crate::host::Code;

/// How long a closing worker waits for handlers that it has told to stop, and for Redis when no lease is at stake.
const CLOSING_MS: f64 = 1000.0;

/// What the worker knows of its connection to Redis.
#[derive(Default)]
struct Link {
    in_flight: Option<InFlight>,
    /// The number of the last exchange sent, and of the last one answered.
    sent: u64,
    answered: u64,
    /// The number of the last exchange whose claimed waits have come.
    seen_claim: u64,
    sent_at: f64,
    answered_at: f64,
    round_trip_ms: f64,
    /// Redis's clock minus the worker's. It errs low, because Redis read its clock before the answer came.
    clock_offset: f64,
    /// The time until which an unanswered exchange could still claim waits, if it reached Redis.
    may_claim_until: Option<f64>,
    /// How many exchanges in a row have failed. While this is above 0, the worker sends only a `Purpose::Probe`.
    failures: u32,
    /// How many `Purpose::Work` exchanges in a row have failed.
    work_failures: u32,
    /// After a failure, the time of the next exchange. None is sent sooner.
    paused_until: Option<f64>,
    /// How many answers in a row have taken longer than a lease.
    slow_answers: u32,
    /// Whether the last exchange, probes aside, was a `Purpose::Lone`. Those take turns with other work.
    was_lone: bool,
    /// The last warning about the connection. It is not repeated, so that one outage is logged once.
    last_warning: Option<String>,
}

struct Closing {
    /// The last time at which the worker was open, or had a handler running.
    busy_at: f64,
    /// When running handlers are told to stop.
    stop_at: Option<f64>,
    /// When the worker stops waiting for handlers that still run. Their leases then expire, and other workers take
    /// over.
    abandon_at: Option<f64>,
}

pub struct Worker {
    id: String,
    queue: Settings,
    settings: WorkSettings,
    has_ended: bool,
    jobs: Vec<Job>,
    /// The id and version of each wait whose lease the next exchange takes away.
    lapsed: Vec<(String, u64)>,
    /// How many waits it has yet to claim one at a time, after a claim was withheld.
    single_claims: usize,
    link: Link,
    actions: VecDeque<Action>,
    /// When to look for work next. It is `None` while an exchange is looking, and once a drain has found nothing.
    poll_at: Option<f64>,
    is_subscribed: bool,
    is_publish_refused: bool,
    /// The queue's count of waits that were cancelled while they ran, as last seen. When it changes, the worker renews
    /// all its leases, and the answer says which of its waits were cancelled.
    interrupts: u64,
    closing: Option<Closing>,
    /// Why a drain would reject if it ended now.
    trouble: Option<Trouble>,
    /// The `Job::run` of the latest job.
    last_run: u64,
    handled: u64,
    failed: u64,
}

impl Worker {
    /// `id` is random. `now` is by any clock that never goes back, and `wall_now` is in milliseconds since 1970.
    pub fn new(queue: &Queue, settings: WorkSettings, id: &str, now: f64, wall_now: f64) -> Self {
        Self {
            id: id.into(),
            queue: queue.settings.clone(),
            settings,
            has_ended: false,
            jobs: Vec::new(),
            link: Link { clock_offset: wall_now - now, ..Link::default() },
            lapsed: Vec::new(),
            single_claims: 0,
            actions: VecDeque::new(),
            poll_at: Some(now),
            is_subscribed: false,
            is_publish_refused: false,
            interrupts: 0,
            closing: None,
            trouble: None,
            last_run: 0,
            handled: 0,
            failed: 0,
        }
    }

    pub fn handle(&mut self, event: Event, now: f64) {
        match event {
            Event::Wake => self.poll_by(now),
            Event::Subscribed(is_subscribed) => {
                // A message may have been missed while the subscription came or went.
                self.is_subscribed = is_subscribed;
                self.poll_by(now);
            }
            Event::Close => self.close(now),
            Event::Answered { number, answer } => self.take_answer(number, answer, now),
            Event::Failed { number, message, is_hopeless } => {
                self.take_failure(number, &message.to_utf8(), Trouble::Failed, is_hopeless, now);
            }
            Event::Ended { run, ending } => self.end_run(run, ending, now),
        }
    }

    /// The next action. A handler may block for long, so the host gives the time anew for each.
    pub fn poll(&mut self, now: f64) -> Option<Action> {
        if self.has_ended {
            return None;
        }
        if self.actions.is_empty() {
            self.check_request(now);
            self.check_handlers(now);
        }
        self.actions.pop_front().or_else(|| self.start_handler(now)).or_else(|| self.finish(now))
    }

    /// When `poll` or `transmit` will next have something to give, if no event comes first.
    pub fn next_deadline(&self) -> Option<f64> {
        if self.has_ended {
            return None;
        }
        let aborts = self.jobs.iter().filter_map(|job| job.abort_at(&self.settings));
        let closing = self.closing.iter().flat_map(|closing| [closing.stop_at, closing.abandon_at]).flatten();
        let request = self.link.in_flight.as_ref().map(InFlight::next_check);
        aborts.chain(closing).chain(request).chain(self.transmit_at()).chain(self.gives_up_at()).reduce(f64::min)
    }

    /// Has the worker look for work at `time` or sooner.
    fn poll_by(&mut self, time: f64) {
        self.poll_at = Some(self.poll_at.map_or(time, |poll_at| poll_at.min(time)));
    }

    fn close(&mut self, now: f64) {
        if self.closing.is_some() {
            return;
        }
        let stop_at = self.settings.grace_ms.map(|grace_ms| now + grace_ms);
        self.closing = Some(Closing { busy_at: now, stop_at, abandon_at: None });
        self.link.paused_until = self.link.paused_until.map(|at| at.min(now));
        // The worker stops waiting for the exchange in flight early enough to send one more, which recovers its claim.
        if let Some(in_flight) = self.link.in_flight.as_mut().filter(|_| self.jobs.is_empty()) {
            in_flight.hurry(now + CLOSING_MS / 2.0);
        }
    }

    fn end_run(&mut self, run: u64, ending: Ending, now: f64) {
        let Some(index) = self.jobs.iter().position(|job| job.run == run && job.is_running()) else { return };
        if let Some(closing) = &mut self.closing {
            closing.busy_at = now;
        }
        let threw = matches!(ending, Ending::Threw { .. });
        self.failed += u64::from(threw);
        // Redis would refuse the outcome of a job that has lost its lease, so none is reported.
        if self.jobs[index].is_lost {
            return drop(self.jobs.remove(index));
        }
        let backoff = if threw { self.backoff("", run) } else { Backoff { first_ms: 0.0, jitter: 0.0 } };
        self.jobs[index].end(ending, &self.queue, backoff);
    }

    /// Its jitter differs between waits, between runs and between workers.
    fn backoff(&self, wait: &str, run: u64) -> Backoff {
        let random = u16::from_str_radix(&digest(format!("{} {wait} {run}", self.id), 4), 16).unwrap_or_default();
        Backoff { first_ms: self.settings.backoff_ms, jitter: f64::from(random) / 65536.0 }
    }

    /// Aborts the handlers whose leases have run out, and takes a closing worker through its two deadlines.
    fn check_handlers(&mut self, now: f64) {
        for job in &mut self.jobs {
            if job.abort_at(&self.settings).is_some_and(|at| at <= now) {
                self.actions.extend(job.abort_for_lease());
            }
        }
        let Some(closing) = &mut self.closing else { return };
        if closing.stop_at.take_if(|at| *at <= now).is_some() {
            closing.abandon_at = Some(now + CLOSING_MS);
            for job in &mut self.jobs {
                job.was_stopped = true;
                self.actions.extend(job.abort(Code::WorkerClosing, "The worker is closing, and graceMs has passed"));
            }
        }
        if closing.abandon_at.take_if(|at| *at <= now).is_some() {
            self.jobs.retain(|job| !job.is_running());
        }
    }

    /// Starts the handler of the first job that may start. A closing worker hands back a job that may not.
    ///
    /// Handlers that block the event loop one after another would let the leases run out. So once a job's renewal is
    /// due, its handler waits for that renewal, unless Redis has only just answered.
    fn start_handler(&mut self, now: f64) -> Option<Action> {
        let is_answer_fresh = now < self.link.answered_at + self.settings.lease_ms / 6.0;
        for job in self.jobs.iter_mut().filter(|job| job.is_unstarted()) {
            let is_lease_fresh = job.renewal_at(&self.settings).is_some_and(|at| now < at);
            let is_timely = is_lease_fresh || is_answer_fresh && !job.is_in_doubt;
            if is_timely && now < job.lease_end(&self.settings) && !job.was_stopped {
                self.handled += 1;
                return job.start();
            }
            if self.closing.is_some() {
                job.stage = Stage::hand_back(0);
            }
        }
        None
    }

    /// When a closing worker ends even if Redis has not answered. It waits while a handler runs, while one of its
    /// leases may still hold, and while an unanswered exchange could still claim.
    fn gives_up_at(&self) -> Option<f64> {
        let closing = self.closing.as_ref().filter(|_| !self.jobs.iter().any(Job::is_running))?;
        let leases = self.jobs.iter().map(|job| job.lease_end(&self.settings));
        Some(leases.chain(self.link.may_claim_until).fold(closing.busy_at + CLOSING_MS, f64::max))
    }

    fn finish(&mut self, now: f64) -> Option<Action> {
        let is_idle = self.jobs.is_empty() && self.link.answered == self.link.sent;
        let is_done = is_idle && (self.closing.is_some() || self.settings.is_drain && self.poll_at.is_none());
        if !is_done && self.gives_up_at().is_none_or(|at| now < at) {
            return None;
        }
        self.has_ended = true;
        let trouble = self.trouble.take().filter(|_| self.settings.is_drain);
        Some(Action::Finish { handled: self.handled, failed: self.failed, trouble })
    }
}
