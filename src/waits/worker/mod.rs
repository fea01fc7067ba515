//! The worker: when to claim, renew, resend and stop. It has one exchange in flight at a time, which carries all that
//! has piled up since the last, so a busy worker sends few commands.

mod exchange;
mod job;
mod outcome;
mod settings;

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use serde_json::json;

use super::Queue;
use crate::canonical::Text;
use crate::host::{Code, Command, Failure, Host, Level, Reply, Thrown};
pub(super) use exchange::EXCHANGE;
use exchange::{Exchange, Exchanged};
use job::Job;
pub use settings::{WorkOptions, WorkSettings};

/// How long a closing worker waits for Redis when no lease of its own is at stake.
const CLOSING_GRACE_MS: f64 = 1000.0;
/// A drain stops claiming after this many failed exchanges in a row.
const DRAIN_TRIES: u32 = 3;
/// An alarm is always set, which is what keeps the process alive.
const LONGEST_SLEEP_MS: f64 = 3_600_000.0;

type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// What stays the same for a worker's whole life.
struct Shift<'a, H> {
    host: &'a H,
    queue: &'a Queue,
    settings: &'a WorkSettings,
}

impl<H> Clone for Shift<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Shift<'_, H> {}

impl<H: Host> Shift<'_, H> {
    fn renewal_due(self, job: &Job) -> f64 {
        if job.is_lost { f64::INFINITY } else { job.confirmed_at + self.settings.lease_ms / 3.0 }
    }

    fn log_wait(self, level: Level, message: &str, id: &Text) {
        self.host.log(level, message, &json!({ "queue": self.queue.name, "id": id.to_utf8() }));
    }
}

enum Link<'a> {
    Idle,
    InFlight(Exchange, Pending<'a, Result<Exchanged, Failure>>),
    Pausing(Exchange, f64),
}

struct Worker<'a, H> {
    shift: Shift<'a, H>,
    is_drain: bool,
    jobs: Vec<Job<'a>>,
    link: Link<'a>,
    nudge: Pending<'a, Result<Reply, Thrown>>,
    alarm: Option<(f64, Pending<'a, Result<Reply, Thrown>>)>,
    /// When to look for work next. A drain that has found none does not look again by itself.
    poll_at: f64,
    is_closing: bool,
    /// The last time at which it was open, or had a handler running.
    busy_at: f64,
    failures: u32,
    last_failure: Option<Failure>,
    last_run: u32,
    handled: f64,
}

/// Runs until it is closed, or if `is_drain` until nothing is due. Gives the number of handler runs.
pub async fn work(host: &impl Host, queue: &Queue, settings: WorkSettings, is_drain: bool) -> Result<f64, Failure> {
    let mut worker = Worker {
        shift: Shift { host, queue, settings: &settings },
        is_drain,
        jobs: Vec::new(),
        link: Link::Idle,
        nudge: Box::pin(host.send(Command::AwaitNudge)),
        alarm: None,
        poll_at: 0.0,
        is_closing: false,
        busy_at: 0.0,
        failures: 0,
        last_failure: None,
        last_run: 0,
        handled: 0.0,
    };
    poll_fn(|context| worker.poll(context)).await;
    match worker.last_failure {
        Some(failure) if is_drain => Err(failure),
        _ => Ok(worker.handled),
    }
}

impl<'a, H: Host> Worker<'a, H> {
    fn poll(&mut self, context: &mut Context) -> Poll<()> {
        let (shift, now) = (self.shift, self.shift.host.now());
        if !self.is_closing || self.jobs.iter().any(Job::is_running) {
            self.busy_at = now;
        }
        if let Poll::Ready(nudge) = self.nudge.as_mut().poll(context) {
            self.is_closing |= matches!(nudge, Ok(Reply::Text(word, _)) if word.as_bytes() == b"close");
            (self.poll_at, self.nudge) = (0.0, Box::pin(shift.host.send(Command::AwaitNudge)));
        }

        loop {
            self.hear(now, context);
            for job in &mut self.jobs {
                self.handled += f64::from(job.advance(shift, now, context));
            }
            self.jobs.retain(|job| !job.is_lost || job.is_running());
            if self.is_over(now) {
                return Poll::Ready(());
            }
            // A new exchange leaves only when it is first polled.
            if !self.speak(now) {
                break;
            }
        }
        self.set_alarm(now, context);
        Poll::Pending
    }

    /// When the next exchange should leave.
    fn exchange_due(&self) -> f64 {
        match self.link {
            Link::InFlight(..) => f64::INFINITY,
            Link::Pausing(_, until) => until,
            Link::Idle => {
                let has_room = !self.is_closing && self.jobs.len() < self.shift.settings.concurrency;
                let due = |job: &Job| if job.report().is_some() { 0.0 } else { self.shift.renewal_due(job) };
                self.jobs.iter().map(due).fold(if has_room { self.poll_at } else { f64::INFINITY }, f64::min)
            }
        }
    }

    fn speak(&mut self, now: f64) -> bool {
        if now < self.exchange_due() {
            return false;
        }
        let exchange = match std::mem::replace(&mut self.link, Link::Idle) {
            Link::Pausing(exchange, _) => exchange,
            _ => {
                self.poll_at = f64::INFINITY;
                Exchange::new(self.shift, &self.jobs, now)
            }
        };
        let reply = exchange.send(self.shift, !self.is_closing);
        self.link = Link::InFlight(exchange, reply);
        true
    }

    fn hear(&mut self, now: f64, context: &mut Context) {
        self.link = match std::mem::replace(&mut self.link, Link::Idle) {
            Link::InFlight(exchange, mut reply) => match reply.as_mut().poll(context) {
                Poll::Pending => Link::InFlight(exchange, reply),
                Poll::Ready(Ok(answer)) => return self.settle(&exchange, answer, now),
                Poll::Ready(Err(failure)) => {
                    self.note_failure(failure);
                    Link::Pausing(exchange, now + self.shift.settings.pause(self.failures))
                }
            },
            link => link,
        };
    }

    fn settle(&mut self, exchange: &Exchange, answer: Exchanged, now: f64) {
        let shift = self.shift;
        // An answer from a receipt may be older than what has become due since.
        let may_have_more = answer.has_more || answer.claimed.len() == exchange.capacity || self.failures > 0;
        let is_drained = self.is_drain && self.jobs.len() == exchange.reported.iter().filter(|(_, last)| *last).count();
        let next_poll =
            if is_drained && answer.claimed.is_empty() { f64::INFINITY } else { now + shift.settings.poll_ms };
        self.poll_at = self.poll_at.min(if may_have_more { 0.0 } else { next_poll });
        (self.failures, self.last_failure) = (0, self.last_failure.take().filter(|_| self.is_closing));

        for (index, &(run, is_last)) in exchange.reported.iter().enumerate() {
            let Some(place) = self.jobs.iter().position(|job| job.run == run) else { continue };
            if answer.refused.contains(&index) {
                self.jobs[place].is_lost = true;
                shift.log_wait(Level::Warn, "[waits] lease lost", &self.jobs[place].id);
            } else if is_last {
                self.jobs.remove(place).log_outcome(shift);
            } else {
                self.jobs[place].confirmed_at = exchange.first_sent_at;
            }
        }
        answer.died.iter().for_each(|id| shift.log_wait(Level::Warn, "[waits] wait is dead", id));
        for row in answer.claimed {
            self.last_run = self.last_run.wrapping_add(1);
            self.jobs.push(Job::new(shift, self.last_run, row, exchange.id.as_str().into(), exchange.first_sent_at));
        }
    }

    fn note_failure(&mut self, failure: Failure) {
        self.failures += 1;
        let is_hopeless = matches!(failure, Failure::Coded { code: Code::QueueFormat | Code::AtomicUnavailable, .. });
        self.is_closing |= self.is_drain && (is_hopeless || self.failures >= DRAIN_TRIES);
        // An outage is logged once, and not at each try. A drain rejects instead.
        if !self.is_drain && self.last_failure.as_ref().is_none_or(|last| last.message() != failure.message()) {
            // The timeouts of node-redis 6 have no message.
            let err = Some(failure.message()).filter(|message| !message.is_empty()).unwrap_or("no answer");
            let fields = json!({ "queue": self.shift.queue.name, "err": err });
            self.shift.host.log(Level::Warn, "[waits] cannot work the queue, and will keep trying", &fields);
        }
        self.last_failure = Some(failure);
    }

    /// When a closing worker stops waiting for Redis: not while a handler runs, or a lease may hold.
    fn gives_up_at(&self) -> f64 {
        if !self.is_closing || self.jobs.iter().any(Job::is_running) {
            return f64::INFINITY;
        }
        let lapse = |job: &Job| job.confirmed_at + self.shift.settings.lease_ms;
        self.jobs.iter().map(lapse).fold(self.busy_at + CLOSING_GRACE_MS, f64::max)
    }

    fn is_over(&self, now: f64) -> bool {
        let is_idle = self.jobs.is_empty() && matches!(self.link, Link::Idle);
        is_idle && (self.is_closing || self.poll_at == f64::INFINITY) || now >= self.gives_up_at()
    }

    /// An alarm that is set for sooner is left alone: it only causes one more poll.
    fn set_alarm(&mut self, now: f64, context: &mut Context) {
        let soonest = self.exchange_due().min(self.gives_up_at()).min(now + LONGEST_SLEEP_MS);
        let at = self.jobs.iter().map(|job| job.next_alarm(self.shift.settings.lease_ms)).fold(soonest, f64::min);
        if !self
            .alarm
            .as_mut()
            .is_some_and(|(set_for, alarm)| *set_for <= at && alarm.as_mut().poll(context).is_pending())
        {
            self.alarm = Some((at, Box::pin(self.shift.host.send(Command::Sleep { ms: (at - now).ceil() }))));
        }
    }
}
