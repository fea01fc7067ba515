//! Opens queues of formats 1 and 2. Nothing outside this folder knows them.
//!
//! A read converts what it needs, and stores nothing. The first write sets the format to
//! `3-upgrading <phase> <cursor> <sealing> <batch>`, which the old releases refuse, and the queue is then converted in
//! batches. Each is stored together with the next format, and only if the format is still the one that it began from.
//! So any process can carry on after a crash, and two can work at once. Seals stay as they are, so no keys are needed.

mod batches;
mod old;

use old::{Converted, OldQueue, convert_some, fields, parse};

use super::batch::Caller;
use super::codec;
use super::format::{self, Sealing};
use super::listing::{self, Filter};
use super::model::Status;
use super::row::{self, Depth, Row};
use crate::host::{Command, Failure, Host, join_all};

/// How many waits of each status a process tries its keys on.
const SAMPLES: usize = 3;
/// How long a process leaves a migration to another, and at most to another of its own calls.
const PAUSE_MS: f64 = 50.0;
const PATIENCE_MS: f64 = 2000.0;

/// Whether some waits may have only their old entries in the index.
pub fn has_old_index(format: &str) -> bool {
    format::is_old(format) && (!format.starts_with('3') || format.starts_with("3-upgrading waits "))
}

pub fn index_prefix(address: Option<&str>, session: Option<&str>) -> Option<String> {
    address.map(|digest| format!("a{}", &digest[8..])).or(session.map(|session| format!("s{session}")))
}

async fn old_queue(caller: &Caller<'_, impl Host>) -> Result<OldQueue, Failure> {
    Ok(parse(&fields(caller, &["queue".into()]).await?[0]).unwrap_or_default())
}

pub async fn is_paused(caller: &Caller<'_, impl Host>) -> Result<bool, Failure> {
    let is_old = format::is_old(&caller.batch.queue.format.borrow());
    Ok(is_old && old_queue(caller).await?.paused)
}

/// As `row::load`, on an old queue. A whole wait may be large, so those come one at a time.
pub async fn load(caller: &Caller<'_, impl Host>, ids: &[&str], depth: Depth) -> Result<(Vec<Row>, usize), Failure> {
    let ids = if depth == Depth::Whole { &ids[..ids.len().min(1)] } else { ids };
    let read_again = async |id: &str| {
        let names = ["s", "w", "r"].map(|kind| format!("{kind}:{id}"));
        fields(caller, &names[..if depth == Depth::Whole { 3 } else { 2 }]).await
    };
    let (mut rows, mut count) = (Vec::new(), 0);
    while count == 0 && !ids.is_empty() {
        let converted = convert_some(caller, ids).await?;
        let again = join_all(converted.iter().map(|it| read_again(&it.wait.id))).await;
        for (Converted { wait, body, source, stored }, texts) in converted.into_iter().zip(again) {
            let mut texts = texts?.into_iter();
            let [old, new, result] = [(); 3].map(|()| texts.next().unwrap_or_default());
            // It changed while it was being read.
            if new.is_empty() && old != source {
                break;
            }
            let wait =
                if new.is_empty() { stored.map(|_| wait) } else { Some(codec::decode(&wait.id, &new.to_utf8())) };
            rows.extend(wait.map(|wait| Row { wait, body, result, ..Row::default() }));
            count += 1;
        }
    }
    Ok((rows, count))
}

fn sealing_of(format: &str, queue: OldQueue) -> Option<Sealing> {
    match format.split(' ').nth(if format.starts_with('3') { 3 } else { 1 }) {
        None | Some("") => Some(Sealing::Undecided),
        Some("plain") => Some(Sealing::Plain),
        Some("sealed") => Some(Sealing::Sealed { keys: queue.key_ids, retired: queue.retired_key_ids }),
        Some(_) => None,
    }
}

/// Called when the script has refused an operation for the queue's format. `Ok` means that it is worth sending again:
/// this process may use the queue, and has done a batch of any migration.
pub async fn prepare(caller: &Caller<'_, impl Host>, format: &str, needs_keys: bool) -> Result<(), Failure> {
    let (host, queue, is_old) = (caller.batch.host, caller.batch.queue, format::is_old(format));
    let sealing = if is_old { sealing_of(format, old_queue(caller).await?) } else { Sealing::parse(format) };
    let unknown = || queue.mismatch(&format!("has the format {format:?}, and this release reads versions 1 to 3"));
    let sealing = sealing.ok_or_else(unknown)?;
    if needs_keys {
        if queue.lacks_cipher() {
            return Err(queue.mismatch("is encrypted, so encryptionKeys must be given"));
        }
        if sealing.needs_proof(queue) {
            queue.has_proven_keys.set(can_prove_keys(caller).await?);
        }
        sealing.clone().admit(queue, false)?;
    }
    if !is_old {
        return Ok(());
    }
    let is_taken = queue.migrating_since.get().is_some_and(|since| host.now() < since + PATIENCE_MS);
    let is_stored = !is_taken && {
        queue.migrating_since.set(Some(host.now()));
        let stored = batches::convert_next(caller, format, &sealing).await;
        queue.migrating_since.set(None);
        stored?
    };
    if !is_stored {
        let _ = host.send(Command::Pause { ms: PAUSE_MS }).await;
    }
    Ok(())
}

/// Format 1 kept no ids of its keys. So a process must verify the seal of a stored wait, if there is any.
async fn can_prove_keys(caller: &Caller<'_, impl Host>) -> Result<bool, Failure> {
    let mut is_empty = true;
    for status in Status::ALL {
        let filter = Filter { status: Some(status.name().into()), ..Filter::default() };
        for (_, wait) in listing::find(caller, &filter, None, SAMPLES, true).await?.waits {
            for row in row::load(caller, &[&wait.id], Depth::Whole).await?.rows {
                is_empty &= row.wait.record.seal.is_none();
                if row.has_true_seal(&caller.batch.queue.settings.seals) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(is_empty)
}
