//! One round trip of a worker: reports out, claims in.

use super::job::Job;
use super::outcome::Report;
use super::{Pending, Shift};
use crate::canonical::Text;
use crate::host::{Failure, Host, Operand, Script};
use crate::waits::queue::{Access, foreign_reply};
use crate::waits::row::Row;
use crate::waits::script;

pub static EXCHANGE: Script = script!("state", "rounds", "upkeep", "exchange");

// These bound the work of one script. What is left goes in the next.
const MAX_REPORTS: usize = 128;
const MAX_REPORT_BYTES: usize = 4 << 20;
const MAX_CLAIMS: usize = 64;

/// It is sent again as it is until Redis answers, and its receipt makes that safe.
pub struct Exchange {
    /// Names the receipt, and is the lease of the waits that it claims.
    pub id: String,
    pub first_sent_at: f64,
    /// The run that each report is of, and whether it is that run's last.
    pub reported: Vec<(u32, bool)>,
    pub capacity: usize,
    exposure: u8,
    /// The leases that the worker holds, and then its reports.
    operands: Vec<Operand>,
}

pub struct Exchanged {
    pub has_more: bool,
    /// Indices into `reported`.
    pub refused: Vec<usize>,
    pub died: Vec<Text>,
    pub claimed: Vec<Row>,
}

impl Exchange {
    /// `jobs` are served in order of their leases' age, so that none waits for ever behind the limits.
    pub fn new(shift: Shift<impl Host>, jobs: &[Job], now: f64) -> Self {
        let mut held: Vec<&Job> = jobs.iter().collect();
        held.sort_by(|a, b| a.confirmed_at.total_cmp(&b.confirmed_at));
        let mut leases: Vec<&[u8]> = jobs.iter().filter(|job| !job.is_lost).map(|job| job.lease.as_bytes()).collect();
        leases.dedup();
        let (mut reported, mut operands, mut bytes) = (Vec::new(), vec![Text::concat(&leases).into()], 0);
        let (mut staying, mut exposure) = (0, 0);
        for job in held {
            let outcome = job.report().filter(|_| bytes < MAX_REPORT_BYTES);
            let renewal = (now >= shift.renewal_due(job)).then_some(&Report::Renew);
            let report = outcome.or(renewal).filter(|_| !job.is_lost && reported.len() < MAX_REPORTS);
            if let Some(report) = report {
                let [kind, first, second] = report.spell();
                operands.extend([kind, job.id.clone().into(), job.lease.clone().into(), first, second]);
                reported.push((job.run, outcome.is_some()));
                bytes += report.bytes();
            }
            if report.and(outcome).is_none() {
                (staying, exposure) = (staying + 1, exposure.max(job.exposure));
            }
        }
        let capacity = shift.settings.concurrency.saturating_sub(staying).min(MAX_CLAIMS);
        Self { id: shift.host.unique_id(), first_sent_at: now, reported, capacity, exposure, operands }
    }

    /// Without `may_claim` it still learns of what an earlier try claimed.
    pub fn send<'a>(&self, shift: Shift<'a, impl Host>, may_claim: bool) -> Pending<'a, Result<Exchanged, Failure>> {
        let Shift { host, queue, settings } = shift;
        let capacity = if may_claim { self.capacity as f64 } else { 0.0 };
        let numbers = [settings.lease_ms, capacity, self.exposure.into(), settings.max_attempts, queue.retention_ms];
        let (id, operands, reports) = (self.id.clone(), self.operands.clone(), self.reported.len());
        Box::pin(async move {
            let arguments = [id.as_str().into()].into_iter().chain(numbers.map(Into::into)).chain(operands);
            let answer = queue.run(host, &EXCHANGE, Access::Write(&id), arguments).await?;
            let ["exchanged", more @ ("0" | "1"), refused, died] = answer.words()[..] else {
                return Err(foreign_reply());
            };
            let index = |digits: &str| digits.parse().ok().filter(|&index| index < reports).ok_or_else(foreign_reply);
            Ok(Exchanged {
                has_more: more == "1",
                refused: refused.split_terminator(',').map(index).collect::<Result<_, _>>()?,
                died: died.split_terminator(',').map(Into::into).collect(),
                claimed: Row::all(answer.rows)?,
            })
        })
    }
}
