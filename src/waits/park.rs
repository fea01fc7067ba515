//! Parks a wait, once its envelope has verified.

use serde::Serialize;

use super::address::{key_digest, session_digest};
use super::approval::Approval;
use super::batch::Caller;
use super::codec::{encode_inboxes, encode_record, encode_slots, number};
use super::condition::{Condition, ConditionArgs, Expiry, sealed_text};
use super::limits;
use super::model::{Event, Record, Status, Wait};
use super::queue::Settings;
use super::row::{self, Depth, Row, SMALL_BODY_BYTES, envelope_in};
use super::script::{Access, Given, Operation};
use super::seals::Sealed;
use super::view::summary;
use crate::canonical::{Document, Text, Value};
use crate::envelope::Envelope;
use crate::host::{Code, Failure, Host, to_json};

#[derive(Serialize)]
#[serde(untagged)]
enum ParkResult<'a> {
    Parked {
        parked: bool,
        id: &'a str,
        status: &'a str,
        duplicate: bool,
    },
    Refused {
        parked: bool,
        reason: &'a str,
        observed: u32,
        limit: Option<u32>,
    },
    /// `lib/` makes an error of it. `conflict` is the message, and the rest is of the wait that has the key.
    Conflict {
        conflict: String,
        id: &'a str,
        status: Status,
    },
}

/// `texts` are the envelope, and perhaps `meta`.
pub async fn park(caller: &Caller<'_, impl Host>, args: ConditionArgs, texts: Vec<Text>) -> Result<Text, Failure> {
    let (condition, settings) = (Condition::new(&args)?, caller.batch.queue.settings.clone());
    let (bytes, quota) = (texts.iter().map(Text::len).sum(), settings.quota);
    let prepared =
        caller.compute(bytes, move || prepare(&condition, &texts, &settings).map(|it| (it, condition, texts)));
    let ((id, operation), condition, texts) = prepared.await?;
    loop {
        let answer = caller.send(operation.clone()).await?;
        return Ok(match answer.words() {
            ["quota", observed] => to_json(&ParkResult::Refused {
                parked: false,
                reason: "quota_exceeded",
                observed: number(observed),
                limit: quota,
            }),
            ["evicts", policy] => {
                return Err(Code::UnsafeRedis.with(format!(
                    "Redis has a maxmemory and the maxmemory-policy {policy}, so it may drop a whole queue. Set it to \
                     noeviction, or pass allowEviction: true"
                )));
            }
            ["conflict", other] => {
                // If that wait has been removed meanwhile, its key is free.
                let Some(first) = row::load(caller, &[other], Depth::Whole).await?.rows.pop() else { continue };
                let conflict = describe_conflict(&first, &texts[0], &condition);
                to_json(&ParkResult::Conflict { conflict, id: other, status: first.wait.status })
            }
            [word, status] => {
                to_json(&ParkResult::Parked { parked: true, id: &id, status, duplicate: word == "duplicate" })
            }
        });
    }
}

/// Gives the wait's id too.
fn prepare(condition: &Condition, texts: &[Text], settings: &Settings) -> Result<(String, Operation), Failure> {
    let [envelope, meta @ ..] = texts else { return Err(Code::InvalidArgType.with("envelope must be an object")) };
    let document = limits::json("envelope", envelope)?;
    let fields = Envelope::read(document.root());
    let hash = fields.intent_hash()?;
    if !fields.intent_hash.and_then(Value::text).is_some_and(|stored| hash.matches(stored.as_bytes())) {
        return Err(
            Code::InvalidArgValue.with("envelope.intentHash does not match the envelope: see computeIntentHash")
        );
    }
    let session = fields.session_id.and_then(Value::interpolated).unwrap_or_default();
    limits::name("envelope.actor.sessionId", &session)?;

    let mut body: Vec<&[u8]> = vec![b"{\"envelope\":", envelope.as_bytes()];
    if let [meta] = meta {
        limits::json("meta", meta)?;
        body.extend([b",\"meta\":", meta.as_bytes()]);
    }
    body.push(b"}");
    let (id, body, slots) = (condition.wait_id(&hash), Text::concat(&body), condition.slots());
    let approval = condition.policy.clone().map(|policy| Box::new(Approval::new(policy, None)));
    let seal = || {
        let condition = &sealed_text(slots.iter(), condition.need, approval.as_deref());
        settings.seals.seal(Sealed::Wait { id: &id, condition, body: body.as_bytes() })
    };
    let seal = settings.seals.is_sealed().then(seal).flatten();
    let body = settings.cipher.encrypt(&id, "body", body);
    limits::request("the envelope with its meta", body.len(), settings.max_request_bytes)?;
    let record = Record {
        need: condition.stored_need(),
        seal,
        summary: (body.len() > SMALL_BODY_BYTES).then(|| summary(&fields)).flatten(),
        approval_seal: approval.as_ref().and_then(|approval| approval.seal(&id, &settings.seals)),
        approval,
        ..Record::default()
    };
    let wait = Wait { record, ..Wait::default() };
    let (time, is_deadline) = (condition.expiry.deadline(0), matches!(condition.expiry, Expiry::Deadline(_)));
    let arguments = (
        &id,
        session_digest(&session),
        key_digest(&fields),
        encode_slots(&slots),
        condition.need.to_string(),
        time,
        Given(is_deadline.then_some(time)),
        Given(settings.quota),
        encode_inboxes(&wait),
    );
    let operation = Operation::new("park", Access::Add, arguments, vec![body, encode_record(&slots, wait.record)]);
    Ok((id, operation))
}

/// Says how a park differs from the wait that has its key. It quotes nothing of either.
fn describe_conflict(first: &Row, envelope: &Text, condition: &Condition) -> String {
    let (wait, [body, second]) = (&first.wait, [&first.body, envelope].map(|json| Document::parse(json).ok()));
    let envelopes = body.as_ref().and_then(envelope_in).zip(second.as_ref().map(|it| Envelope::read(it.root())));
    let canonical = |value: Option<Value>| value.map(Value::canonical);
    let is_other_condition = wait.cycle() == 1
        && sealed_text(wait.current_slots(), wait.need(), None)
            != sealed_text(condition.slots().iter(), condition.need, None);
    let also = if is_other_condition { " and another condition" } else { "" };
    let difference = match envelopes {
        None => "has been erased or cannot be read, and was parked in another way".into(),
        Some((a, b)) if canonical(a.payload) != canonical(b.payload) => format!("has another payload{also}"),
        Some((a, b)) if canonical(a.intent_hash) != canonical(b.intent_hash) => {
            format!("has another actor, taint, origin, version or resourceRefs{also}")
        }
        Some(_) => "was parked with another condition: its address, on, unless or approval".into(),
    };
    let events = || wait.record.history.iter().map(|entry| entry.event);
    let is_history_whole = events().next() == Some(Event::Parked) && events().count() < 100;
    let has_not_run = wait.status == Status::Waiting && wait.cycle() == 1
        || is_history_whole && !events().any(|event| event == Event::Started);
    let advice = match (has_not_run, wait.status) {
        (true, Status::Cancelled) => "No handler has run for it. To ask anew, park under a new key",
        (true, _) => {
            "No handler has run for it. To replace it, cancel it, and if that gives true, park under a new key"
        }
        (false, _) => "A handler may have acted on it, so read its history before you ask for anything more",
    };
    let (id, status) = (&wait.id, wait.status.name());
    format!("The wait {id} ({status}) has this session, kind and key, and {difference}. {advice}")
}
