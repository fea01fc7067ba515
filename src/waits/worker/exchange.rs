//! One round trip of a worker: the arguments of `lua/operations/exchange.lua`, and its result.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::report::Report;
use crate::canonical::Text;
use crate::host::{Failure, Host, Verbatim};
use crate::waits::operation::{Access, Operation, Reading, decode};
use crate::waits::request::Sleep;
use crate::waits::reseal::SealedParts;
use crate::waits::row::Row;
use crate::waits::seals::Seals;

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments<'a> {
    /// The worker's id. The lease of each wait that this exchange claims is `<id>-<number>`.
    pub id: &'a str,
    pub number: u64,
    /// The number of the last exchange whose answer the worker got. The script undoes any later claim.
    pub answered: u64,
    /// How long the waits of an undone claim stay back before a worker may claim them again.
    pub undo_delay_ms: u64,
    /// A time by Redis's clock. If the exchange arrives later, it claims nothing: its worker may have closed by then.
    pub claim_by: u64,
    /// The most waits to claim.
    pub capacity: usize,
    /// The script claims no further wait once its reply is this large.
    pub reply_bytes: usize,
    /// The highest risk of a wait that may be claimed. See `isolation.rs`.
    pub risk_allowed: u8,
    pub does_upkeep: bool,
    /// The worker has an `onVeto`. Otherwise the script cancels a vetoed wait instead of claiming it.
    pub takes_vetoes: bool,
    pub lease_ms: u64,
    pub max_attempts: u32,
    pub retention_ms: u64,
    /// Given while the worker's subscriber is listening, to ask for a message when a wait becomes due.
    pub sleep: Option<Sleep>,
    pub reports: Vec<ReportArgument<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct ReportArgument<'a> {
    pub id: &'a str,
    pub lease: &'a str,
    #[serde(flatten)]
    pub report: &'a Report,
    /// The position of the handler's result among the operation's texts, from 1.
    pub result: Option<usize>,
}

/// An exchange for the host to send. The host answers with `Event::Answered` or `Event::Failed`. If it does neither,
/// the worker times the exchange out.
pub struct Exchange {
    pub number: u64,
    pub operation: Operation,
    /// The host must not batch it with other calls, because the worker is finding out what size gets through.
    pub goes_alone: bool,
}

impl Arguments<'_> {
    pub fn into_operation(mut self) -> Operation {
        let mut texts = Vec::new();
        for argument in &mut self.reports {
            if let Report::Done { result: Some(result), .. } = argument.report {
                texts.push(result.clone());
                argument.result = Some(texts.len());
            }
        }
        Operation::new("exchange", Access::Change, self).with(texts, Reading::Exchange)
    }
}

/// The result of an exchange.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Exchanged {
    /// The indices of the reports that Redis refused, where the wait has lost a lease in its current cycle.
    pub(super) lost: Vec<usize>,
    /// The indices of the other refused reports. An earlier copy of the outcome may have ended the attempt.
    pub(super) stale: Vec<usize>,
    /// The indices of the reports on waits that someone has cancelled while they ran.
    pub(super) interrupted: Vec<usize>,
    /// How many waits of the queue have ever been interrupted.
    pub(super) interrupts: f64,
    /// The ids of the waits that are now dead.
    pub(super) died: Vec<String>,
    /// Redis has undone an earlier claim, whose reply never reached the worker.
    pub(super) undone: bool,
    /// The Redis client keeps resending this exchange, perhaps because the reply is cut off for its size. So the script
    /// has left the claimed waits out, and the worker must count the exchange as failed.
    pub(super) is_withheld: bool,
    /// The exchange arrived after `claim_by`, so it claimed nothing.
    pub(super) is_late: bool,
    /// More waits or more upkeep may be due now.
    pub(super) has_more: bool,
    /// A wait is due whose risk is above what the exchange allowed.
    pub(super) has_risky: bool,
    /// The answer to `sleep`: how long the worker may sleep unless a message comes.
    pub(super) sleep_ms: Option<f64>,
    pub(super) is_publish_refused: bool,
    /// The queue knows a seal key that is newer than this process's, so a wait that fails verification may be genuine.
    pub(super) lacks_newest_key: bool,
    #[serde(skip)]
    pub(super) redis_now: f64,
    #[serde(skip)]
    pub(super) claimed: Vec<Claimed>,
}

pub(super) struct Claimed {
    pub id: String,
    pub cycle: u32,
    pub attempt: u32,
    pub has_lost_lease: bool,
    /// The wait's JSON, or `None` if its hash or a seal fails verification.
    pub wait: Option<Verbatim<Text>>,
    pub sealed_parts: SealedParts,
}

impl Exchanged {
    pub(in crate::waits) async fn read(
        host: &impl Host,
        seals: &Seals,
        result: &str,
        rows: Vec<Row>,
        redis_now: f64,
    ) -> Result<Self, Failure> {
        let verify = |row: Row| {
            let seals = seals.clone();
            host.compute(row.bytes(), move || Claimed {
                wait: row.verified(&seals),
                cycle: row.record.cycle.unwrap_or(1.0) as u32,
                attempt: row.record.attempt as u32,
                has_lost_lease: row.record.lost_leases > 0.0,
                id: row.id.clone(),
                sealed_parts: SealedParts::of(row, &seals),
            })
        };
        let mut exchanged = Self { redis_now, ..decode(result)? };
        // All are started before the first is awaited.
        for verification in rows.into_iter().map(verify).collect::<Vec<_>>() {
            exchanged.claimed.push(verification.await);
        }
        Ok(exchanged)
    }
}
