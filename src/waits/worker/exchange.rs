//! One round trip of a worker: the arguments of `lua/operations/exchange.lua`, and its result.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use super::report::Report;
use crate::host::{Failure, Host};
use crate::waits::operation::{Access, Operation, Reading, decode};
use crate::waits::request::Sleep;
use crate::waits::reseal::SealedParts;
use crate::waits::row::Row;
use crate::waits::seals::Seals;

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments<'a> {
    /// The worker's. With `number`, it makes the lease of the waits that this exchange claims.
    pub id: &'a str,
    pub number: u64,
    /// The number of the last exchange whose answer the worker got. The script undoes any later claim.
    pub answered: u64,
    /// How long the waits of an undone claim are held back.
    pub undo_delay_ms: u64,
    /// By Redis's clock. An exchange that arrives later claims nothing.
    pub claim_by: u64,
    pub capacity: usize,
    pub reply_bytes: usize,
    pub risk_allowed: u8,
    pub does_upkeep: bool,
    pub takes_vetoes: bool,
    pub lease_ms: u64,
    pub max_attempts: u32,
    pub retention_ms: u64,
    pub sleep: Option<Sleep>,
    pub reports: Vec<PlacedReport<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct PlacedReport<'a> {
    pub id: &'a str,
    pub lease: &'a str,
    #[serde(flatten)]
    pub report: &'a Report,
    /// The place of the handler's result among the operation's texts.
    pub result: Option<usize>,
}

/// What the host sends. It answers with `Event::Answered` or `Event::Failed`, or never.
pub struct Exchange {
    pub number: u64,
    pub operation: Operation,
    /// It must not share a script, because the worker is finding out what gets through.
    pub goes_alone: bool,
}

impl Arguments<'_> {
    pub fn into_operation(mut self) -> Operation {
        let mut texts = Vec::new();
        for placed in &mut self.reports {
            if let Report::Done { result: Some(result), .. } = placed.report {
                texts.push(result.clone());
                placed.result = Some(texts.len());
            }
        }
        Operation::new("exchange", Access::Change, self).with(texts, Reading::Exchange)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Exchanged {
    /// The places of the reports that were refused, on waits that have lost a lease.
    pub(super) lost: Vec<usize>,
    /// The same for the other waits. An earlier copy of the report may be why.
    pub(super) stale: Vec<usize>,
    /// The places of the reports on waits that someone has cancelled while they ran.
    pub(super) interrupted: Vec<usize>,
    /// How many waits of the queue have ever been interrupted.
    pub(super) interrupts: f64,
    /// The ids of the waits that are now dead.
    pub(super) died: Vec<String>,
    /// A claim was undone that the worker never heard of.
    pub(super) undone: bool,
    /// The client has sent this exchange again and again, so the waits that it claimed are left out.
    pub(super) is_withheld: bool,
    pub(super) is_late: bool,
    pub(super) has_more: bool,
    /// A wait is due whose risk is above what the exchange allowed.
    pub(super) has_risky: bool,
    pub(super) sleep_ms: Option<f64>,
    pub(super) is_publish_refused: bool,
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
    /// Its JSON, if it verifies.
    pub wait: Option<Box<RawValue>>,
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
