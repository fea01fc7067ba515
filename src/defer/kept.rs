//! The intents that later parks have displaced. Each is kept under a key of its own until it expires, and the session
//! has a list of them. A resume deletes only the key, and a later park sweeps the list.

use serde::{Deserialize, Serialize};

use super::blob::{self, Identity};
use super::plan::ParkPlan;
use super::reader::{Reader, Stored};
use super::{RETENTION_SECONDS, keys};
use crate::canonical::Text;
use crate::host::{Command, Failure, Host, Reply, ValueId, join_all, to_json};

/// A list of up to this many is swept whenever the session has no newest intent, and a longer one as it doubles.
const SHORT_LIST: usize = 16;

#[derive(Default, Deserialize, Serialize)]
struct List {
    /// How long the list must last.
    seconds: f64,
    /// Each one's `deferResumeHash`, and its signal unless a later intent has had the same.
    kept: Vec<(String, Option<Text>)>,
    /// New at each write, so that a list that has changed and changed back is not taken for the same.
    #[serde(skip_deserializing)]
    write: String,
}

impl List {
    fn of(stored: &Stored) -> Self {
        stored.text().and_then(|text| serde_json::from_str(&text.to_utf8()).ok()).unwrap_or_default()
    }
}

/// What a park does besides storing its blob.
#[derive(Default)]
pub(super) struct Displacement {
    /// The key under which the newest intent is to be kept, and for the portable path its seconds.
    pub keep: Option<(ValueId, f64)>,
    /// The key of a kept copy of the very intent that is being parked.
    pub discard: Option<ValueId>,
    /// The new list and its seconds. `None` if it is empty.
    pub list: Option<(Text, f64)>,
    /// How many of the session's intents were found to have expired, and how many may be live.
    pub expired: f64,
    pub live: f64,
}

impl Displacement {
    /// The slots that the session holds, given its counter. `park.lua` has the same rule.
    pub fn slots(&self, counter: f64, limit: f64) -> f64 {
        let slots = if self.expired > 0.0 { self.live.max(counter - self.expired) } else { counter };
        if slots + 1.0 > limit && self.live == 0.0 && limit >= 1.0 { 0.0 } else { slots }
    }
}

/// `is_full` means that the counter leaves no room for this park.
pub(super) async fn displace(
    host: &impl Host,
    reader: &Reader,
    plan: &ParkPlan,
    [newest, list]: &[Stored; 2],
    is_full: bool,
) -> Result<Displacement, Failure> {
    let (List { mut seconds, mut kept, .. }, mut change) = (List::of(list), Displacement::default());
    let key_of = |name: &str| host.key(keys::kept(name, &plan.session));
    let newest = match newest.text().cloned() {
        Some(text) => host.compute(text.len(), move || blob::identify(&text)).await,
        None if kept.is_empty() => return Ok(change),
        None => None,
    };

    if is_full || if kept.len() <= SHORT_LIST { newest.is_none() } else { kept.len().is_power_of_two() } {
        let read = async |name: &str| reader.pair(host, [key_of(name)?, host.key(keys::token_named(name))?]).await;
        let found = join_all(kept.iter().map(|(name, _)| read(name))).await;
        for (entry, found) in std::mem::take(&mut kept).into_iter().zip(found) {
            match found?.map(|stored| stored.text().is_some()) {
                [true, _] => kept.push(entry),
                [false, has_resumed] => change.expired += f64::from(!has_resumed),
            }
        }
    }
    // The newest intent leaves no trace when it expires. So without one, only the kept intents hold slots.
    if is_full && newest.is_none() {
        change.expired = u32::MAX.into();
    }
    change.live = (kept.len() + usize::from(newest.is_some())) as f64;

    let own = keys::resume_hash(&plan.intent_hash, &plan.signal);
    // Once a newer intent waits for a signal, that signal alone could be the newer one's webhook.
    let follow = |kept: &mut Vec<(String, Option<Text>)>, signal: &Text| {
        kept.iter_mut().for_each(|(_, awaited)| _ = awaited.take_if(|awaited| awaited == signal));
    };
    if let Some(Identity { name, signal }) = newest.filter(|it| !plan.replaces && it.name != own.as_str()) {
        let left = if reader.is_atomic.get() { plan.seconds } else { seconds_left(host, plan, &name).await? };
        (change.keep, seconds) = (Some((key_of(&name)?, left)), seconds.max(left));
        kept.retain(|(other, _)| *other != name);
        follow(&mut kept, &signal);
        kept.push((name, Some(signal)));
    }
    if kept.extract_if(.., |(name, _)| name == own.as_str()).count() > 0 {
        change.discard = Some(key_of(own.as_str())?);
    }
    follow(&mut kept, &plan.signal);
    let seconds = seconds.max(RETENTION_SECONDS);
    change.list = (!kept.is_empty()).then(|| (to_json(&List { seconds, kept, write: host.unique_id() }), seconds));
    Ok(change)
}

/// Plain commands cannot read a key's expiry, so a portable park notes its intent's, by this process's clock.
pub(super) fn expiry_note(plan: &ParkPlan) -> Text {
    format!("{} {}", keys::resume_hash(&plan.intent_hash, &plan.signal).as_str(), plan.now + plan.seconds * 1000.0)
        .into()
}

/// An intent with no such note lasts as long as the one that displaces it.
async fn seconds_left(host: &impl Host, plan: &ParkPlan, name: &str) -> Result<f64, Failure> {
    let Reply::Text(note, _) = host.send(Command::Get { key: host.key(keys::expiry(&plan.session))? }).await? else {
        return Ok(plan.seconds);
    };
    let expires_at = note.as_str().and_then(|note| note.strip_prefix(name)?.trim().parse::<f64>().ok());
    Ok(expires_at.map_or(plan.seconds, |at| ((at - plan.now) / 1000.0).ceil().max(1.0)))
}

/// The blob that a resume is for: the newest, unless that is another intent and a kept one matches.
pub(super) async fn find(
    host: &impl Host,
    reader: &Reader,
    pending: ValueId,
    session: &Text,
    signal: &Text,
    intent_hash: Option<&Text>,
) -> Result<Stored, Failure> {
    let name = match intent_hash {
        Some(hash) => keys::resume_hash(hash, signal).as_str().into(),
        None => {
            let [newest, list] = reader.pair(host, [pending, host.key(keys::displaced(session))?]).await?;
            let heir = List::of(&list).kept.into_iter().find(|(_, awaited)| awaited.as_ref() == Some(signal));
            let Some((name, _)) = heir else { return Ok(newest) };
            name
        }
    };
    let [newest, kept] = reader.pair(host, [pending, host.key(keys::kept(&name, session))?]).await?;
    let matches = |it: Identity| it.signal == *signal && (intent_hash.is_none() || it.name == name);
    Ok(if kept.text().is_none() || newest.text().and_then(blob::identify).is_some_and(matches) { newest } else { kept })
}
