//! Runs calls that were made together in one script. Each gets its own answer, and one call's fault fails no other.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use super::operation::{Access, Operation, Reading, decode, foreign_reply};
use super::row::Row;
use super::worker::Exchanged;
use super::{Queue, Request, SCRIPT, history, park, signal};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Operand, Reply, ScriptError, Verbatim, to_json};

#[expect(clippy::large_enum_variant, reason = "Most submissions are calls, so a box would only add an allocation.")]
pub enum Submission {
    /// A caller's request, and its texts.
    Call(Request, Vec<Text>),
    /// A worker's exchange. It should come last, to claim what the calls before it make ready.
    Exchange(Operation),
}

pub enum Answer {
    Json(Text),
    Exchanged(Exchanged),
}

/// An operation, and its place among the submissions.
type Placed = (usize, Operation);

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ScriptRequest<'a> {
    /// Random. It names the receipt, and comes back in the answer.
    id: &'a str,
    calls: Vec<&'a RawValue>,
    /// For each call, how many arguments of the script come before its first text.
    offsets: Vec<usize>,
    writes: bool,
    adds_data: bool,
    must_write: bool,
    key_ids: Option<&'a [String]>,
    has_proven_keys: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScriptAnswer<'a> {
    /// Given alone, if this release does not know the queue's format.
    format: Option<String>,
    #[serde(default)]
    id: &'a str,
    #[serde(default)]
    now: f64,
    #[serde(borrow, default)]
    results: Vec<&'a RawValue>,
    #[serde(default)]
    wakes_workers: bool,
}

/// What any operation's result may have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Verdict {
    /// How many of the reply's texts are this operation's.
    texts: usize,
    /// The script had used up its budget, and did not run the operation. It must be sent again.
    later: bool,
    refused: Option<Refusal>,
    /// The message of an error in the script.
    fault: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Refusal {
    Sealed,
    Plain,
    OtherKeys,
    /// The queue is of format 1, and has not recorded its seal keys. The caller must first verify a stored seal, so the
    /// first such result comes with a few of the queue's waits.
    Unproven,
}

enum Step {
    Done(Answer),
    Again(Operation),
}

/// Gives `deliver` each submission's place and outcome, once. Gives whether a wait is due that no exchange took.
pub async fn run(
    host: &impl Host,
    queue: &Queue,
    submissions: Vec<Submission>,
    mut deliver: impl FnMut(usize, Result<Answer, Failure>),
) -> bool {
    let mut operations = Vec::with_capacity(submissions.len());
    for (place, submission) in submissions.into_iter().enumerate() {
        match prepare(host, queue, submission).await {
            Ok(operation) => operations.push((place, operation)),
            Err(failure) => deliver(place, Err(failure)),
        }
    }

    let (mut scripts, mut wakes_workers) = (VecDeque::from([operations]), false);
    while let Some(operations) = scripts.pop_front() {
        if operations.is_empty() {
            continue;
        }
        let id = host.unique_id();
        let (failure, refusal) = match send(host, queue, &id, &operations).await {
            Ok(texts) => match read(host, queue, &id, operations, texts, &mut deliver).await {
                Ok((again, wakes)) => {
                    scripts.push_back(again);
                    wakes_workers |= wakes;
                    continue;
                }
                Err((failure, operations)) => {
                    operations.into_iter().for_each(|placed| fail(placed, &failure, &mut deliver));
                    continue;
                }
            },
            Err(failed) => failed,
        };
        // Redis may have refused the script because of another call in it, so each call that is safe to repeat is sent
        // again alone. A read always is. A write is only if Redis was out of memory: after any other error, a copy that
        // the client sent earlier may have run.
        let is_shared = operations.len() > 1;
        for placed in operations {
            let goes_again = |message: &String| placed.1.access == Access::Read || message.contains("OOM ");
            if is_shared && refusal.as_ref().is_some_and(goes_again) {
                scripts.push_back(vec![placed]);
            } else {
                fail(placed, &failure, &mut deliver);
            }
        }
    }
    wakes_workers
}

async fn prepare(host: &impl Host, queue: &Queue, submission: Submission) -> Result<Operation, Failure> {
    match submission {
        Submission::Exchange(operation) => Ok(operation),
        Submission::Call(request, texts) => {
            let (bytes, settings) = (texts.iter().map(Text::len).sum(), queue.settings.clone());
            host.compute(bytes, move || request.prepare(texts, &settings)).await
        }
    }
}

fn fail((place, operation): Placed, failure: &Failure, deliver: &mut impl FnMut(usize, Result<Answer, Failure>)) {
    match operation.reading {
        // The signal is stored, so a failure of its fan-out is not the caller's: workers finish what is left.
        Reading::Signal { delivered: Some(result) } => deliver(place, Ok(Answer::Json(result))),
        _ => deliver(place, Err(failure.clone())),
    }
}

/// Gives the reply's texts. A failure comes with Redis's message if Redis refused the script.
async fn send(
    host: &impl Host,
    queue: &Queue,
    id: &str,
    operations: &[Placed],
) -> Result<Vec<Text>, (Failure, Option<String>)> {
    let access = operations.iter().map(|(_, operation)| operation.access).max().unwrap_or(Access::Read);
    let mut keys = queue.keys.clone();
    if access > Access::Read {
        keys.push(host.key_text(queue.receipt_key(id)).map_err(|it| (it.into(), None))?.into());
    }
    let (mut arguments, mut offsets) = (vec![Operand::from("")], Vec::new());
    for (_, operation) in operations {
        offsets.push(arguments.len());
        arguments.extend(operation.texts.iter().cloned().map(Operand::Text));
    }
    arguments[0] = Operand::Text(to_json(&ScriptRequest {
        id,
        calls: operations.iter().map(|(_, operation)| &*operation.call).collect(),
        offsets,
        writes: access > Access::Read,
        adds_data: access == Access::Add,
        must_write: queue.is_replicated,
        key_ids: queue.settings.seals.key_ids(),
        has_proven_keys: queue.has_proven_keys.get(),
    }));

    match SCRIPT.run(host, &keys, &arguments).await {
        Ok(Reply::List(texts)) if !texts.is_empty() => Ok(texts),
        Ok(_) => Err((foreign_reply(), None)),
        Err(ScriptError::Unavailable { cause, cure }) => {
            let (message, refusal) =
                (format!("Waits need Lua scripts, and Redis refused one: {cure}"), cause.message.clone());
            Err((Code::AtomicUnavailable.caused_by(Some(cause), message), Some(refusal)))
        }
        Err(ScriptError::Refused(thrown)) => Err((thrown.clone().into(), Some(thrown.message))),
        Err(ScriptError::Unanswered(thrown)) => Err((thrown.into(), None)),
    }
}

/// Delivers the results of a reply. Gives the operations that need another script, and whether workers should wake.
/// If the reply as a whole cannot be read, it gives all the operations back.
async fn read(
    host: &impl Host,
    queue: &Queue,
    id: &str,
    operations: Vec<Placed>,
    texts: Vec<Text>,
    deliver: &mut impl FnMut(usize, Result<Answer, Failure>),
) -> Result<(Vec<Placed>, bool), (Failure, Vec<Placed>)> {
    let mut texts = texts.into_iter();
    let head = texts.next().unwrap_or_default();
    let (answer, verdicts) = match read_head(queue, id, &head, operations.len(), texts.len()) {
        Ok(head) => head,
        Err(failure) => return Err((failure, operations)),
    };
    let mut again = Vec::new();
    for (((place, operation), result), verdict) in operations.into_iter().zip(answer.results).zip(verdicts) {
        let texts = texts.by_ref().take(verdict.texts).collect();
        let step = match verdict {
            Verdict { later: true, .. } => Ok(Step::Again(operation)),
            Verdict { refused: Some(refusal), .. } => {
                answer_refusal(queue, refusal, texts).map(|()| Step::Again(operation))
            }
            Verdict { fault: Some(fault), .. } => {
                Err(queue.mismatch(&format!("has a record that fails its script: {fault}")))
            }
            _ => read_result(host, queue, operation.reading, result, texts, answer.now).await,
        };
        match step {
            Ok(Step::Again(operation)) => again.push((place, operation)),
            Ok(Step::Done(answer)) => deliver(place, Ok(answer)),
            Err(failure) => deliver(place, Err(failure)),
        }
    }
    Ok((again, answer.wakes_workers))
}

fn read_head<'a>(
    queue: &Queue,
    id: &str,
    head: &'a Text,
    operations: usize,
    texts: usize,
) -> Result<(ScriptAnswer<'a>, Vec<Verdict>), Failure> {
    let answer: ScriptAnswer = decode(head.as_str().unwrap_or_default())?;
    if let Some(format) = answer.format {
        return Err(queue.mismatch(&format!("has the format {format:?}, and this release reads versions 1 and 2")));
    }
    // After its connection drops in the middle of a reply, node-redis 4 can give a command the reply to an earlier one.
    if answer.id != id {
        return Err(foreign_reply());
    }
    let verdicts: Vec<Verdict> = answer.results.iter().map(|result| decode(result.get())).collect::<Result<_, _>>()?;
    let is_whole = verdicts.len() == operations && verdicts.iter().map(|it| it.texts).sum::<usize>() == texts;
    if is_whole { Ok((answer, verdicts)) } else { Err(foreign_reply()) }
}

/// `Ok` means that the operation may be sent again.
fn answer_refusal(queue: &Queue, refusal: Refusal, samples: Vec<Text>) -> Result<(), Failure> {
    if Row::all(samples)?.iter().any(|row| row.has_true_seal(&queue.settings.seals)) {
        queue.has_proven_keys.set(true);
    }
    Err(queue.mismatch(match refusal {
        Refusal::Unproven if queue.has_proven_keys.get() => return Ok(()),
        Refusal::Sealed => "is sealed, so sealKeys must be given",
        Refusal::Plain => "is not sealed: leave sealKeys out, or use a new name",
        Refusal::OtherKeys | Refusal::Unproven => {
            "is sealed under a key that is not among this process's sealKeys: look for a stray space or newline"
        }
    }))
}

async fn read_result(
    host: &impl Host,
    queue: &Queue,
    reading: Reading,
    result: &RawValue,
    texts: Vec<Text>,
    redis_now: f64,
) -> Result<Step, Failure> {
    #[derive(Serialize)]
    struct Plain<'a> {
        result: &'a RawValue,
        waits: Vec<Verbatim<Text>>,
    }
    let json = match reading {
        Reading::Park { id } => park::read(result.get(), &id, &queue.settings)?,
        Reading::Signal { delivered } => match signal::read(result.get(), delivered)? {
            (_, Some(next)) => return Ok(Step::Again(next)),
            (delivered, None) => delivered,
        },
        Reading::History => history::read(result.get(), &texts)?,
        Reading::Exchange => {
            let exchanged = Exchanged::read(host, &queue.settings.seals, result.get(), Row::all(texts)?, redis_now);
            return Ok(Step::Done(Answer::Exchanged(exchanged.await?)));
        }
        Reading::Plain => {
            let rows = Row::all(texts)?;
            let waits =
                host.compute(rows.iter().map(Row::bytes).sum(), move || rows.iter().map(Row::describe).collect());
            to_json(&Plain { result, waits: waits.await })
        }
    };
    Ok(Step::Done(Answer::Json(json)))
}
