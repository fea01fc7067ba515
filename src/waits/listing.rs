//! Finds waits a page at a time, in the narrowest part of the index or the sets that a filter allows.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::address::{Address, AddressArgs, correlation_digest, key_prefix, session_digest};
use super::approval::Person;
use super::batch::Caller;
use super::codec::number;
use super::limits::{self, Number};
use super::migrate;
use super::model::{Status, Wait};
use super::row::{self, Depth, Row};
use super::script::{Access, Moment, Operation};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Verbatim, to_json};

/// How many waits a page looks at, to find those that match.
const SCAN: usize = 100;
/// Above any sequence number, and small enough for JavaScript.
const ANY_SEQ: u64 = 999_999_999_999_999;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub id: Option<Text>,
    pub id_prefix: Option<String>,
    pub session_id: Option<Text>,
    pub status: Option<Text>,
    pub address: Option<AddressArgs>,
    pub correlation_id: Option<Text>,
    pub key: Option<Text>,
    pub approver: Option<Person>,
    pub ended_before: Option<Number>,
}

/// Where a listing has got to. It leaves out what has joined the selection since its first page, so it always ends.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    /// The queue's sequence number and the sets' highest score, at the first page.
    pub seq: u64,
    pub max_score: Option<i64>,
    /// The last entry of the index that was reached, or the last "<score>:<id>" of a set. It is absent at either end.
    pub place: Option<String>,
    /// For `erase`: another pass must follow this one.
    #[serde(default)]
    pub again: bool,
}

/// A filter, in the terms of what is stored.
struct Selection<'a> {
    filter: &'a Filter,
    status: Option<Status>,
    session: Option<String>,
    address: Option<String>,
    key: Option<String>,
}

impl<'a> Selection<'a> {
    fn new(filter: &'a Filter) -> Result<Self, Failure> {
        let names =
            [("sessionId", &filter.session_id), ("correlationId", &filter.correlation_id), ("key", &filter.key)];
        names.iter().try_for_each(|(field, name)| name.iter().try_for_each(|name| limits::name(field, name)))?;
        let unknown =
            || Code::InvalidArgValue.with(format!("status must be one of {:?}", Status::ALL.map(Status::name)));
        Ok(Self {
            filter,
            status: filter.status.as_ref().map(|it| Status::named(&it.to_utf8()).ok_or_else(unknown)).transpose()?,
            session: filter.session_id.as_ref().map(session_digest),
            address: filter.address.as_ref().map(Address::plain).transpose()?.map(|address| address.digest()),
            key: filter.key.as_ref().map(key_prefix),
        })
    }

    /// The part of the index to read, or `None` for the sets of a status.
    fn prefix(&self, is_old: bool) -> Option<String> {
        let Filter { id_prefix, correlation_id, .. } = self.filter;
        let is_by_status =
            self.status.is_some() && id_prefix.is_none() && correlation_id.is_none() && self.key.is_none();
        let narrow = if is_old {
            migrate::index_prefix(self.address.as_deref(), self.session.as_deref())
        } else {
            (self.address.as_ref().map(|digest| format!("c{}", &digest[..16])))
                .or_else(|| self.key.as_ref().map(|key| format!("k{key}")))
                .or_else(|| correlation_id.as_ref().map(|id| format!("c{}", correlation_digest(id))))
                .or_else(|| self.session.as_ref().map(|session| format!("u{session}")))
        };
        narrow.or_else(|| (!is_by_status).then(|| format!("i{}", id_prefix.as_deref().unwrap_or_default())))
    }

    fn matches(&self, wait: &Wait, place: &str, now: u64) -> bool {
        let correlation_id = self.filter.correlation_id.as_ref();
        let slot = wait.current_slots().find(|slot| {
            self.address.as_ref().is_none_or(|digest| *digest == slot.digest)
                && correlation_id.is_none_or(|id| slot.address.as_ref().is_none_or(|address| address.1 == *id))
        });
        // A wait has an entry for each slot, of earlier cycles too, and is listed by one of them.
        let is_its_entry = |entry: &str| {
            let held = entry.get(16..).and_then(|rest| rest.split_once(':')).map(|(name, _)| name);
            slot.is_some_and(|slot| {
                slot.digest.get(..16) == entry.get(..16)
                    && held.is_none_or(|name| slot.signal.iter().any(|it| it.name == name))
            })
        };
        // A wait whose header is unreadable is known only by its entry.
        let is_blank = wait.born == 0 && wait.parked_at == 0 && !place.starts_with('i');
        self.status.is_none_or(|status| status == wait.status)
            && self.filter.approver.as_ref().is_none_or(|person| person.may_approve(wait, now))
            && wait.id.starts_with(self.filter.id_prefix.as_deref().unwrap_or_default())
            && (is_blank
                || (slot.is_some() || self.address.is_none() && correlation_id.is_none())
                    && place.strip_prefix('c').is_none_or(is_its_entry)
                    && self.session.as_ref().is_none_or(|session| *session == wait.session)
                    && self.key.as_ref().is_none_or(|key| wait.key.starts_with(key) && !wait.is_erased))
    }
}

/// The waits of a page, each after its place.
pub struct Found {
    pub waits: Vec<(String, Wait)>,
    pub cursor: Cursor,
    pub now: u64,
}

fn id_in(place: &str) -> &str {
    place.get(place.len().saturating_sub(32)..).unwrap_or_default()
}

/// Merges a person's inbox with those of their groups. A place there is a deadline and an id.
async fn inbox_places(
    caller: &Caller<'_, impl Host>,
    person: &Person,
    place: Option<&str>,
    limit: &str,
) -> Result<(Vec<String>, Moment), Failure> {
    // Any answer has Redis's time, so the waits that have expired can be skipped.
    let moment = caller.send(Operation::command("ZCARD", "waiting", &[""; 0])).await?.moment;
    let from = format!("{:013}~", moment.now).max(place.unwrap_or_default().into());
    let ranges = person.inboxes().map(|inbox| {
        let prefix = format!("(p{}", inbox.digest());
        Operation::command(
            "ZRANGEBYLEX",
            "index",
            &[&*format!("{prefix}{from}"), &format!("{prefix}~"), "LIMIT", "0", limit],
        )
    });
    let entries = caller.send_all(ranges).await?.into_iter().flat_map(|answer| answer.strings());
    let places: BTreeSet<String> = entries.filter_map(|entry| entry.get(17..).map(Into::into)).collect();
    Ok((places.into_iter().collect(), moment))
}

/// The places after the cursor's, and the cursor as it is from the first page on.
async fn places(
    caller: &Caller<'_, impl Host>,
    selection: &Selection<'_>,
    cursor: Option<Cursor>,
) -> Result<(Vec<String>, Cursor), Failure> {
    let is_old = || migrate::has_old_index(&caller.batch.queue.format.borrow());
    let (place, limit) = (cursor.as_ref().and_then(|cursor| cursor.place.as_deref()), (SCAN + 1).to_string());
    loop {
        let was_old = is_old();
        let (mut places, moment, max_score) = if let Filter { approver: Some(person), id_prefix: None, .. } =
            selection.filter
        {
            let (places, moment) = inbox_places(caller, person, place, &limit).await?;
            (places, moment, None)
        } else if let Some(prefix) = selection.prefix(was_old) {
            // A place from before a migration starts the listing again.
            let from = format!("({}", place.filter(|place| place.starts_with(&prefix)).unwrap_or(&prefix));
            let from = if place.is_none() { format!("[{prefix}") } else { from };
            let range =
                Operation::command("ZRANGEBYLEX", "index", &[&*from, &format!("({prefix}~"), "LIMIT", "0", &limit]);
            let answer = caller.send(range).await?;
            (answer.strings(), answer.moment, None)
        } else {
            // An ended wait's score is minus its time in microseconds, and "z" sorts after any id.
            let start =
                selection.filter.ended_before.map_or("-inf:".into(), |Number(ms)| format!("{}:z", -1000 * ms as i64));
            let (score, id) = place.unwrap_or(&start).split_once(':').unwrap_or_default();
            let score = if score == "-inf" { score.into() } else { number::<i64>(score).to_string() };
            let reads = selection.status.unwrap_or_default().sets().into_iter().flat_map(|set| {
                let last = Operation::command("ZRANGE", set, &["-1", "-1", "WITHSCORES"]);
                [Operation::new("after", Access::Read, (set, &score, id, SCAN + 1), Vec::new()), last]
            });
            let answers = caller.send_all(reads).await?;
            let highest = answers.iter().skip(1).step_by(2).flat_map(|it| it.scored()).map(|(score, _)| score).max();
            let max_score = cursor.as_ref().map_or(highest, |cursor| cursor.max_score);
            let mut members: Vec<_> = answers.iter().step_by(2).flat_map(|it| it.scored()).collect();
            members.retain(|(score, _)| max_score.is_none_or(|max_score| *score <= max_score));
            members.sort();
            (members.iter().map(|(score, id)| format!("{score}:{id}")).collect(), answers[0].moment, max_score)
        };
        if was_old == is_old() {
            places.truncate(SCAN + 1);
            let seq = if super::format::is_old(&caller.batch.queue.format.borrow()) { ANY_SEQ } else { moment.seq };
            return Ok((places, cursor.unwrap_or(Cursor { seq, max_score, place: None, again: false })));
        }
    }
}

/// Finds up to `limit` waits. A deferral or a rescheduling moves a wait in most orders, so a listing could keep meeting
/// it. Unless `takes_moved`, it leaves out a wait that has moved since the first page.
pub async fn find(
    caller: &Caller<'_, impl Host>,
    filter: &Filter,
    cursor: Option<Cursor>,
    limit: usize,
    takes_moved: bool,
) -> Result<Found, Failure> {
    let selection = Selection::new(filter)?;
    let (places, cursor) = places(caller, &selection, cursor).await?;
    let (mut found, mut reached) = (Found { waits: Vec::new(), cursor, now: 0 }, 0);
    while reached < places.len().min(SCAN) && found.waits.len() < limit {
        let batch = &places[reached..places.len().min(SCAN).min(reached + limit - found.waits.len() + reached)];
        let loaded =
            row::load(caller, &batch.iter().map(|place| id_in(place)).collect::<Vec<_>>(), Depth::State).await?;
        let mut waits = loaded.rows.into_iter().map(|row| row.wait).peekable();
        for place in batch.iter().take(loaded.count.max(1)) {
            if found.waits.len() == limit {
                break;
            }
            reached += 1;
            let Some(wait) = waits.next_if(|wait| wait.id == id_in(place)) else { continue };
            let joined = if takes_moved || place.starts_with(['i', 'k']) { wait.born } else { wait.listened };
            let is_new = !found.waits.iter().any(|(_, other)| other.id == wait.id);
            if joined <= found.cursor.seq && is_new && selection.matches(&wait, place, loaded.moment.now) {
                found.waits.push((place.clone(), wait));
            }
        }
        found.now = loaded.moment.now;
    }
    found.cursor.place = (reached < places.len()).then(|| places[reached - 1].clone());
    Ok(found)
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    waits: Vec<Verbatim<Text>>,
    cursor: Option<Cursor>,
    /// The page was cut short for its size.
    is_full: bool,
}

pub async fn page(
    caller: &Caller<'_, impl Host>,
    filter: &Filter,
    cursor: Option<Cursor>,
    limit: usize,
    depth: Depth,
    takes_moved: bool,
) -> Result<Text, Failure> {
    let Found { waits, mut cursor, now } = find(caller, filter, cursor, limit.max(1), takes_moved).await?;
    let ids: Vec<&str> = waits.iter().map(|(_, wait)| wait.id.as_str()).collect();
    let (mut rows, mut count): (Vec<Row>, usize) = (Vec::new(), 0);
    let bytes = |rows: &[Row]| rows.iter().map(Row::bytes).sum::<usize>();
    while count < ids.len() && bytes(&rows) < limits::MAX_JSON_BYTES {
        let loaded = row::load(caller, &ids[count..], depth).await?;
        rows.extend(loaded.rows);
        count += loaded.count.max(1);
    }
    let is_full = count < ids.len();
    if is_full {
        cursor.place = Some(waits[count - 1].0.clone());
    }
    // A wait may have changed between the two reads.
    let selection = Selection::new(filter)?;
    rows.retain(|row| selection.matches(&row.wait, "", now));
    let waits = caller.compute(bytes(&rows), move || rows.iter().map(|row| row.describe(depth)).collect()).await;
    Ok(to_json(&Page { waits, cursor: cursor.place.is_some().then_some(cursor), is_full }))
}
