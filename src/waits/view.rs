//! A wait's JSON, as callers and handlers get it. Its times are in milliseconds.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use super::approval::edited_body;
use super::approval::view::ApprovalView;
use super::cipher::{Content, Secrecy};
use super::limits::MAX_NAME_BYTES;
use super::model::{Cause, Signal, Slot, Status, Wait};
use super::row::{Depth, Row, envelope_in};
use super::seals::Seals;
use crate::canonical::{Document, Kind, Text, Value};
use crate::envelope::Envelope;
use crate::host::{Verbatim, to_json};

pub type Json<'a> = Verbatim<&'a [u8]>;

pub const TAMPERED: &str = "park_blob_tampered";

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddressView<'a> {
    signal: &'a Text,
    correlation_id: &'a Text,
}

impl<'a> AddressView<'a> {
    pub fn of(slot: &'a Slot) -> Option<Self> {
        slot.address.as_ref().map(|address| Self { signal: &address.0, correlation_id: &address.1 })
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct View<'a> {
    id: &'a str,
    status: Status,
    #[serde(flatten)]
    address: Option<AddressView<'a>>,
    parked_at: u64,
    deadline: u64,
    cycle: u32,
    attempt: u32,
    cause: Option<&'static str>,
    vetoed: Option<bool>,
    interrupted: Option<bool>,
    erased: Option<bool>,
    encrypted: Option<bool>,
    envelope: Option<Json<'a>>,
    meta: Option<Json<'a>>,
    condition: Option<ConditionView<'a>>,
    approval: Option<ApprovalView<'a>>,
    signals: Vec<SignalView<'a>>,
    data: Option<Json<'a>>,
    result: Option<Json<'a>>,
    error: Option<&'a Content>,
}

#[derive(Serialize)]
struct ConditionView<'a> {
    on: Vec<AddressView<'a>>,
    need: u32,
    unless: Vec<AddressView<'a>>,
    heard: Vec<AddressView<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SignalView<'a> {
    #[serde(flatten)]
    address: AddressView<'a>,
    data: Option<Json<'a>>,
    data_omitted: Option<bool>,
    by: Option<&'a Text>,
    at: u64,
}

/// Stored JSON that may be absent. The outer `None` means that it is unreadable.
fn stored_json(json: &str) -> Option<Option<Json<'_>>> {
    if json.is_empty() { Some(None) } else { Document::parse_str(json).ok().map(|_| Some(Verbatim(json.as_bytes()))) }
}

/// What a brief listing shows of an envelope. A part that is longer than a name may be is left empty.
pub fn summary(envelope: &Envelope) -> Option<Box<RawValue>> {
    let parts = [envelope.kind, envelope.nonce, envelope.intent_hash, envelope.session_id];
    let [kind, nonce, hash, session] = parts.map(|part| {
        let source = part.map(Value::source).filter(|source| source.len() <= 2 * MAX_NAME_BYTES);
        String::from_utf8_lossy(source.unwrap_or(b"\"\""))
    });
    RawValue::from_string(format!(
        r#"{{"kind":{kind},"nonce":{nonce},"intentHash":{hash},"actor":{{"sessionId":{session}}}}}"#
    ))
    .ok()
}

impl Row {
    /// For `get` and `list`. An unreadable wait has only its state, and an error.
    pub fn describe(&self, depth: Depth) -> Verbatim<Text> {
        let (wait, empty, tampered) = (&self.wait, Text::default(), Content::Plain(TAMPERED.into()));
        let encode = |view: &View| Verbatim(to_json(view));
        let locked = || {
            let record = wait.record.clone().without_encrypted();
            let bare = Self { wait: Wait { record, ..wait.clone() }, ..Self::default() };
            let (approval, view) = (ApprovalView::of(&bare.wait, None, false), bare.view(b"", None, &empty)?);
            Some(encode(&View { encrypted: Some(true), envelope: None, approval, ..view }))
        };
        let brief = || {
            let of_body = || summary(&envelope_in(&Document::parse(&*self.edited_body()?).ok()?)?);
            let summary = wait.record.summary.clone().or_else(of_body)?;
            Some(encode(&View {
                approval: ApprovalView::of(wait, None, false),
                ..self.view(summary.get().as_bytes(), None, &empty)?
            }))
        };
        let json = match depth {
            _ if wait.is_erased => Some(encode(&View {
                erased: Some(true),
                approval: ApprovalView::of(wait, None, false),
                ..self.state_view(&empty)
            })),
            _ if self.secrecy == Secrecy::Locked => locked(),
            _ if self.secrecy == Secrecy::Broken => None,
            Depth::Brief => brief(),
            _ => Document::parse(&self.body).ok().and_then(|body| self.whole(&body)),
        };
        json.unwrap_or_else(|| encode(&View { error: Some(&tampered), ..self.state_view(&empty) }))
    }

    /// For a handler, if the wait verifies.
    pub fn verified(&self, seals: &Seals) -> Option<Verbatim<Text>> {
        self.whole(&Document::parse(&self.body).ok().filter(|body| self.verifies(body, seals))?)
    }

    fn edited_body(&self) -> Option<Cow<'_, Text>> {
        edited_body(&self.body, &self.wait.record.approval.iter().flat_map(|it| it.edit(usize::MAX)).collect())
    }

    /// `None` if a part is unreadable.
    fn whole(&self, parked: &Document) -> Option<Verbatim<Text>> {
        let (body, empty) = (self.edited_body()?, Text::default());
        let edited = if let Cow::Owned(body) = &body { Some(Document::parse(body).ok()?) } else { None };
        let [envelope, meta] = edited.as_ref().unwrap_or(parked).root().members(["envelope", "meta"]);
        let requested = edited.as_ref().and_then(|_| envelope_in(parked)?.payload).map(|it| Verbatim(it.source()));
        let view = self.view(envelope.filter(|envelope| envelope.kind() == Kind::Object)?.source(), meta, &empty)?;
        Some(Verbatim(to_json(&View { approval: ApprovalView::of(&self.wait, requested, true), ..view })))
    }

    fn state_view<'a>(&'a self, empty: &'a Text) -> View<'a> {
        let wait = &self.wait;
        let slot = wait.decider().map(|(slot, _)| slot).or(wait.slots.first());
        let has_address = wait.current_approval().is_none() || wait.cause == Some(Cause::Veto);
        View {
            id: &wait.id,
            status: wait.status,
            address: has_address.then(|| {
                slot.and_then(AddressView::of).unwrap_or(AddressView { signal: empty, correlation_id: empty })
            }),
            parked_at: wait.parked_at,
            deadline: wait.deadline,
            cycle: wait.cycle(),
            attempt: wait.attempt,
            cause: wait.cause.map(|cause| match cause {
                Cause::Signal | Cause::Veto => "signal",
                Cause::Timeout => "timeout",
                Cause::Approval | Cause::Rejection => "approval",
            }),
            vetoed: matches!(wait.cause, Some(Cause::Veto | Cause::Rejection)).then_some(true),
            interrupted: wait.is_interrupted.then_some(true),
            erased: None,
            encrypted: None,
            envelope: None,
            meta: None,
            condition: None,
            approval: None,
            signals: Vec::new(),
            data: None,
            result: None,
            error: None,
        }
    }

    /// `None` if a part is unreadable.
    fn view<'a>(&'a self, envelope: &'a [u8], meta: Option<Value<'a>>, empty: &'a Text) -> Option<View<'a>> {
        let (wait, decider) = (&self.wait, self.wait.decider());
        let lacks_decider = matches!(wait.cause, Some(Cause::Signal | Cause::Veto)) && decider.is_none();
        if lacks_decider
            || wait.slots.is_empty() && wait.record.approval.is_none()
            || wait.slots.iter().any(|slot| slot.address.is_none())
        {
            return None;
        }
        let addresses = |is_veto| wait.current_slots().filter(move |slot| slot.is_veto == is_veto);
        let votes = || wait.heard().into_iter().map(|(slot, _)| slot).filter(|slot| !slot.is_past && !slot.is_veto);
        Some(View {
            envelope: Some(Verbatim(envelope)),
            meta: meta.map(|meta| Verbatim(meta.source())),
            // A wait on one address alone has no condition.
            condition: (wait.current_slots().count() > 1 && wait.current_approval().is_none()).then(|| ConditionView {
                on: addresses(false).filter_map(AddressView::of).collect(),
                need: wait.need(),
                unless: addresses(true).filter_map(AddressView::of).collect(),
                heard: votes().filter_map(AddressView::of).collect(),
            }),
            signals: wait
                .heard()
                .into_iter()
                .map(|(slot, signal)| self.signal_view(slot, signal))
                .collect::<Option<_>>()?,
            data: decider.map_or(Some(None), |(_, signal)| stored_json(self.data_of(signal)?.1))?,
            result: stored_json(self.result.as_str()?)?,
            error: wait.record.error.as_ref(),
            ..self.state_view(empty)
        })
    }

    fn signal_view<'a>(&'a self, slot: &'a Slot, signal: &'a Signal) -> Option<SignalView<'a>> {
        Some(SignalView {
            address: AddressView::of(slot)?,
            data: stored_json(self.data_of(signal)?.1)?,
            data_omitted: self.is_data_omitted(signal).then_some(true),
            by: signal.note.by.as_ref(),
            at: signal.at,
        })
    }
}
