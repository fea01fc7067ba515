//! The calls of a queue as `lib/waits/` sends them, and the running of those that were made together.

use std::cell::RefCell;

use serde::Deserialize;
use serde_json::json;

use super::address::checked_id;
use super::approval::calls::{self, AnswerArgs, Courier, ReassignArgs};
use super::approval::notices::Delivery;
use super::batch::{Batch, Caller};
use super::codec::number;
use super::condition::ConditionArgs;
use super::listing::{self, Cursor, Filter};
use super::row::{self, Depth};
use super::rules::{Command, Note};
use super::script::{Access, Given, Operation};
use super::signal::{SignalArgs, signal};
use super::worker::{Exchange, Exchanged};
use super::{Queue, feed, health, limits, park, steering};
use crate::canonical::Text;
use crate::host::{Failure, Host, join_all, to_json};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    /// Its texts are the envelope, and perhaps `meta`.
    Park(ConditionArgs),
    /// Its text, if it has one, is the data.
    Signal(SignalArgs),
    Get {
        id: Text,
    },
    History {
        id: Text,
    },
    List {
        filter: Filter,
        limit: usize,
        cursor: Option<Cursor>,
        brief: bool,
        /// The caller skips the waits that it has seen, so the listing ends even if it takes those that have moved.
        #[serde(default)]
        takes_moved: bool,
    },
    Feed {
        cursor: Option<feed::Cursor>,
        limit: usize,
    },
    Stats {},
    Health {},
    /// For `outcome`: which of these waits are not open. With a channel, it asks for messages for the next `ms`.
    Watch {
        ids: Vec<Text>,
        channel: Option<String>,
        ms: u64,
    },
    Steer {
        id: Text,
        command: Command,
        note: Note,
    },
    Answer {
        id: Text,
        args: AnswerArgs,
    },
    Reassign {
        id: Text,
        args: ReassignArgs,
    },
    TakeNotices {
        courier: Courier,
        room: usize,
    },
    SettleNotices {
        id: Text,
        courier: Courier,
        deliveries: Vec<Delivery>,
        jitter: f64,
    },
    Pause {
        paused: bool,
    },
    Erase {
        filter: Filter,
        note: Note,
        cursor: Option<Cursor>,
    },
}

pub enum Submission {
    /// A caller's request, and its texts.
    Call(Request, Vec<Text>),
    /// A worker's exchange. It should come last, to claim what the calls before it make ready.
    Exchange(Exchange),
}

pub enum Response {
    Json(Text),
    Exchanged(Exchanged),
}

/// Gives `deliver` each submission's place and outcome, once. Gives whether a wait is due that no exchange took.
pub async fn run(
    host: &impl Host,
    queue: &Queue,
    submissions: Vec<Submission>,
    deliver: impl FnMut(usize, Result<Response, Failure>),
) -> bool {
    let (batch, deliver) = (Batch::new(host, queue), RefCell::new(deliver));
    let run = async |(place, submission)| {
        let holds_the_line = matches!(
            submission,
            Submission::Call(Request::Steer { .. } | Request::Answer { .. } | Request::Reassign { .. }, _)
        );
        let caller = Caller { batch: &batch, place, holds_the_line };
        let outcome = match submission {
            Submission::Call(Request::Park(args), texts) => park::park(&caller, args, texts).await.map(Response::Json),
            Submission::Call(Request::Signal(args), mut texts) => {
                signal(&caller, args, texts.pop().unwrap_or_default()).await.map(Response::Json)
            }
            // These futures are large, and would make every park's so.
            Submission::Call(request, _) => Box::pin(request.run(&caller)).await.map(Response::Json),
            Submission::Exchange(exchange) => Box::pin(exchange.run(&caller)).await.map(Response::Exchanged),
        };
        deliver.borrow_mut()(place, outcome);
    };
    batch.drive(join_all(submissions.into_iter().enumerate().map(run))).await;
    batch.is_wait_due()
}

impl Request {
    async fn run(self, caller: &Caller<'_, impl Host>) -> Result<Text, Failure> {
        if let Self::Steer { note, .. } | Self::Erase { note, .. } = &self {
            note.by.iter().try_for_each(|by| limits::name("by", by))?;
            note.reason.iter().try_for_each(|reason| limits::name("reason", reason))?;
        }
        Ok(match self {
            Self::Park(_) | Self::Signal(_) => unreachable!("`run` gives these their texts"),
            Self::Get { id } => {
                let row = row::load(caller, &[checked_id(&id)], Depth::Whole).await?.rows.pop();
                let bytes = row.as_ref().map_or(0, row::Row::bytes);
                caller.compute(bytes, move || to_json(&row.map(|row| row.describe(Depth::Whole)))).await
            }
            Self::History { id } => {
                let row = row::load(caller, &[checked_id(&id)], Depth::State).await?.rows.pop();
                to_json(&row.map(|row| row.wait.record.without_encrypted().history))
            }
            Self::List { filter, limit, cursor, brief, takes_moved } => {
                let depth = if brief { Depth::Brief } else { Depth::Whole };
                listing::page(caller, &filter, cursor, limit, depth, takes_moved).await?
            }
            Self::Feed { cursor, limit } => feed::feed(caller, cursor, limit).await?,
            Self::Stats {} => health::stats(caller).await?,
            Self::Health {} => health::health(caller).await?,
            Self::Watch { ids, channel, ms } => {
                let access = if channel.is_some() { Access::Change } else { Access::Read };
                let arguments = (ids.iter().map(checked_id).collect::<Vec<_>>(), Given(channel), ms);
                let answer = caller.send(Operation::new("watch", access, arguments, Vec::new())).await?;
                let ended: Vec<usize> = answer.line.split(' ').skip(1).map(number).collect();
                to_json(&json!({ "mayRest": answer.count() == 1, "ended": ended }))
            }
            Self::Steer { id, command, note } => {
                if let Command::Reschedule(expiry) = command {
                    expiry.check()?;
                }
                to_json(&steering::steer(caller, checked_id(&id), &command, &note).await?.is_changed)
            }
            Self::Answer { id, args } => calls::answer(caller, checked_id(&id), args).await?,
            Self::Reassign { id, args } => calls::reassign(caller, checked_id(&id), args).await?,
            Self::TakeNotices { courier, room } => calls::take_notices(caller, courier, room).await?,
            Self::SettleNotices { id, courier, deliveries, jitter } => {
                calls::settle_notices(caller, checked_id(&id), courier, &deliveries, jitter).await?
            }
            Self::Pause { paused } => {
                let pause = Operation::new("pause", Access::Change, [u8::from(paused)], Vec::new());
                to_json(&(caller.send(pause).await?.count() == 1))
            }
            Self::Erase { filter, note, cursor } => steering::erase(caller, &filter, &note, cursor).await?,
        })
    }
}
