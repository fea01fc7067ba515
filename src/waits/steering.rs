//! Changes waits by the rules: it reads a wait, applies a rule, and commits what that makes of it.

use std::collections::HashMap;

use serde::Serialize;

use super::address::{Address, checked_id};
use super::approval::notices;
use super::batch::Caller;
use super::cipher::Cipher;
use super::listing::{self, Cursor, Filter};
use super::model::Wait;
use super::row::{self, Depth, Row};
use super::rules::{self, Change, Command, Note};
use super::script::{Access, Given, Operation};
use super::{codec, format};
use crate::canonical::Text;
use crate::host::{Failure, Host, join_all, to_json};

const ERASE_BATCH: usize = 64;

/// A wait after a command, if it exists, and whether the command changed it.
pub struct Steered {
    pub wait: Option<Wait>,
    pub is_changed: bool,
}

pub async fn steer(
    caller: &Caller<'_, impl Host>,
    id: &str,
    command: &Command,
    note: &Note,
) -> Result<Steered, Failure> {
    let mut loaded = row::load(caller, &[id], Depth::State).await?;
    steer_from(caller, id, loaded.rows.pop().map(|row| row.wait), loaded.moment.now, command, note).await
}

/// As `steer`, for a wait that was read at `now`.
async fn steer_from(
    caller: &Caller<'_, impl Host>,
    id: &str,
    wait: Option<Wait>,
    now: u64,
    command: &Command,
    note: &Note,
) -> Result<Steered, Failure> {
    // A process with no key may steer an encrypted queue, but what it would write in plain text is left out.
    let withheld =
        caller.batch.queue.lacks_cipher().then(|| (command.without_contents(), Note { reason: None, ..note.clone() }));
    let (command, note) = withheld.as_ref().map_or((command, note), |(command, note)| (command, note));
    let rule = |wait: Option<&Wait>, now| Ok(wait.and_then(|wait| rules::apply(wait, command, note, now)));
    commit_rule(caller, id, wait, now, Access::Change, rule).await
}

/// Applies a rule to a wait that was read at `now`, and again whenever the commit is overtaken. A rule that changes
/// nothing is committed too. That proves that the wait was still as the rule saw it, after the calls before this one.
pub async fn commit_rule(
    caller: &Caller<'_, impl Host>,
    id: &str,
    mut wait: Option<Wait>,
    mut now: u64,
    access: Access,
    mut rule: impl FnMut(Option<&Wait>, u64) -> Result<Option<Change>, Failure>,
) -> Result<Steered, Failure> {
    loop {
        let mut change = rule(wait.as_ref(), now)?;
        // A call that changes nothing must not be what upgrades a queue.
        if change.is_none() && format::is_old(&caller.batch.queue.format.borrow()) {
            return Ok(Steered { wait, is_changed: false });
        }
        let notice_due = change.as_mut().and_then(|change| notices::update(&mut change.wait, now));
        let mut answer = caller
            .send(commit(
                &caller.batch.queue.settings.cipher,
                id,
                wait.as_ref(),
                change.as_ref(),
                notice_due,
                access,
                now,
            ))
            .await?;
        let texts = std::mem::take(&mut answer.texts);
        let ["overtaken", words] = answer.words() else {
            return Ok(Steered { is_changed: change.is_some(), wait: change.map(|change| change.wait).or(wait) });
        };
        (wait, now) = (Row::all(caller, words, texts).pop().map(|row| row.wait), answer.moment.now);
    }
}

/// A version cannot show a deadline that has just passed, so the commit is guarded by that too.
fn commit(
    cipher: &Cipher,
    id: &str,
    seen: Option<&Wait>,
    change: Option<&Change>,
    notice_due: Option<u64>,
    access: Access,
    now: u64,
) -> Operation {
    let guard = seen.map(|wait| format!("{}.{}", wait.born, wait.version)).unwrap_or_default();
    let valid_until = seen.filter(|wait| wait.is_undecided(now)).map(|wait| wait.deadline);
    let offers = change.and_then(|change| change.kept.as_ref()).map(|kept| {
        kept.iter()
            .filter_map(|slot| Some((&slot.digest, slot.signal.as_ref()?.to_string())))
            .collect::<HashMap<_, _>>()
    });
    let forgotten = change.iter().flat_map(|change| &change.forgotten);
    let forgets: Vec<_> = forgotten.map(|slot| (&slot.digest, if slot.is_veto { "veto" } else { "vote" })).collect();
    let arguments = (
        id,
        guard,
        Given(valid_until),
        Given(change.and_then(|change| change.due)),
        Given(offers),
        forgets,
        Given(notice_due),
    );
    let mut wait = change.map(|change| change.wait.clone());
    wait.iter_mut().for_each(|wait| cipher.encrypt_record(id, &mut wait.record));
    let text = wait.as_ref().map(codec::encode).unwrap_or_default();
    Operation::new("commit", access, arguments, vec![text])
}

/// Does some of the chores that are due. Its answer counts those, and the fan-outs that are unfinished.
pub fn tidy() -> Operation {
    Operation::new("tidy", Access::Change, [0], Vec::new())
}

#[derive(Serialize)]
struct Erased {
    erased: usize,
    cursor: Option<Cursor>,
}

/// Erases one batch of the waits that a filter selects.
pub async fn erase(
    caller: &Caller<'_, impl Host>,
    filter: &Filter,
    note: &Note,
    cursor: Option<Cursor>,
) -> Result<Text, Failure> {
    // A signal cannot be forgotten while it is on its way to other waits. This also upgrades an old queue.
    while caller.send(tidy()).await?.words::<2>()[1] != "0" {}
    let command = Command::Erase { forgets_signals: filter.status.is_none() };
    if let Some(id) = &filter.id {
        let erased = steer(caller, checked_id(id), &command, note).await?.is_changed.into();
        return Ok(to_json(&Erased { erased, cursor: None }));
    }

    let page = listing::find(caller, filter, cursor.clone(), ERASE_BATCH, true).await?;
    let erase = async |wait: Wait| steer_from(caller, &wait.id.clone(), Some(wait), page.now, &command, note).await;
    let steered =
        join_all(page.waits.into_iter().map(|(_, wait)| wait).filter(|wait| !wait.is_erased).map(erase)).await;
    let erased = steered.into_iter().map(|it| Ok(usize::from(it?.is_changed))).sum::<Result<usize, Failure>>()?;

    // Between two batches, a wait's entry can move to before the cursor. So a pass that erased something is followed by
    // another from the start.
    let (is_first, again) =
        (cursor.is_none(), cursor.is_some_and(|it| it.again) || erased > 0 && filter.status.is_none());
    let cursor = match page.cursor.place {
        Some(_) => Some(Cursor { again, ..page.cursor }),
        None => (again && !is_first).then_some(Cursor { again: false, ..page.cursor }),
    };
    if let (None, Some(address)) = (&cursor, &filter.address) {
        caller.send(Operation::new("forget", Access::Change, [Address::plain(address)?.digest()], Vec::new())).await?;
    }
    Ok(to_json(&Erased { erased, cursor }))
}
