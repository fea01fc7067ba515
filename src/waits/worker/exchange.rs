//! One request of a worker: it applies the rules to attempts that did not end well, reports on the others, and claims.

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Verbatim, join_all};
use crate::waits::batch::Caller;
use crate::waits::codec::number;
use crate::waits::format::Sealing;
use crate::waits::model::{Lease, Status};
use crate::waits::row::{self, Row};
use crate::waits::rules::{Command, Note, Outcome};
use crate::waits::script::{Access, Operation};
use crate::waits::steering::{Steered, steer};

/// The argument of the script's `claim`.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Claim {
    /// The worker's id.
    pub id: String,
    pub number: u64,
    /// The number of the last claim whose waits the worker got. The script gives it those of a later one again.
    pub seen: u64,
    /// A time by Redis's clock. If the exchange arrives later, it claims nothing: its worker may have closed by then.
    pub claim_by: u64,
    /// The most waits to claim.
    pub capacity: usize,
    /// The highest risk of a wait that may be claimed: see `take` in `lua/working.lua`.
    pub risk_allowed: u8,
    pub does_upkeep: bool,
    /// An earlier exchange went unanswered, and must claim nothing if it still arrives.
    pub is_probe: bool,
    /// The worker has an `onVeto`. Otherwise the script cancels a vetoed wait instead of claiming it.
    pub takes_vetoes: bool,
    pub takes_notices: bool,
    pub lease_ms: u64,
    pub max_attempts: u32,
    /// Given while the worker's subscriber is listening, to ask for a message if a wait is due within `sleep_ms`.
    pub channel: Option<String>,
    pub sleep_ms: u64,
}

/// What a worker says of a wait that it holds. Every kind but `Renew` ends the attempt.
#[derive(Clone, Debug)]
pub(super) enum Report {
    Renew,
    /// The handler returned this JSON, or nothing.
    Done(Text),
    Rule(Outcome),
}

/// An exchange for the host to send. The host answers with `Event::Answered` or `Event::Failed`. If it does neither,
/// the worker times the exchange out.
pub struct Exchange {
    pub number: u64,
    /// About how large its reports are.
    pub bytes: usize,
    /// The host must not batch it with other calls, because it may be too large for the link.
    pub goes_alone: bool,
    pub(super) reports: Vec<(String, Lease, Report)>,
    /// The waits whose leases have run out, each with the command that says so.
    pub(super) lapsed: Vec<(String, Command)>,
    pub(super) claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Taken,
    /// It is taken, and someone has cancelled the wait while it ran.
    Interrupted,
    /// It is taken, and the wait is now dead.
    Died,
    /// It is refused, and another worker may have taken the wait over.
    Lost,
    /// It is refused, and the wait has lost no lease. An earlier copy of the outcome may have ended the attempt.
    Stale,
}

/// The result of an exchange.
#[derive(Default)]
pub struct Exchanged {
    /// One for each report.
    pub(super) verdicts: Vec<Verdict>,
    /// The waits whose lost lease was their last.
    pub(super) died: Vec<String>,
    /// The id and version of each wait whose lease has run out.
    pub(super) lapsed: Vec<(String, u64)>,
    /// The number of the claim that the waits belong to.
    pub(super) claim_number: u64,
    pub(super) claimed: Vec<Claimed>,
    /// Replies with these waits keep getting lost, perhaps for their size. So they have come without their texts.
    pub(super) is_withheld: bool,
    /// More waits or more upkeep may be due now.
    pub(super) has_more: bool,
    /// A suspect is due whose risk is above what the exchange allowed.
    pub(super) has_suspect: bool,
    pub(super) has_notices: bool,
    /// How many waits of the queue have ever been interrupted.
    pub(super) interrupts: u64,
    /// How long the worker may sleep unless a message comes, if it asked for one.
    pub(super) sleep_ms: Option<f64>,
    pub(super) is_publish_refused: bool,
    /// The queue knows a seal key that is newer than this process's, so a wait that fails verification may be genuine.
    pub(super) lacks_newest_key: bool,
    pub(super) redis_now: Option<f64>,
}

pub(super) struct Claimed {
    pub row: Row,
    /// The wait's JSON, or `None` if its hash or a seal fails verification.
    pub json: Option<Verbatim<Text>>,
}

impl Exchange {
    pub(in crate::waits) async fn run(self, caller: &Caller<'_, impl Host>) -> Result<Exchanged, Failure> {
        let of_rules = self.reports.iter().filter_map(|(id, lease, report)| match report {
            Report::Rule(outcome) => {
                Some((id.clone(), Command::Report { lease: lease.clone(), outcome: outcome.clone() }))
            }
            _ => None,
        });
        let (commands, note): (Vec<_>, _) = (of_rules.chain(self.lapsed).collect(), Note::default());
        let steered = join_all(commands.iter().map(|(id, command)| steer(caller, id, command, &note))).await;
        let mut ruled = steered.into_iter().map(|it| it.map(verdict_of)).collect::<Result<Vec<_>, _>>()?.into_iter();

        let send = |name, arguments: (&str, String, u64), texts| {
            caller.send(Operation::new(name, Access::Change, arguments, texts))
        };
        let sent: Vec<_> = (self.reports.into_iter())
            .map(|(id, lease, report)| match report {
                Report::Renew => Some(send("renew", (&id, lease.to_string(), self.claim.lease_ms), Vec::new())),
                Report::Done(result) => Some(send("done", (&id, lease.to_string(), 0), vec![result])),
                Report::Rule(_) => None,
            })
            .collect();
        let claim = caller.send(Operation::new("claim", Access::Claim, [&self.claim], Vec::new()));
        let mut verdicts = Vec::with_capacity(sent.len());
        for answer in sent {
            verdicts.push(match answer {
                None => ruled.next().unwrap_or(Verdict::Stale),
                Some(answer) => match &*answer.await?.line {
                    "taken" => Verdict::Taken,
                    "interrupted" => Verdict::Interrupted,
                    "lost" => Verdict::Lost,
                    _ => Verdict::Stale,
                },
            });
        }
        let lapsed = commands[commands.len() - ruled.len()..].iter().zip(ruled);
        let died = lapsed.filter(|(_, verdict)| *verdict == Verdict::Died).map(|((id, _), _)| id.clone()).collect();

        let mut answer = match claim.await {
            // The queue has been sealed or encrypted meanwhile. The reports stand, and the next exchange says why.
            Err(Failure::Coded { code: Code::QueueFormat, .. }) if !verdicts.is_empty() => {
                return Ok(Exchanged { verdicts, died, has_more: true, ..Exchanged::default() });
            }
            answer => answer?,
        };
        let texts = std::mem::take(&mut answer.texts);
        let [claim_number, letters, sleep_ms, interrupts, lapsed, rows] = answer.words();
        let (queue, is_withheld, mut rows) = (caller.batch.queue, letters.contains('w'), Row::all(caller, rows, texts));
        if !is_withheld {
            row::fetch_data(caller, &mut rows).await?;
        }
        let verify = |row: Row| {
            let seals = queue.settings.seals.clone();
            caller.compute(row.bytes(), move || {
                // Only a deferral's seals need the texts again.
                let json = row.verified(&seals);
                Claimed {
                    json,
                    row: if seals.is_sealed() {
                        row
                    } else {
                        Row { wait: row.wait, secrecy: row.secrecy, ..Row::default() }
                    },
                }
            })
        };
        let lacks = |own| Sealing::parse(&queue.format.borrow()).is_some_and(|sealing| sealing.is_ahead_of(own));
        Ok(Exchanged {
            verdicts,
            died,
            lapsed: lapsed
                .split(',')
                .filter_map(|it| it.split_once(':'))
                .map(|(id, it)| (id.into(), number(it)))
                .collect(),
            claim_number: number(claim_number),
            lacks_newest_key: queue.settings.seals.key_ids().is_some_and(lacks),
            claimed: join_all(rows.into_iter().map(verify)).await,
            is_withheld,
            has_more: letters.contains('m') || answer.is_refused(),
            has_notices: letters.contains('n'),
            has_suspect: letters.contains('s'),
            interrupts: number(interrupts),
            sleep_ms: sleep_ms.parse().ok(),
            is_publish_refused: letters.contains('p'),
            redis_now: Some(answer.moment.now as f64),
        })
    }
}

fn verdict_of(Steered { wait, is_changed }: Steered) -> Verdict {
    match wait {
        Some(wait) if is_changed && wait.status == Status::Dead => Verdict::Died,
        Some(wait) if is_changed && wait.is_interrupted => Verdict::Interrupted,
        _ if is_changed => Verdict::Taken,
        Some(wait) if wait.is_suspect => Verdict::Lost,
        _ => Verdict::Stale,
    }
}
