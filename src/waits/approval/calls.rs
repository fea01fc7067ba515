//! The calls of approvals: each reads a wait, applies a rule, and commits.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Recipient;
use super::answers::{self, Refusal};
pub use super::answers::{AnswerArgs, ReassignArgs};
use super::notices::{self, Delivery, Kind};
use super::policy::check_name;
use crate::canonical::{Document, Text};
use crate::host::{Failure, Host, Verbatim, join_all, to_json};
use crate::waits::batch::Caller;
use crate::waits::cipher::Secrecy;
use crate::waits::limits;
use crate::waits::model::Wait;
use crate::waits::row::{self, Depth, Row};
use crate::waits::rules::{Backoff, Change};
use crate::waits::script::{Access, Operation};
use crate::waits::steering::commit_rule;

/// Applies a rule that changes what is sealed. Gives the wait as it then is, and what the rule said last.
async fn sealing<T>(
    caller: &Caller<'_, impl Host>,
    id: &str,
    rule: impl Fn(&Row, u64) -> Result<(Option<Change>, T), Failure>,
) -> Result<Option<(Row, T)>, Failure> {
    let (queue, seals) = (caller.batch.queue, &caller.batch.queue.settings.seals);
    loop {
        let mut loaded = row::load(caller, &[id], Depth::Whole).await?;
        let (mut row, mut said) = (loaded.rows.pop(), None);
        let (seen, mut lacks_texts) = (row.as_ref().map(|row| row.wait.clone()), false);
        let apply = |wait: Option<&Wait>, now| {
            said = None;
            // If it has been parked or has moved on since it was read, its texts must be read again.
            let place = |wait: &Wait| (wait.born, wait.status, wait.cause, wait.is_erased);
            let is_same = |row: &&mut Row, wait: &Wait| place(&row.wait) == place(wait);
            let Some((row, wait)) = wait.and_then(|wait| Some((row.as_mut().filter(|row| is_same(row, wait))?, wait)))
            else {
                lacks_texts = wait.is_some();
                return Ok(None);
            };
            row.wait = wait.clone();
            if row.secrecy != Secrecy::Open {
                return Err(
                    queue.mismatch(&format!("has a wait, {id}, that this process's encryptionKeys do not open"))
                );
            }
            let (change, outcome) = rule(row, now)?;
            said = Some(outcome);
            let Some(mut change) = change else { return Ok(None) };
            // Sealing it again must not bless a forgery.
            if !row.has_true_seal(seals) {
                return Err(
                    queue.mismatch(&format!("has a wait, {id}, whose seal fails under this process's sealKeys"))
                );
            }
            change.wait.record.approval_seal = change.wait.record.approval.as_ref().and_then(|it| it.seal(id, seals));
            Ok(Some(change))
        };
        let steered = commit_rule(caller, id, seen, loaded.moment.now, Access::Sign, apply).await?;
        if !lacks_texts {
            return Ok(row.zip(steered.wait).map(|(row, wait)| Row { wait, ..row }).zip(said));
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum AnswerResult {
    Accepted {
        accepted: bool,
        duplicate: bool,
        wait: Verbatim<Text>,
    },
    Refused {
        accepted: bool,
        #[serde(flatten)]
        refusal: Refusal,
    },
}

pub async fn answer(caller: &Caller<'_, impl Host>, id: &str, args: AnswerArgs) -> Result<Text, Failure> {
    check_name("by", &args.by.name)?;
    args.comment.iter().try_for_each(|comment| limits::name("comment", comment))?;
    let rule = |row: &Row, now| {
        Ok(match answers::answer(&row.wait, &row.body, &args, now) {
            Ok(None) => (None, Ok(true)),
            Ok(change) => (change, Ok(false)),
            Err(refusal) => (None, Err(refusal)),
        })
    };
    let refusal = match sealing(caller, id, rule).await? {
        Some((row, Ok(duplicate))) => {
            let wait = caller.compute(row.bytes(), move || row.describe(Depth::Whole)).await;
            return Ok(to_json(&AnswerResult::Accepted { accepted: true, duplicate, wait }));
        }
        Some((_, Err(refusal))) => refusal,
        None => Refusal::NotFound,
    };
    Ok(to_json(&AnswerResult::Refused { accepted: false, refusal }))
}

pub async fn reassign(caller: &Caller<'_, impl Host>, id: &str, args: ReassignArgs) -> Result<Text, Failure> {
    [("from", &args.from), ("to", &args.to), ("by", &args.by)]
        .iter()
        .try_for_each(|(field, name)| check_name(field, name))?;
    args.reason.iter().try_for_each(|reason| limits::name("reason", reason))?;
    let rule = |row: &Row, now| {
        let change = answers::reassign(&row.wait, &args, now)?;
        let is_changed = change.is_some();
        Ok((change, is_changed))
    };
    Ok(to_json(&sealing(caller, id, rule).await?.is_some_and(|(_, is_changed)| is_changed)))
}

/// The options of the worker that delivers notices.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Courier {
    pub concurrency: usize,
    pub lease_ms: f64,
    pub max_attempts: u32,
    pub backoff_ms: f64,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct NoticeView {
    id: String,
    number: u32,
    attempt: u32,
    #[serde(rename = "type")]
    kind: Kind,
    to: Recipient,
    sent: Option<Verbatim<Text>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Taken {
    id: String,
    /// The wait's JSON, in a string so that each notice can have a copy of its own. It is absent if a seal fails.
    wait: Option<Text>,
    notices: Vec<NoticeView>,
}

/// Takes up to `room` notices that are due. Gives them by wait, or `null` if no wait had any due.
pub async fn take_notices(caller: &Caller<'_, impl Host>, courier: Courier, room: usize) -> Result<Text, Failure> {
    // A wait seldom has fewer than three.
    let mut answer = caller.send(Operation::new("due_notices", Access::Read, [room.div_ceil(3)], Vec::new())).await?;
    let (now, texts, seals) =
        (answer.moment.now, std::mem::take(&mut answer.texts), &caller.batch.queue.settings.seals);
    let (mut rows, mut left) = (Row::all(caller, &answer.line, texts), room);
    if rows.is_empty() {
        return Ok("null".into());
    }
    row::fetch_data(caller, &mut rows).await?;
    let with_share = rows.into_iter().map_while(|row| {
        let due = notices::count_due(&row.wait, now, now);
        let share = Some(due.clamp(1, left.max(1))).filter(|_| left > 0)?;
        left -= share;
        Some((row, share))
    });
    let take = async |(row, share): (Row, usize)| {
        let (id, mut taken) = (row.wait.id.clone(), Vec::new());
        if row.secrecy == Secrecy::Locked {
            let rule = |wait: Option<&Wait>, now| {
                let mut change = wait.map(|wait| Change::of(wait, now));
                change.iter_mut().for_each(|it| notices::postpone(&mut it.wait, now));
                Ok(change)
            };
            commit_rule(caller, &id, Some(row.wait), now, Access::Sign, rule).await?;
            return Ok(Some(Taken { id, wait: None, notices: Vec::new() }));
        }
        let rule = |wait: Option<&Wait>, now| {
            let mut change = wait.map(|wait| Change::of(wait, now));
            let lease_end = now + courier.lease_ms as u64;
            taken = change
                .iter_mut()
                .flat_map(|it| notices::take(&mut it.wait, share, courier.max_attempts, lease_end, now))
                .collect();
            Ok(change)
        };
        let steered = commit_rule(caller, &id, Some(row.wait.clone()), now, Access::Sign, rule).await?;
        let Some(wait) = steered.wait.filter(|_| !taken.is_empty()) else { return Ok(None) };
        let view = |notice: notices::Notice| NoticeView {
            id: format!("{id}:{}:{}", wait.born, notice.number),
            number: notice.number,
            attempt: notice.attempt,
            kind: notice.kind,
            to: notice.to,
            sent: notice.sent.filter(|json| Document::parse_str(json).is_ok()).map(|json| Verbatim(json.into())),
        };
        let notices = taken.into_iter().map(view).collect();
        // If it was overtaken, it may have a result or a signal by now.
        let is_as_read = (wait.status, wait.cause) == (row.wait.status, row.wait.cause);
        let row = if is_as_read {
            Row { wait, ..row }
        } else {
            row::load(caller, &[&id], Depth::Whole).await?.rows.pop().unwrap_or_default()
        };
        let seals = seals.clone();
        let wait =
            caller.compute(row.bytes(), move || row.has_true_seal(&seals).then(|| row.describe(Depth::Whole).0)).await;
        Ok::<_, Failure>(Some(Taken { id, wait, notices }))
    };
    let taken: Result<Vec<_>, _> = join_all(with_share.map(take)).await.into_iter().collect();
    Ok(to_json(&taken?.into_iter().flatten().collect::<Vec<_>>()))
}

/// Gives whether a notice has failed for good. `jitter` is from 0 to 1.
pub async fn settle_notices(
    caller: &Caller<'_, impl Host>,
    id: &str,
    courier: Courier,
    deliveries: &[Delivery],
    jitter: f64,
) -> Result<Text, Failure> {
    let mut loaded = row::load(caller, &[id], Depth::State).await?;
    let withheld = caller
        .batch
        .queue
        .lacks_cipher()
        .then(|| deliveries.iter().map(Delivery::without_contents).collect::<Vec<_>>());
    let deliveries = withheld.as_deref().unwrap_or(deliveries);
    let (backoff, mut has_given_up) = (Backoff { first_ms: courier.backoff_ms, jitter }, false);
    let rule = |wait: Option<&Wait>, now| {
        let mut change = wait.map(|wait| Change::of(wait, now));
        has_given_up =
            change.iter_mut().any(|it| notices::settle(&mut it.wait, deliveries, courier.max_attempts, backoff, now));
        Ok(change)
    };
    commit_rule(caller, id, loaded.rows.pop().map(|row| row.wait), loaded.moment.now, Access::Change, rule).await?;
    Ok(to_json(&has_given_up))
}
