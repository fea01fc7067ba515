//! A wait with its texts, how it is fetched, and its verification.

use std::collections::HashMap;

use super::address::quoted;
use super::batch::Caller;
use super::cipher::{Cipher, Secrecy};
use super::codec::{self, number};
use super::condition::{Condition, sealed_text};
use super::migrate;
use super::model::{Cause, Signal, Slot, Wait};
use super::script::{Access, Moment, Operation};
use super::seals::{Resealed, Sealed, Seals, data_digest};
use crate::canonical::{Document, Text};
use crate::envelope::{Envelope, Verification};
use crate::host::{Failure, Host, join_all};

/// The most signal data in one row, not counting that of the signal that decided the wait.
const MAX_DATA_BYTES: usize = 4 << 20;
/// The script gives no larger body in a brief row.
pub const SMALL_BODY_BYTES: usize = 16 << 10;

/// How much of a wait is fetched.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Depth {
    State,
    /// Its body too, if that is small.
    Brief,
    Whole,
}

#[derive(Default)]
pub struct Row {
    pub wait: Wait,
    /// The JSON of `{ envelope, meta }`, which never changes.
    pub body: Text,
    pub result: Text,
    /// By the signal's name. It is empty if it has gone missing.
    pub data: HashMap<String, Text>,
    /// By the signal's name, the digest of data that was stored encrypted, which is what its seal covers.
    pub digests: HashMap<String, String>,
    pub secrecy: Secrecy,
}

/// The rows of the first `count` ids that were asked for, but for those that do not exist.
pub struct Loaded {
    pub rows: Vec<Row>,
    pub count: usize,
    pub moment: Moment,
}

/// Fetches as many of the waits as fit in one reply, and at least one.
pub async fn load(caller: &Caller<'_, impl Host>, ids: &[&str], depth: Depth) -> Result<Loaded, Failure> {
    let mut answer = caller.send(Operation::new("load", Access::Read, (depth, ids), Vec::new())).await?;
    let (moment, texts) = (answer.moment, std::mem::take(&mut answer.texts));
    let [count, words] = answer.words();
    let (mut rows, count) = if answer.is_refused() {
        migrate::load(caller, ids, depth).await?
    } else {
        (Row::all(caller, words, texts), number(count))
    };
    if depth == Depth::Whole {
        fetch_data(caller, &mut rows).await?;
    }
    Ok(Loaded { rows, count, moment })
}

/// Fetches the signals' data that did not come with the rows.
pub async fn fetch_data(caller: &Caller<'_, impl Host>, rows: &mut [Row]) -> Result<(), Failure> {
    let fetch = async |row: &mut Row| {
        let wanted = row.wanted_data();
        row.data.retain(|name, _| wanted.contains(name));
        let missing: Vec<_> = wanted.into_iter().filter(|name| !row.data.contains_key(name)).collect();
        for name in missing {
            let answer = caller.send(Operation::command("HGET", "records", &[format!("d:{name}")])).await?;
            row.data.insert(name, answer.texts.into_iter().next().unwrap_or_default());
        }
        row.decrypt_data(&caller.batch.queue.settings.cipher);
        Ok(())
    };
    let with_data = rows.iter_mut().filter(|row| row.wait.slots.iter().flat_map(|it| &it.signal).any(|it| it.size > 0));
    join_all(with_data.map(fetch)).await.into_iter().collect()
}

impl Row {
    /// `words` has each row's id and its number of texts, as `give_row` in `lua/reading.lua` writes them.
    pub fn all(caller: &Caller<'_, impl Host>, words: &str, texts: Vec<Text>) -> Vec<Self> {
        let cipher = &caller.batch.queue.settings.cipher;
        let (mut words, mut texts, mut rows) = (words.split_whitespace(), texts.into_iter(), Vec::new());
        while let Some((id, count)) = words.next().zip(words.next()) {
            let mut own = texts.by_ref().take(number(count));
            let [state, mut body, mut result] = [(); 3].map(|()| own.next().unwrap_or_default());
            let data = std::iter::from_fn(|| Some((own.next()?.to_utf8().into(), own.next()?))).collect();
            let mut wait = codec::decode(id, &state.to_utf8());
            let secrecy = cipher.decrypt(id, "body", &mut body).max(cipher.decrypt(id, "result", &mut result));
            let secrecy = secrecy.max(cipher.decrypt_record(id, &mut wait.record));
            rows.push(Self { wait, body, result, data, secrecy, digests: HashMap::new() });
        }
        rows
    }

    fn decrypt_data(&mut self, cipher: &Cipher) {
        for (slot, signal) in self.wait.heard() {
            if let Some(data) = self.data.get_mut(&signal.name).filter(|data| data.as_bytes().starts_with(b"~")) {
                self.digests.insert(signal.name.clone(), data_digest(data.as_bytes()));
                self.secrecy = self.secrecy.max(cipher.decrypt(&slot.digest, "data", data));
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.body.len() + self.result.len() + self.data.values().map(Text::len).sum::<usize>()
    }

    /// The deciding signal's data, and the others', newest first, up to the limit. A prefixed seal cannot be checked
    /// without its data.
    fn wanted_data(&self) -> Vec<String> {
        let (decider, mut bytes) = (self.wait.decider().map(|(_, signal)| &signal.name), 0usize);
        let is_wanted = |signal: &&Signal| {
            let is_decider = Some(&signal.name) == decider;
            bytes = bytes.saturating_add(if is_decider { 0 } else { signal.size });
            signal.size > 0 && (is_decider || bytes <= MAX_DATA_BYTES || signal.note.prefixed)
        };
        self.wait
            .heard()
            .into_iter()
            .rev()
            .map(|(_, signal)| signal)
            .filter(is_wanted)
            .map(|it| it.name.clone())
            .collect()
    }

    pub fn is_data_omitted(&self, signal: &Signal) -> bool {
        signal.size > 0 && !self.data.contains_key(&signal.name)
    }

    /// A signal's prefixed seal and its data, either of which may be empty. `None` if they are unreadable.
    pub fn data_of(&self, signal: &Signal) -> Option<(&str, &str)> {
        let Some(stored) = self.data.get(&signal.name) else { return Some(("", "")) };
        let stored = stored.as_str().filter(|stored| !stored.is_empty())?;
        if signal.note.prefixed { stored.split_once(' ') } else { Some(("", stored)) }
    }

    /// Whether a handler may see it: its hash and all its seals hold, and its signals bear out its cause.
    pub fn verifies(&self, body: &Document, seals: &Seals) -> bool {
        let heard = self.wait.heard();
        let is_repeat = |at: usize| {
            heard[..at].iter().any(|(slot, signal)| signal.seq == heard[at].1.seq && slot.digest == heard[at].0.digest)
        };
        self.secrecy == Secrecy::Open
            && has_true_envelope(body)
            && self.wait.slots.iter().all(|slot| slot.address.as_ref().is_some_and(|it| it.digest() == slot.digest))
            && self.has_true_seal(seals)
            && heard.iter().all(|(slot, signal)| self.is_true_signal(slot, signal, seals))
            && !(0..heard.len()).any(is_repeat)
            && self.has_true_cause()
    }

    pub fn has_true_seal(&self, seals: &Seals) -> bool {
        !seals.is_sealed() || {
            let (wait, body) = (&self.wait, self.body.as_bytes());
            let (id, approval) = (&wait.id, wait.record.approval.as_deref());
            let condition = &sealed_text(wait.current_slots(), wait.need(), approval);
            let [seal, approval_seal] =
                [&wait.record.seal, &wait.record.approval_seal].map(|it| it.as_deref().unwrap_or_default());
            seals.accepts(Sealed::Wait { id, condition, body }, seal)
                && approval.is_none_or(|approval| approval.has_true_seal(id, approval_seal, seals))
        }
    }

    fn is_true_signal(&self, slot: &Slot, signal: &Signal, seals: &Seals) -> bool {
        let (note, counts) = (&signal.note, !slot.is_past);
        if note.erased && !(slot.is_veto && signal.size == 0 && note.by.is_none()) {
            return false;
        }
        // `erase` runs without seal keys, so an erased signal has no seal until the wait defers. Accepting it is safe,
        // because it can only be a veto.
        if !seals.is_sealed() || note.erased && counts {
            return true;
        }
        let Some(((prefixed_seal, data), address)) = self.data_of(signal).zip(slot.address.as_ref()) else {
            return false;
        };
        let (address, by) = (&address.name(), &note.by.as_ref().map(quoted).unwrap_or_default());
        if note.prefixed && note.seal.is_empty() {
            return counts
                && note.by.is_none()
                && seals.accepts(Sealed::PrefixedSignal { address, data }, prefixed_seal);
        }
        let Some((seal, digest)) = note.seal.split_at_checked(64) else { return false };
        let wait_id = if note.direct { &self.wait.id } else { "" };
        let place = &Sealed::place(&self.wait.id, signal.seq, note.erased);
        (self.is_data_omitted(signal)
            || self.digests.get(&signal.name).cloned().unwrap_or_else(|| data_digest(data.as_bytes())) == digest)
            && (counts && seals.accepts(Sealed::Signal { address, wait_id, by, data_digest: digest }, seal)
                || seals.accepts(Sealed::KeptSignal { address, place, by, data_digest: digest }, seal))
    }

    fn has_true_cause(&self) -> bool {
        let count =
            |is_veto| self.wait.current_slots().filter(|it| it.signal.is_some() && it.is_veto == is_veto).count();
        let (votes, vetoes, need) = (count(false), count(true), self.wait.need() as usize);
        let approval = self.wait.current_approval();
        approval.is_none_or(|approval| approval.bears_out(self.wait.cause))
            && match self.wait.cause {
                Some(Cause::Approval | Cause::Rejection) => approval.is_some() && vetoes == 0,
                Some(Cause::Signal) => vetoes == 0 && votes == need && need >= 1,
                Some(Cause::Veto) => vetoes == 1,
                Some(Cause::Timeout) => vetoes == 0 && votes < need,
                None => false,
            }
    }

    /// The approval and the seals with which a verified wait defers.
    pub fn reseal(&self, next: &Condition, seals: &Seals) -> Result<Resealed, Failure> {
        let (id, approval) = (&self.wait.id, self.wait.next_approval(next.policy.clone())?);
        let condition = &sealed_text(next.slots().iter(), next.need, approval.as_deref());
        let reseal = |(slot, signal): (&Slot, &Signal)| {
            let (address, by) =
                (&slot.address.as_ref()?.name(), &signal.note.by.as_ref().map(quoted).unwrap_or_default());
            let of_data = || Some(data_digest(self.data_of(signal)?.1.as_bytes()));
            let data_digest = &signal.note.seal.get(64..).map(String::from).or_else(of_data)?;
            let place = &Sealed::place(id, signal.seq, signal.note.erased);
            Some((
                signal.name.clone(),
                seals.seal(Sealed::KeptSignal { address, place, by, data_digest })? + data_digest,
            ))
        };
        let Some(wait) = seals.seal(Sealed::Wait { id, condition, body: self.body.as_bytes() }) else {
            return Ok(Resealed { approval, ..Resealed::default() });
        };
        let (signals, approval_seal) = (
            self.wait.heard().into_iter().filter_map(reseal).collect(),
            approval.as_ref().and_then(|it| it.seal(id, seals)),
        );
        Ok(Resealed { wait: Some(wait), signals, approval, approval_seal })
    }
}

pub fn envelope_in<'a>(body: &'a Document) -> Option<Envelope<'a>> {
    body.root().members(["envelope"])[0].map(Envelope::read)
}

fn has_true_envelope(body: &Document) -> bool {
    envelope_in(body).is_some_and(|it| matches!(it.verify_either_form(), Ok(Verification::Verified { .. })))
}
