//! A wait as the script gives it, and its verification. Nothing stored is trusted to be well formed.

use super::address::short_digest;
use super::condition::sealed_text;
use super::operation::foreign_reply;
use super::record::{AddressRecord, Cause, Record};
use super::seals::{Sealed, Seals, data_digest};
use crate::canonical::{Document, Text};
use crate::envelope::{Envelope, Verification};
use crate::host::Failure;

pub struct Row {
    pub id: String,
    pub record: Record,
    pub body: Text,
    pub result: Text,
    pub error: Text,
    /// One for each address whose signal has data. It is empty if the script left it out.
    data: Vec<Text>,
}

/// A signal that the wait has heard.
pub struct Heard<'a> {
    pub address: &'a AddressRecord,
    pub data: Option<&'a str>,
    pub is_data_omitted: bool,
    /// Empty unless the signal is of format 1.
    format1_seal: &'a str,
}

impl Row {
    /// Reads what `lua/rows.lua` wrote.
    pub fn all(texts: Vec<Text>) -> Result<Vec<Self>, Failure> {
        let (mut texts, mut rows) = (texts.into_iter(), Vec::new());
        while let Some(id) = texts.next() {
            let mut next = || texts.next().ok_or_else(foreign_reply);
            let [record, body, result, error, count] = [next()?, next()?, next()?, next()?, next()?];
            let count: usize = count.to_utf8().parse().map_err(|_| foreign_reply())?;
            let data = (0..count).map(|_| next()).collect::<Result<_, _>>()?;
            let record = Self::read_record(&record);
            rows.push(Self { id: id.to_utf8().into(), record, body, result, error, data });
        }
        Ok(rows)
    }

    /// The script checks only the fields that it depends on. A record with any other fault keeps only its status.
    fn read_record(json: &Text) -> Record {
        serde_json::from_slice(json.as_bytes()).unwrap_or_else(|_| {
            let status = Document::parse(json).ok().and_then(|record| record.root().members(["status"])[0]?.text());
            Record { status: status.unwrap_or_default().to_utf8().into(), ..Record::default() }
        })
    }

    pub fn bytes(&self) -> usize {
        self.body.len() + self.result.len() + self.data.iter().map(Text::len).sum::<usize>()
    }

    /// Its signals, oldest first. `None` if one is unreadable.
    pub fn heard(&self) -> Option<Vec<Heard<'_>>> {
        let (mut data, mut heard) = (self.data.iter(), Vec::new());
        for address in self.record.addresses.iter().filter(|address| address.seq.is_some()) {
            let stored = if address.size.is_some() { Some(data.next()?.as_str()?) } else { None };
            heard.push(if address.format1 {
                let (seal, data) = stored?.split_once(' ')?;
                Heard {
                    address,
                    data: Some(data).filter(|data| !data.is_empty()),
                    is_data_omitted: false,
                    format1_seal: seal,
                }
            } else {
                let (data, is_data_omitted) = (stored.filter(|data| !data.is_empty()), stored == Some(""));
                Heard { address, data, is_data_omitted, format1_seal: "" }
            });
        }
        heard.sort_by(|a, b| a.address.seq.unwrap_or_default().total_cmp(&b.address.seq.unwrap_or_default()));
        Some(heard)
    }

    /// The signal that decided this cycle: the last that counts.
    pub fn decider<'a, 'b>(&self, heard: &'b [Heard<'a>]) -> Option<&'b Heard<'a>> {
        let decides = |signal: &&Heard| signal.address.counts() && signal.address.veto == self.record.vetoed;
        heard.iter().rfind(decides).filter(|_| self.record.cause == Some(Cause::Signal))
    }

    /// Whether a handler may see it: its hash and all its seals hold, and its signals bear out its cause.
    pub fn verifies(&self, body: &Document, heard: &[Heard], seals: &Seals) -> bool {
        has_true_envelope(body)
            && self.record.addresses.iter().all(|address| short_digest(&address.name) == address.digest)
            && self.has_true_seal(seals)
            && heard.iter().all(|signal| self.is_true_signal(signal, seals))
            && has_no_repeats(heard)
            && self.has_true_cause()
            && self.decider(heard).is_none_or(|decider| !decider.is_data_omitted)
    }

    pub fn has_true_seal(&self, seals: &Seals) -> bool {
        if !seals.is_sealed() {
            return true;
        }
        let addresses = self.record.current_addresses().map(|address| (address.name.as_str(), address.veto));
        let condition = &sealed_text(addresses, self.record.need());
        seals.accepts(Sealed::Wait { id: &self.id, condition, body: self.body.as_bytes() }, &self.record.seal)
    }

    fn is_true_signal(&self, signal: &Heard, seals: &Seals) -> bool {
        let Heard { address, data, .. } = *signal;
        if address.erased && !(address.veto && address.size.is_none() && address.by.is_none()) {
            return false;
        }
        // `erase` runs without seal keys, so an erased signal has no seal until the wait defers. Accepting it is safe,
        // because it can only be a veto.
        if !seals.is_sealed() || address.erased && address.counts() {
            return true;
        }
        // A deferral gives a signal of format 1 a seal of format 2.
        if address.format1 && address.seal.is_empty() {
            let sealed = Sealed::Format1Signal { address: &address.name, data: data.unwrap_or_default() };
            return address.counts() && address.by.is_none() && seals.accepts(sealed, signal.format1_seal);
        }
        let Some((seal, digest)) = address.seal.split_at_checked(64) else { return false };
        let (name, by) = (&address.name, address.by.as_deref().unwrap_or_default());
        let wait_id = if address.round == 0.0 { &self.id } else { "" };
        let is_as_sent =
            address.counts() && seals.accepts(Sealed::Signal { address: name, wait_id, by, data_digest: digest }, seal);
        let is_as_kept = || {
            let place = &Sealed::place(&self.id, address.seq.unwrap_or_default(), address.erased);
            seals.accepts(Sealed::KeptSignal { address: name, place, by, data_digest: digest }, seal)
        };
        (signal.is_data_omitted || data_digest(data.map(str::as_bytes)) == digest) && (is_as_sent || is_as_kept())
    }

    fn has_true_cause(&self) -> bool {
        let count = |veto| self.record.addresses.iter().filter(|it| it.counts() && it.veto == veto).count() as f64;
        let (votes, vetoes, need) = (count(false), count(true), self.record.need());
        match (self.record.cause, self.record.vetoed) {
            (Some(Cause::Signal), false) => vetoes == 0.0 && votes == need && need >= 1.0,
            (Some(Cause::Signal), true) => vetoes == 1.0,
            (Some(Cause::Timeout), false) => vetoes == 0.0 && votes < need,
            _ => false,
        }
    }
}

/// Signals of format 1 from the same millisecond share a number, so the address is compared too.
fn has_no_repeats(heard: &[Heard]) -> bool {
    let is_same = |a: &Heard, b: &Heard| a.address.seq == b.address.seq && a.address.digest == b.address.digest;
    heard.iter().enumerate().all(|(at, signal)| !heard[..at].iter().any(|earlier| is_same(earlier, signal)))
}

fn has_true_envelope(body: &Document) -> bool {
    let [envelope] = body.root().members(["envelope"]);
    envelope.is_some_and(|it| matches!(Envelope::read(it).verify_either_form(), Ok(Verification::Verified { .. })))
}
