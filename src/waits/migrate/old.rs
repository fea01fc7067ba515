//! The records of formats 1 and 2, and how one wait of either is read as a wait of format 3. Both formats have the same
//! keys and fields, and a queue of format 2 may still hold records of format 1.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::canonical::{Document, Text};
use crate::host::{Failure, Host, join_all};
use crate::waits::address::{Address, correlation_digest, key_digest};
use crate::waits::batch::Caller;
use crate::waits::codec;
use crate::waits::model::{Cause, Entry, Event, Lease, Record, Signal, SignalNote, Slot, Status, Wait};
use crate::waits::row::{SMALL_BODY_BYTES, envelope_in};
use crate::waits::script::Operation;
use crate::waits::view::summary;

/// Format 2 numbered a signal of format 1 by its time less this, and seals of deferrals cover that number.
const SEQ_OFFSET: i64 = 10_000_000_000_000;
/// The script cannot index a wait with a longer number, which only damage can give.
const MAX_NUMBER: u64 = 999_999_999_999_999;
/// The work of one batch. A small wait on one address is one unit.
const UNITS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct OldQueue {
    pub seq: u64,
    pub paused: bool,
    pub upgraded_at: Option<u64>,
    pub key_ids: Vec<String>,
    pub retired_key_ids: Vec<String>,
}

/// A signal, or an address of a wait with the signal that the wait heard there. Users' text is JSON inside a string.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct OldSignal {
    name: String,
    digest: String,
    round: u64,
    pub veto: bool,
    past: bool,
    earlier: bool,
    deadline: Option<u64>,
    seq: Option<i64>,
    at: u64,
    pub expiry: u64,
    size: usize,
    by: Option<String>,
    seal: String,
    pub erased: bool,
    format1: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct OldWait {
    status: Option<Status>,
    session: String,
    /// Lua wrote an empty list as `{}`.
    addresses: Option<Box<RawValue>>,
    need: Option<u32>,
    seal: Option<String>,
    seq: u64,
    moved_seq: Option<u64>,
    parked_at: u64,
    listened_at: Option<u64>,
    deadline: u64,
    cycle: Option<u32>,
    attempt: u32,
    cause: String,
    vetoed: bool,
    started_at: Option<u64>,
    lease: String,
    max_attempts: u32,
    lost_leases: u32,
    refunded: bool,
    interrupted: bool,
    ended_at: Option<u64>,
    remove_at: Option<u64>,
    duplicate_until: u64,
    /// How many history entries were stored. If it is absent, the history follows from the times.
    logged: Option<usize>,
    erased: Option<OldEntry>,
    heard_at: Vec<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldEntry {
    at: u64,
    event: Event,
    attempt: Option<u32>,
    deadline: Option<u64>,
    address: Option<String>,
    by: Option<String>,
    reason: Option<String>,
    error: Option<String>,
}

pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> Option<T> {
    serde_json::from_slice(json.as_ref()).ok()
}

fn inner<T: DeserializeOwned>(json: &Option<String>) -> Option<T> {
    parse(json.as_ref()?)
}

/// A field that is missing is empty.
pub async fn fields(caller: &Caller<'_, impl Host>, names: &[String]) -> Result<Vec<Text>, Failure> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mut texts = caller.send(Operation::command("HMGET", "records", names)).await?.texts;
    texts.resize(names.len(), Text::default());
    Ok(texts)
}

fn size_of(field: String) -> Operation {
    Operation::command("HSTRLEN", "records", &[field])
}

/// A round was the waits that listened on an address between two of its signals. Its name is now that of its signal.
pub fn round_name(digest: &str, round: u64) -> String {
    format!("{digest}{round:010}")
}

impl OldEntry {
    fn convert(&self) -> Entry {
        let Self { at, event, attempt, deadline, .. } = *self;
        let (by, reason, error) = (inner(&self.by), inner(&self.reason), inner(&self.error));
        Entry { attempt, deadline, by, reason, error, ..Entry::new(event, at) }.on(inner(&self.address).as_ref())
    }
}

impl OldSignal {
    pub fn convert(&self, name: String) -> Option<Signal> {
        let (by, seal, direct) = (inner(&self.by), self.seal.clone(), self.round == 0);
        let note = SignalNote { by, seal, direct, erased: self.erased, prefixed: self.format1 };
        Some(Signal { seq: self.seq?, at: self.at, size: self.size, name, note })
    }

    /// The round that an address's old record names. That is its latest signal in format 2, and "<round> <expiry>" in
    /// format 1.
    pub fn round_in(record: &Text) -> Option<u64> {
        let of_format1 = || {
            let (round, expiry) = record.as_str()?.split_once(' ')?;
            expiry.parse::<u64>().and(round.parse()).ok()
        };
        parse(record).map(|signal: Self| signal.round).or_else(of_format1)
    }

    /// The fields that may have a round's signal: the address's latest, and the round's own.
    pub fn fields_of(digest: &str, round: u64) -> [String; 2] {
        [format!("a:{digest}"), format!("g:{}", round_name(digest, round))]
    }

    /// The signal that closed a round, if those fields have it. Format 1 has "<time> <cursor>" for each round.
    pub async fn of_round(
        caller: &Caller<'_, impl Host>,
        digest: &str,
        round: u64,
        [latest, earlier]: &[Text; 2],
    ) -> Result<Option<Self>, Failure> {
        if let Some(signal) = parse(latest).filter(|it: &Self| it.round == round).or_else(|| parse(earlier)) {
            return Ok(signal.seq.and(Some(signal)));
        }
        let Some(Ok(at)) = earlier.to_utf8().split_once(' ').map(|(at, _)| at.parse::<u64>()) else { return Ok(None) };
        let expiry = latest.to_utf8().strip_prefix(&format!("{round} ")).map_or(0, codec::number);
        let size = caller.send(size_of(format!("d:{}", round_name(digest, round)))).await?.count() as usize;
        Ok(Some(Self { round, seq: Some(at as i64 - SEQ_OFFSET), at, expiry, size, format1: true, ..Self::default() }))
    }
}

/// "status session address round deadline parkedAt cycle attempt cause lease lost seal name", with "-" for nothing.
fn parse_format1(text: &str) -> Option<(OldWait, Vec<OldSignal>)> {
    let words: [&str; 13] = text.splitn(13, ' ').collect::<Vec<_>>().try_into().ok()?;
    let [status, session, digest, round, deadline, parked_at, cycle, attempt, cause, lease, lost, seal, name] = words;
    let wait = OldWait {
        status: Some(Status::named(status)?),
        session: session.into(),
        seal: Some(seal.into()).filter(|seal| seal != "-"),
        parked_at: parked_at.parse().ok()?,
        deadline: deadline.parse().ok()?,
        cycle: Some(cycle.parse().ok()?),
        attempt: attempt.parse().ok()?,
        cause: cause.into(),
        lease: lease.into(),
        lost_leases: lost.parse().ok()?,
        logged: Some(0),
        ..OldWait::default()
    };
    let address =
        OldSignal { name: name.into(), digest: digest.into(), round: round.parse().ok()?, ..OldSignal::default() };
    Some((wait, vec![address]))
}

fn parse_format2(text: &Text) -> Option<(OldWait, Vec<OldSignal>)> {
    let wait = parse::<OldWait>(text).filter(|wait| wait.status.is_some())?;
    let addresses = wait.addresses.as_ref()?.get();
    let addresses = if addresses == "{}" { Vec::new() } else { parse(addresses)? };
    Some((wait, addresses))
}

/// One that cannot be read is blank, as it was to its release.
fn parse_wait(text: &Text) -> (OldWait, Vec<OldSignal>) {
    let is_digest = |it: &OldSignal| it.digest.len() == 32 && it.digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    (parse_format2(text).or_else(|| parse_format1(text.as_str()?)))
        .filter(|(_, addresses)| addresses.iter().all(is_digest))
        .unwrap_or_else(|| (OldWait { logged: Some(0), ..OldWait::default() }, Vec::new()))
}

/// An old wait in its new form.
pub struct Converted {
    pub wait: Wait,
    pub body: Text,
    /// The text that it was made from.
    pub source: Text,
    /// `None` if there is no such wait.
    pub stored: Option<Stored>,
}

/// What a migration needs to know of a wait besides.
pub struct Stored {
    /// The set that holds it, and its score there if the new one follows from that.
    pub status: Status,
    pub score: u64,
    /// The fields that format 3 has no use for.
    pub fields: Vec<String>,
    /// When the signal came that decided it, if a fan-out had yet to bring that.
    pub decided_at: Option<u64>,
    pub ended_at: Option<u64>,
    pub remove_at: Option<u64>,
}

/// Converts the first of these waits: a batch's worth, and at least one.
pub async fn convert_some(caller: &Caller<'_, impl Host>, ids: &[&str]) -> Result<Vec<Converted>, Failure> {
    let ids = &ids[..ids.len().min(UNITS)];
    let sizes: Vec<_> = ids.iter().map(|id| caller.send(size_of(format!("b:{id}")))).collect();
    let sources = fields(caller, &ids.iter().map(|id| format!("s:{id}")).collect::<Vec<_>>()).await?;
    let (mut converting, mut units) = (Vec::new(), 0);
    for ((id, source), size) in ids.iter().zip(sources).zip(join_all(sizes).await) {
        if units >= UNITS {
            break;
        }
        let (old, addresses) = parse_wait(&source);
        units += addresses.len().max(1) + old.logged.unwrap_or(0).min(100) / 4 + (size?.count() >> 15) as usize;
        converting.push(convert(caller, id, source, old, addresses));
    }
    join_all(converting).await.into_iter().collect()
}

async fn convert(
    caller: &Caller<'_, impl Host>,
    id: &str,
    source: Text,
    old: OldWait,
    addresses: Vec<OldSignal>,
) -> Result<Converted, Failure> {
    // An unreadable wait has the status of the set that holds it. Few others need their score.
    let needs_score = |status| match old.status {
        Some(Status::Waiting | Status::Running) => false,
        Some(Status::Ready) => status == Status::Ready && old.cause == "timeout",
        own => own.is_none_or(|own| own == status && old.ended_at.is_none()),
    };
    let scores: Vec<_> = (Status::ALL.into_iter().filter(|&status| needs_score(status)))
        .map(|status| (status, caller.send(Operation::command("ZSCORE", status.name(), &[id]))))
        .collect();
    let numbers =
        old.logged.into_iter().flat_map(|last| (1..=last.min(1)).chain(last.saturating_sub(98).max(2)..=last));
    let mut names = vec![format!("b:{id}"), format!("e:{id}")];
    names.extend(numbers.map(|number| format!("h:{id}{number}")));
    let of_signals = addresses.iter().flat_map(|it| OldSignal::fields_of(&it.digest, it.round));
    let mut texts = fields(caller, &names.iter().cloned().chain(of_signals).collect::<Vec<_>>()).await?;
    let (signal_texts, mut texts) = (texts.split_off(names.len()), texts.into_iter());
    let [body, error] = [(); 2].map(|()| texts.next().unwrap_or_default());
    let mut place = old.status.map(|status| (status, 0));
    for (status, score) in scores {
        place = score.await?.strings().concat().parse().map_or(place, |score: f64| Some((status, score as u64)));
    }

    let mut wait = old.header(id, place.unwrap_or_default().0);
    wait.record.error = parse(&error);
    if let Some(envelope) = Document::parse(&body).ok().as_ref().and_then(envelope_in) {
        wait.key = key_digest(&envelope);
        wait.record.summary = (body.len() > SMALL_BODY_BYTES).then(|| summary(&envelope)).flatten();
    }
    // Format 1 copied no signal into its waits, and either format may have a fan-out that has yet to reach this one.
    let mut arrivals = Vec::new();
    for (position, (address, texts)) in addresses.iter().zip(signal_texts.as_chunks().0).enumerate() {
        let signal = OldSignal::of_round(caller, &address.digest, address.round, texts).await?;
        let is_heard = address.seq.is_some() || old.addresses.is_none() && old.cause == "signal";
        let name = if address.round == 0 {
            round_name(id, address.seq.unwrap_or_default() as u64)
        } else {
            round_name(&address.digest, address.round)
        };
        let named: Option<Address> = parse(&address.name);
        wait.slots.push(Slot {
            digest: named.as_ref().map_or("0".repeat(8), |it| correlation_digest(&it.1)) + &address.digest,
            address: named,
            is_veto: address.veto,
            is_past: address.past,
            signal: address
                .convert(name.clone())
                .or_else(|| signal.as_ref().filter(|_| is_heard)?.convert(name.clone())),
        });
        match signal {
            Some(signal) if is_heard => wait.taken_until = wait.taken_until.max(signal.expiry),
            Some(signal) if signal.at < address.deadline.unwrap_or(old.deadline) => {
                arrivals.extend(signal.convert(name).map(|it| (it, signal.expiry, position)));
            }
            _ => {}
        }
    }
    split_uncounted(&mut wait, &addresses);

    if old.logged.is_none() {
        wait.record.history = old.derived_history(&wait);
    }
    texts.filter_map(parse).for_each(|entry: OldEntry| wait.note(entry.convert()));
    let decided_at = catch_up(&mut wait, arrivals, old.listened_at.unwrap_or(old.parked_at));
    for number in [&mut wait.born, &mut wait.parked_at, &mut wait.deadline, &mut wait.taken_until] {
        *number = MAX_NUMBER.min(*number);
    }
    // The body stays.
    names[0] = format!("s:{id}");
    let OldWait { ended_at, remove_at, .. } = old;
    let stored = place.map(|(status, score)| Stored { status, score, fields: names, decided_at, ended_at, remove_at });
    Ok(Converted { wait, body, source, stored })
}

/// Format 2 had one entry for an address that was heard in an earlier cycle and not in this one. Now that is two slots.
fn split_uncounted(wait: &mut Wait, addresses: &[OldSignal]) {
    for (position, _) in addresses.iter().enumerate().filter(|(_, address)| address.earlier && !address.past) {
        let past = Slot { is_past: true, ..wait.slots[position].clone() };
        wait.slots[position].signal = None;
        wait.slots.push(past);
    }
}

/// Has a waiting wait hear the signals that its fan-outs had yet to bring. Gives when one of them decided it.
fn catch_up(wait: &mut Wait, mut arrivals: Vec<(Signal, u64, usize)>, cycle_start: u64) -> Option<u64> {
    let votes = wait.current_slots().filter(|slot| slot.signal.is_some() && !slot.is_veto).count();
    wait.missing = wait.need().saturating_sub(votes as u32);
    arrivals.sort_by_key(|(signal, _, position)| (signal.seq, !wait.slots[*position].is_veto));
    for (signal, expiry, position) in
        arrivals.into_iter().filter(|_| wait.status == Status::Waiting).collect::<Vec<_>>()
    {
        let (at, slot) = (signal.at.max(cycle_start), &mut wait.slots[position]);
        let entry = Entry { by: signal.note.by.clone(), ..Entry::new(Event::Heard, at) }.on(slot.address.as_ref());
        let is_veto = slot.is_veto;
        slot.signal = Some(signal);
        wait.note(entry);
        (wait.taken_until, wait.missing) =
            (wait.taken_until.max(expiry), wait.missing.saturating_sub((!is_veto).into()));
        if is_veto || wait.missing == 0 {
            (wait.status, wait.cause) = (Status::Ready, Some(if is_veto { Cause::Veto } else { Cause::Signal }));
            return Some(at);
        }
    }
    None
}

impl OldWait {
    /// The wait, but for its slots and its history. A word that the header could not hold is left out.
    fn header(&self, id: &str, status: Status) -> Wait {
        let claim = self.lease.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let lease = Lease { claim, max_attempts: self.max_attempts, started_at: self.started_at.unwrap_or_default() };
        Wait {
            id: id.into(),
            status,
            born: self.seq,
            listened: self.moved_seq.unwrap_or(self.seq),
            parked_at: self.parked_at,
            deadline: self.deadline,
            attempt: self.attempt,
            cause: match &*self.cause {
                "signal" => Some(if self.vetoed { Cause::Veto } else { Cause::Signal }),
                cause => (cause == "timeout").then_some(Cause::Timeout),
            },
            is_interrupted: self.interrupted,
            is_erased: self.erased.is_some(),
            is_suspect: self.lost_leases > 0,
            is_renewed: status == Status::Running && self.started_at.is_some(),
            taken_until: self.duplicate_until,
            lease: (status == Status::Running).then_some(lease),
            session: self.session.chars().filter(char::is_ascii_hexdigit).take(16).collect(),
            record: Record {
                need: self.need,
                cycle: self.cycle,
                seal: self.seal.clone(),
                refunded: self.refunded,
                ..Record::default()
            },
            ..Wait::default()
        }
    }

    /// A wait that had only been parked, decided, started and done stored no history.
    fn derived_history(&self, wait: &Wait) -> Vec<Entry> {
        let first = |event, at| Entry { attempt: Some(1), ..Entry::new(event, at) };
        let heard = wait.heard().into_iter().map(|(slot, signal)| {
            Entry { by: signal.note.by.clone(), ..Entry::new(Event::Heard, signal.at) }.on(slot.address.as_ref())
        });
        ([wait.listening(Event::Parked, self.parked_at)].into_iter().chain(heard))
            .chain(self.heard_at.iter().map(|&at| Entry::new(Event::Heard, at)))
            .chain((wait.cause == Some(Cause::Timeout)).then(|| Entry::new(Event::TimedOut, self.deadline)))
            .chain(self.started_at.map(|at| first(Event::Started, at)))
            .chain(self.ended_at.filter(|_| wait.status == Status::Done).map(|at| first(Event::Done, at)))
            .chain(self.erased.as_ref().map(|erasure| Entry { event: Event::Erased, ..erasure.convert() }))
            .map(|entry| Entry { at: entry.at.max(self.parked_at), ..entry })
            .collect()
    }
}
