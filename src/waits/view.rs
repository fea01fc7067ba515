//! A wait's JSON, as callers and handlers get it. Its times are in milliseconds.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use super::record::{AddressRecord, Cause};
use super::row::{Heard, Row};
use super::seals::Seals;
use crate::canonical::{Document, Kind, Text};
use crate::host::{Verbatim, to_json};

pub type Json<'a> = Verbatim<&'a [u8]>;

pub const TAMPERED: &str = "park_blob_tampered";

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddressView<'a> {
    signal: Json<'a>,
    correlation_id: Json<'a>,
}

impl<'a> AddressView<'a> {
    pub fn read(name: &'a str) -> Option<Self> {
        let parts: [&RawValue; 2] = serde_json::from_str(name).ok()?;
        let [signal, correlation_id] = parts.map(|part| Verbatim(part.get().as_bytes()));
        parts.iter().all(|part| part.get().starts_with('"')).then_some(Self { signal, correlation_id })
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct View<'a> {
    id: &'a str,
    status: &'a str,
    signal: Json<'a>,
    correlation_id: Json<'a>,
    parked_at: f64,
    deadline: f64,
    cycle: f64,
    attempt: f64,
    cause: Option<Cause>,
    vetoed: Option<bool>,
    interrupted: Option<bool>,
    erased: Option<bool>,
    envelope: Option<Json<'a>>,
    meta: Option<Json<'a>>,
    condition: Option<ConditionView<'a>>,
    signals: Vec<SignalView<'a>>,
    data: Option<Json<'a>>,
    result: Option<Json<'a>>,
    error: Option<Json<'a>>,
}

#[derive(Serialize)]
struct ConditionView<'a> {
    on: Vec<AddressView<'a>>,
    need: f64,
    unless: Vec<AddressView<'a>>,
    heard: Vec<AddressView<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SignalView<'a> {
    signal: Json<'a>,
    correlation_id: Json<'a>,
    data: Option<Json<'a>>,
    data_omitted: Option<bool>,
    by: Option<Json<'a>>,
    at: f64,
}

/// Stored JSON that may be absent. The outer `None` means that it is unreadable.
pub fn stored_json(json: Option<&str>) -> Option<Option<Json<'_>>> {
    let Some(json) = json.filter(|json| !json.is_empty()) else { return Some(None) };
    Document::parse_str(json).ok().map(|_| Some(Verbatim(json.as_bytes())))
}

fn encode(view: &View) -> Verbatim<Text> {
    Verbatim(to_json(view))
}

impl Row {
    /// For `get` and `list`. An unreadable wait has only its state, and an error.
    pub fn describe(&self) -> Verbatim<Text> {
        if self.record.erased.is_some() {
            return encode(&View { erased: Some(true), ..self.state_view() });
        }
        let parts = Document::parse(&self.body).ok().zip(self.heard());
        let whole = parts.and_then(|(body, heard)| self.whole_view(&body, &heard).map(|view| encode(&view)));
        whole.unwrap_or_else(|| encode(&View { error: Some(Verbatim(b"\"park_blob_tampered\"")), ..self.state_view() }))
    }

    /// For a handler, if the wait verifies.
    pub fn verified(&self, seals: &Seals) -> Option<Verbatim<Text>> {
        let body = Document::parse(&self.body).ok()?;
        let heard = self.heard().filter(|heard| self.verifies(&body, heard, seals))?;
        self.whole_view(&body, &heard).map(|view| encode(&view))
    }

    fn state_view(&self) -> View<'_> {
        let record = &self.record;
        let first = record.addresses.first().and_then(|address| AddressView::read(&address.name));
        let AddressView { signal, correlation_id } =
            first.unwrap_or(AddressView { signal: Verbatim(b"\"\""), correlation_id: Verbatim(b"\"\"") });
        View {
            id: &self.id,
            status: &record.status,
            signal,
            correlation_id,
            parked_at: record.parked_at,
            deadline: record.deadline,
            cycle: record.cycle.unwrap_or(1.0),
            attempt: record.attempt,
            cause: record.cause,
            vetoed: record.vetoed.then_some(true),
            interrupted: record.interrupted.then_some(true),
            erased: None,
            envelope: None,
            meta: None,
            condition: None,
            signals: Vec::new(),
            data: None,
            result: None,
            error: None,
        }
    }

    /// `None` if a part is unreadable.
    fn whole_view<'a>(&'a self, body: &'a Document, heard: &[Heard<'a>]) -> Option<View<'a>> {
        let [envelope, meta] = body.root().members(["envelope", "meta"]);
        let envelope = envelope.filter(|envelope| envelope.kind() == Kind::Object)?;
        let decider = self.decider(heard);
        let is_decider_missing = self.record.cause == Some(Cause::Signal) && decider.is_none();
        if is_decider_missing {
            return None;
        }
        let address = decider.map(|decider| decider.address).or(self.record.addresses.first())?;
        let AddressView { signal, correlation_id } = AddressView::read(&address.name)?;
        Some(View {
            signal,
            correlation_id,
            envelope: Some(Verbatim(envelope.source())),
            meta: meta.map(|meta| Verbatim(meta.source())),
            condition: self.condition_view(heard)?,
            signals: heard.iter().map(signal_view).collect::<Option<_>>()?,
            data: stored_json(decider.and_then(|decider| decider.data))?,
            result: stored_json(self.result.as_str())?,
            error: stored_json(self.error.as_str())?,
            ..self.state_view()
        })
    }

    /// A wait on one address alone has no condition.
    fn condition_view<'a>(&'a self, heard: &[Heard<'a>]) -> Option<Option<ConditionView<'a>>> {
        fn views<'a>(addresses: impl Iterator<Item = &'a AddressRecord>) -> Option<Vec<AddressView<'a>>> {
            addresses.map(|address| AddressView::read(&address.name)).collect()
        }
        let current = self.record.current_addresses();
        if current.clone().count() < 2 {
            return Some(None);
        }
        Some(Some(ConditionView {
            on: views(current.clone().filter(|address| !address.veto))?,
            need: self.record.need(),
            unless: views(current.filter(|address| address.veto))?,
            heard: views(heard.iter().map(|signal| signal.address).filter(|it| it.counts() && !it.veto))?,
        }))
    }
}

fn signal_view<'a>(heard: &Heard<'a>) -> Option<SignalView<'a>> {
    let AddressView { signal, correlation_id } = AddressView::read(&heard.address.name)?;
    Some(SignalView {
        signal,
        correlation_id,
        data: stored_json(heard.data)?,
        data_omitted: heard.is_data_omitted.then_some(true),
        by: stored_json(heard.address.by.as_deref())?,
        at: heard.address.at,
    })
}
