//! The worker, as a machine that does no I/O and has no clock. Its host gives it events with `handle`, and takes from
//! it actions with `poll`, exchanges with `transmit`, and the time of its next step with `next_deadline`.
//!
//! It has one exchange in flight at a time, which carries all that has piled up since the last. No exchange is ever
//! sent twice: reports are fenced by their leases, and the next exchange undoes a claim whose reply was lost.

mod answers;
mod events;
mod exchange;
mod isolation;
mod job;
mod report;
mod sending;
mod settings;
mod throttle;

use std::collections::VecDeque;

pub use events::{Action, Ending, Event, Trouble};
pub use exchange::{Exchange, Exchanged};
pub use isolation::Isolation;
use isolation::Membership;
use job::{Job, Stage};
use report::Report;
use sending::InFlight;
pub use settings::{WorkOptions, WorkSettings};
use throttle::Throttle;

use super::Queue;
use super::queue::Settings;
use crate::canonical::Digest;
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
    sent_at: f64,
    answered_at: f64,
    round_trip_ms: f64,
    /// Redis's clock less the worker's, erring low.
    clock_offset: f64,
    /// Until then, an exchange that has not been answered could still claim.
    may_claim_until: Option<f64>,
    /// How many exchanges in a row have failed. After one has, only small ones are sent until Redis answers.
    failures: u32,
    failed_at: f64,
    /// How many exchanges for work have failed since one was answered, with no large outcome to blame.
    unexplained_failures: u32,
    paused_until: Option<f64>,
    /// How many answers in a row have taken longer than a lease.
    slow_answers: u32,
    /// Whether the last exchange carried one large outcome, and nothing else.
    was_lone: bool,
    /// So that one outage is logged once.
    last_warning: Option<String>,
}

struct Closing {
    /// The last time at which the worker was open, or had a handler running.
    busy_at: f64,
    /// When running handlers are told to stop.
    stop_at: Option<f64>,
    /// When those that have not stopped are left to their leases.
    abandon_at: Option<f64>,
}

pub struct Worker {
    id: String,
    queue: Settings,
    settings: WorkSettings,
    /// `None` once the worker has ended.
    isolation: Option<Membership>,
    jobs: Vec<Job>,
    link: Link,
    throttle: Throttle,
    actions: VecDeque<Action>,
    /// When to look for work next. A drain that has found none does not look again.
    poll_at: Option<f64>,
    is_subscribed: bool,
    is_publish_refused: bool,
    /// Whether a wait that has lost a lease was due at the last look.
    sees_risky: bool,
    /// When it last claimed a wait, or else started.
    claimed_at: f64,
    /// The queue's count of interrupted waits, as last seen.
    interrupts: f64,
    closing: Option<Closing>,
    trouble: Option<Trouble>,
    last_run: u64,
    handled: u64,
    failed: u64,
}

impl Worker {
    /// `id` is random. `now` is by any clock that never goes back, and `wall_now` is in milliseconds since 1970.
    pub fn new(queue: &Queue, settings: WorkSettings, isolation: Isolation, id: &str, now: f64, wall_now: f64) -> Self {
        Self {
            id: id.into(),
            queue: queue.settings.clone(),
            settings,
            isolation: Some(Membership::new(isolation, id.into())),
            jobs: Vec::new(),
            link: Link { clock_offset: wall_now - now, ..Link::default() },
            throttle: Throttle::default(),
            actions: VecDeque::new(),
            poll_at: Some(now),
            is_subscribed: false,
            is_publish_refused: false,
            sees_risky: false,
            claimed_at: now,
            interrupts: 0.0,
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
                // A message may have been missed either way.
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
        self.isolation.as_ref()?;
        if self.actions.is_empty() {
            self.check_request(now);
            self.check_handlers(now);
        }
        self.actions.pop_front().or_else(|| self.start_handler(now)).or_else(|| self.finish(now))
    }

    /// When `poll` or `transmit` will next have something to give, if no event comes first.
    pub fn next_deadline(&self) -> Option<f64> {
        self.isolation.as_ref()?;
        let aborts = self.jobs.iter().filter_map(|job| job.abort_at(&self.settings));
        let closing = self.closing.iter().flat_map(|closing| [closing.stop_at, closing.abandon_at]).flatten();
        let request = self.link.in_flight.as_ref().map(InFlight::next_check);
        aborts.chain(closing).chain(request).chain(self.transmit_at()).chain(self.gives_up_at()).reduce(f64::min)
    }

    fn poll_by(&mut self, time: f64) {
        self.poll_at = Some(self.poll_at.map_or(time, |poll_at| poll_at.min(time)));
    }

    fn close(&mut self, now: f64) {
        if self.closing.is_some() {
            return;
        }
        let stop_at = self.settings.grace_ms.map(|grace_ms| now + grace_ms);
        self.closing = Some(Closing { busy_at: now, stop_at, abandon_at: None });
        self.isolation.iter().for_each(Membership::mark_closing);
        self.link.paused_until = self.link.paused_until.map(|at| at.min(now));
        // This leaves time for one more exchange, which undoes whatever the one in flight may claim.
        if let Some(in_flight) = self.link.in_flight.as_mut().filter(|_| self.jobs.is_empty()) {
            in_flight.hurry(now + CLOSING_MS / 2.0);
        }
    }

    fn end_run(&mut self, run: u64, ending: Ending, now: f64) {
        let Some(place) = self.jobs.iter().position(|job| job.run == run && job.is_running()) else { return };
        if let Some(closing) = &mut self.closing {
            closing.busy_at = now;
        }
        let threw = matches!(ending, Ending::Threw { .. });
        self.failed += u64::from(threw);
        if self.jobs[place].is_lost {
            self.jobs.remove(place);
            if self.link.in_flight.is_none() {
                self.share_risk();
            }
            return;
        }
        let chance = if threw { self.chance(run) } else { 0.0 };
        self.jobs[place].stage =
            Stage::Ended(Report::of(ending, &self.jobs[place], &self.queue, &self.settings, chance));
    }

    /// A number from 0 to 1, which differs between runs and between workers.
    fn chance(&self, run: u64) -> f64 {
        let digest = Digest::of(format!("{} {run}", self.id).as_bytes());
        f64::from(u16::from_str_radix(&digest.as_str()[..4], 16).unwrap_or_default()) / 65536.0
    }

    /// Tells the process's other workers the highest risk that this one holds, and ends its reservation.
    fn share_risk(&self) {
        if let Some(isolation) = &self.isolation {
            isolation.settle(self.jobs.iter().map(|job| job.risk).max().unwrap_or_default());
        }
    }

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

    /// Handlers that block the event loop one after another would let the leases run out. So once a renewal is due,
    /// the next handler waits for it, unless Redis has only just answered.
    fn start_handler(&mut self, now: f64) -> Option<Action> {
        let is_answer_fresh = now < self.link.answered_at + self.settings.lease_ms / 6.0;
        for job in self.jobs.iter_mut().filter(|job| job.is_unstarted()) {
            let is_lease_fresh = job.renewal_at(&self.settings).is_some_and(|at| now < at);
            let is_timely = is_lease_fresh || is_answer_fresh && !job.needs_check;
            if is_timely && now < job.lease_end(&self.settings) && !job.was_stopped {
                self.handled += 1;
                return job.start();
            }
            if self.closing.is_some() {
                job.stage = Stage::Ended(Report::HandBack { delay_ms: 0 });
            }
        }
        None
    }

    /// When a closing worker stops waiting for Redis: not while a handler runs, while a lease may hold, or while an
    /// exchange could still claim.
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
        self.isolation = None;
        let trouble = self.trouble.take().filter(|_| self.settings.is_drain);
        Some(Action::Finish { handled: self.handled, failed: self.failed, trouble })
    }
}
