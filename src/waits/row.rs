//! A wait as scripts return it, and as the caller sees it. Nothing stored is trusted to be well formed.

use super::address::Address;
use super::queue::foreign_reply;
use super::seals::{Sealed, Seals};
use crate::canonical::{Document, Kind, Text, Value};
use crate::envelope::{Envelope, Verification};
use crate::host::Failure;

pub const TAMPERED: &str = "park_blob_tampered";

pub struct Row {
    pub id: Text,
    pub state: State,
    pub body: Text,
    /// The seal and data of the signal that released it.
    signal: Text,
    result: Text,
    error: Text,
}

pub struct State {
    status: String,
    address_digest: Text,
    deadline: u64,
    parked_at: u64,
    pub cycle: u64,
    pub attempt: u64,
    cause: String,
    pub has_lost_lease: bool,
    seal: String,
    address: Text,
}

impl State {
    /// The script has checked the fields up to the seal.
    fn read(text: &Text) -> Option<Self> {
        let text = text.to_utf8();
        let mut fields = text.splitn(13, ' ');
        let [
            status,
            _session,
            address_digest,
            _round,
            deadline,
            parked_at,
            cycle,
            attempt,
            cause,
            _lease,
            lost,
            seal,
            address,
        ] = [(); 13].map(|()| fields.next().unwrap_or_default());
        let number = |digits: &str| digits.parse().ok();
        Some(Self {
            status: status.into(),
            address_digest: address_digest.into(),
            deadline: number(deadline)?,
            parked_at: number(parked_at)?,
            cycle: number(cycle)?,
            attempt: number(attempt)?,
            cause: cause.into(),
            has_lost_lease: lost == "1",
            seal: seal.into(),
            address: address.into(),
        })
    }
}

impl Row {
    /// A script mends a damaged state, so a row that cannot be read is a fault of the reply.
    pub fn all(texts: Vec<Text>) -> Result<Vec<Self>, Failure> {
        let (count, mut texts) = (texts.len().div_ceil(6), texts.into_iter());
        let mut next = || {
            let [id, state] = [texts.next()?, texts.next()?];
            let [body, signal, result, error] = [texts.next()?, texts.next()?, texts.next()?, texts.next()?];
            Some(Self { id, state: State::read(&state)?, body, signal, result, error })
        };
        (0..count).map(|_| next().ok_or_else(foreign_reply)).collect()
    }

    pub fn bytes(&self) -> usize {
        self.body.len() + self.signal.len() + self.result.len()
    }

    /// The wait's JSON for `get` and `list`, times being in milliseconds. An unreadable one has only its state.
    pub fn describe(&self) -> Text {
        self.with_contents(|_, _| true).unwrap_or_else(|| self.json(&[("error", format!("\"{TAMPERED}\"").as_bytes())]))
    }

    /// The wait's JSON for a handler, if its hash and seals hold.
    pub fn verify(&self, seals: &Seals) -> Option<Text> {
        let address = Address { json: self.state.address.clone() };
        self.with_contents(|envelope, signal| {
            matches!(Envelope::read(envelope).verify_either_form(), Ok(Verification::Verified { .. }))
                && address.digest() == self.state.address_digest
                && seals.accepts(Sealed::Wait { id: &self.id, address: &address, body: &self.body }, &self.state.seal)
                && match signal {
                    Some((seal, data)) => {
                        seals.accepts(Sealed::Signal { address: &address, data: data.as_bytes() }, seal)
                    }
                    None => self.state.cause == "timeout",
                }
        })
    }

    /// `None` if a part is unreadable, or if `check` refuses the envelope and the signal's seal and data.
    fn with_contents(&self, check: impl FnOnce(Value, Option<(&str, &str)>) -> bool) -> Option<Text> {
        self.names()?;
        let body = Document::parse(&self.body).ok()?;
        let [envelope, meta] = body.root().members(["envelope", "meta"]);
        let envelope = envelope.filter(|envelope| envelope.kind() == Kind::Object)?;
        let signal = if self.state.cause == "signal" { Some(self.signal.as_str()?.split_once(' ')?) } else { None };
        let data = Text::from(signal.map_or("", |(_, data)| data));

        let mut members = vec![("envelope", envelope.source())];
        members.extend(meta.map(|meta| ("meta", meta.source())));
        for (name, json) in [("data", &data), ("result", &self.result), ("error", &self.error)] {
            if !json.is_empty() {
                Document::parse(json).ok()?;
                members.push((name, json.as_bytes()));
            }
        }
        check(envelope, signal).then(|| self.json(&members))
    }

    /// The signal and the correlation id.
    fn names(&self) -> Option<[Text; 2]> {
        let address = Document::parse(&self.state.address).ok()?;
        let mut names = address.root().elements().map(Value::text);
        Some([names.next()??, names.next()??])
    }

    fn json(&self, members: &[(&str, &[u8])]) -> Text {
        let State { status, parked_at, deadline, cycle, attempt, cause, .. } = &self.state;
        let [signal, correlation_id] = self.names().unwrap_or_default().map(|name| name.quoted());
        let (id, status) = (self.id.quoted(), Text::from(status.as_str()).quoted());
        let mut rest =
            format!(",\"parkedAt\":{parked_at},\"deadline\":{deadline},\"cycle\":{cycle},\"attempt\":{attempt}");
        if cause == "signal" || cause == "timeout" {
            rest += &format!(",\"cause\":\"{cause}\"");
        }
        let mut pieces: Vec<&[u8]> = vec![b"{\"id\":", id.as_bytes(), b",\"status\":", status.as_bytes()];
        pieces.extend([
            b",\"signal\":",
            signal.as_bytes(),
            b",\"correlationId\":",
            correlation_id.as_bytes(),
            rest.as_bytes(),
        ]);
        for (name, json) in members {
            pieces.extend([b",\"", name.as_bytes(), b"\":", json]);
        }
        pieces.push(b"}");
        Text::concat(&pieces)
    }
}
