//! One claimed wait, from its verification to the report of its outcome.

use std::task::{Context, Poll};

use super::outcome::{Ending, Report, Subject};
use super::{Pending, Shift};
use crate::canonical::Text;
use crate::host::{Code, Command, Host, Level, Reply, Thrown};
use crate::waits::row::{Row, TAMPERED};

enum Stage<'a> {
    /// Gives the wait's JSON if it holds, and the body, which a `defer` must seal again.
    Verifying(Pending<'a, (Option<Text>, Text)>),
    /// It starts once its lease is known to hold: a claim's reply may have been long on its way.
    Verified(Text),
    Running {
        handler: Pending<'a, Result<Reply, Thrown>>,
        timeout_at: f64,
    },
    Ended(Report),
}

pub struct Job<'a> {
    /// Names this run of a handler within the worker.
    pub run: u32,
    pub id: Text,
    pub lease: Text,
    /// When the exchange was first sent that last confirmed the lease. Redis's own count began no sooner.
    pub confirmed_at: f64,
    /// See `exchange.lua`.
    pub exposure: u8,
    /// Redis has said that the wait is no longer ours.
    pub is_lost: bool,
    is_aborted: bool,
    cycle: u64,
    attempt: u64,
    body: Text,
    stage: Stage<'a>,
}

impl<'a> Job<'a> {
    pub fn new(shift: Shift<'a, impl Host>, run: u32, row: Row, lease: Text, confirmed_at: f64) -> Self {
        let (id, cycle, attempt, seals) =
            (row.id.clone(), row.state.cycle, row.state.attempt, shift.queue.seals.clone());
        let exposure = u8::from(row.state.has_lost_lease) * (1 + u8::from(shift.settings.is_final(attempt)));
        let stage = Stage::Verifying(Box::pin(shift.host.compute(row.bytes(), move || (row.verify(&seals), row.body))));
        Self {
            run,
            id,
            lease,
            confirmed_at,
            exposure,
            is_lost: false,
            is_aborted: false,
            cycle,
            attempt,
            body: Text::default(),
            stage,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        if let Stage::Ended(report) = &self.stage { Some(report) } else { None }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running { .. })
    }

    /// When its handler must next be told to stop.
    pub fn next_alarm(&self, lease_ms: f64) -> f64 {
        match self.stage {
            Stage::Running { timeout_at, .. } if self.is_aborted => timeout_at,
            Stage::Running { timeout_at, .. } => timeout_at.min(self.confirmed_at + lease_ms),
            _ => f64::INFINITY,
        }
    }

    /// Takes the job as far as it can go now. Gives whether that started its handler.
    pub fn advance(&mut self, shift: Shift<'a, impl Host>, now: f64, context: &mut Context) -> bool {
        let is_held = !self.is_lost && now < self.confirmed_at + shift.settings.lease_ms;
        if let Stage::Verifying(verification) = &mut self.stage
            && let Poll::Ready((wait, body)) = verification.as_mut().poll(context)
        {
            self.body = body;
            self.stage = wait.map_or_else(|| Stage::Ended(Report::Dead { error: TAMPERED.into() }), Stage::Verified);
        }
        match &mut self.stage {
            Stage::Verified(wait) if is_held => {
                let handler = Box::pin(shift.host.send(Command::Handle { run: self.run, wait: std::mem::take(wait) }));
                self.stage = Stage::Running { handler, timeout_at: now + shift.settings.handler_timeout_ms };
                return true;
            }
            Stage::Running { handler, timeout_at } => match handler.as_mut().poll(context) {
                Poll::Ready(reply) => self.end(shift, Ending::read(reply.unwrap_or(Reply::Nil))),
                // The handler may never return, so its place is given up now.
                Poll::Pending if now >= *timeout_at => {
                    self.abort(shift, Code::HandlerTimeout, "The handler ran past handlerTimeoutMs");
                    self.end(shift, Ending::Failed("handler_timeout".into()));
                }
                Poll::Pending if !is_held => {
                    self.abort(shift, Code::LeaseLost, "Another worker may have taken this wait")
                }
                Poll::Pending => {}
            },
            _ => {}
        }
        false
    }

    fn abort(&mut self, shift: Shift<'a, impl Host>, code: Code, message: &'static str) {
        if !std::mem::replace(&mut self.is_aborted, true) {
            drop(shift.host.send(Command::Abort { run: self.run, code, message }));
        }
    }

    fn end(&mut self, shift: Shift<'a, impl Host>, ending: Ending) {
        let chance = || {
            u32::from_str_radix(&shift.host.unique_id()[24..], 16).map_or(0.0, |bits| f64::from(bits) / 2f64.powi(32))
        };
        let subject = Subject { id: &self.id, body: &self.body, cycle: self.cycle, attempt: self.attempt };
        self.stage = Stage::Ended(Report::of(ending, subject, shift.queue, shift.settings, chance));
    }

    /// Logs a report that Redis has taken. A handler's error may quote a payload, so it is stored and not logged.
    pub fn log_outcome(&self, shift: Shift<'a, impl Host>) {
        match self.report() {
            Some(Report::Retry { .. }) => shift.log_wait(Level::Info, "[waits] attempt failed", &self.id),
            Some(Report::Dead { .. }) => shift.log_wait(Level::Warn, "[waits] wait is dead", &self.id),
            Some(Report::Done(Err(_))) => shift.log_wait(Level::Warn, "[waits] result could not be stored", &self.id),
            _ => {}
        }
    }
}
