//! What must hold for any bytes. The targets in `fuzz/` call these.

use std::rc::Rc;

use serde::de::IgnoredAny;
use serde_json::json;

use super::samples::{blob, resume_request};
use super::waits_api::{self as api, Call, QueueSetup};
use super::worker_host::{Application, Ending, Handling, WorkerSetup, work};
use super::world::{World, texts};
use crate::canonical::{Document, JsonError, Text};
use crate::defer::{Resume, resume};
use crate::host::{Code, Failure};
use crate::waits::worker::WorkOptions;

const RECORDS: &str = "waits:{q}:records";
const PAYLOAD: &str = r#"{"a":[1.5,"é\n",null],"b":{}}"#;

/// Bytes that are not UTF-8 stand for lone surrogates.
fn text_of(bytes: &[u8]) -> Text {
    let units = bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().encode_utf16().chain(chunk.invalid().iter().map(|&byte| 0xDB80 + u16::from(byte)))
    });
    Text::from_utf16(&units.collect::<Vec<_>>())
}

/// `serde_json` is the second opinion. Skipping a value, it checks the grammar, and refuses one key that it keeps for
/// itself.
fn is_json(text: &Text) -> bool {
    serde_json::from_str::<IgnoredAny>(&text.to_utf8().replace("::private::", "")).is_ok()
}

/// The parser agrees on what is JSON, and the canonical form is JSON that is its own canonical form.
pub fn canonical(bytes: &[u8]) {
    let text = text_of(bytes);
    let parsed = Document::parse(&text);
    if !matches!(parsed, Err(JsonError::TooDeep)) {
        assert_eq!(parsed.is_ok(), is_json(&text));
    }
    let Ok(written) = parsed.and_then(|document| document.root().canonical()) else { return };
    let written = Text::from(String::from_utf8(written).expect("lone surrogates are escaped"));
    assert!(is_json(&written));
    assert_eq!(Document::parse(&written).unwrap().root().canonical().as_deref(), Ok(written.as_bytes()));
}

fn assert_unaltered(holder: &Text) {
    let document = Document::parse(holder).unwrap();
    let [payload] = document.root().members(["envelope"])[0].unwrap().members(["payload"]);
    assert_eq!(payload.unwrap().canonical().unwrap(), PAYLOAD.as_bytes());
}

/// Its handler fails once, so that an error is stored, and then returns.
struct Inspector;

impl Application for Inspector {
    fn handle(&self, _: &World, _: &WorkerSetup, _: u64, wait: &Text) -> Handling {
        assert!(is_json(wait));
        if Document::parse(wait).is_ok() {
            assert_unaltered(wait);
        }
        let is_first = wait.to_utf8().contains(r#""attempt":1,"#);
        Handling::after(0, if is_first { Ending::Threw } else { Ending::Returned("[1]".into()) })
    }
}

/// A record may be edited into the mark of another format, which every call then refuses.
fn unless_foreign<T>(outcome: Result<T, Failure>) -> Option<T> {
    let is_foreign = |failure: &Failure| matches!(failure, Failure::Coded { code: Code::QueueFormat, .. });
    (!outcome.as_ref().is_err_and(is_foreign)).then(|| outcome.unwrap())
}

fn drain_twice(world: &World) {
    let setup = WorkerSetup { options: WorkOptions { is_drain: true, ..Default::default() }, ..Default::default() };
    for _ in 0..2 {
        world.skip(2000);
        let task = async { unless_foreign(work(world, &setup, &Inspector).await) };
        world.run(vec![(0, Box::pin(task))]);
    }
}

/// A world with waits that are done, ready and waiting, the last with one vote of two, and their ids.
fn filled() -> (World, Vec<String>) {
    let (world, queue) = (World::new(0, Rc::new(())), QueueSetup::default());
    let park = |nonce, condition| {
        queue.observe(&world, &Call::park(PAYLOAD, nonce, condition))["id"].as_str().unwrap().to_owned()
    };
    let signal = |name| queue.observe(&world, &Call::signal(name, "[1]"));
    let mut ids = vec![park("a", api::on("done", 1000))];
    signal("done");
    drain_twice(&world);
    ids.extend([park("b", api::on("ready", 1000)), park("c", api::condition(&["vote", "waiting"], 2, &["no"], 1000))]);
    signal("ready");
    signal("vote");
    world.execute(&["SET", "defer:pending:s", &blob(PAYLOAD)]);
    (world, ids)
}

/// For the blob and for each of the queue's records, the command that writes it as it is.
fn stored_records(world: &World) -> Vec<Vec<Vec<u8>>> {
    let fields = texts(world.execute(&["HGETALL", RECORDS]));
    let mut writes: Vec<_> = fields.chunks(2).map(|pair| [&["HSET".into(), RECORDS.into()], pair].concat()).collect();
    writes.push(vec!["SET".into(), "defer:pending:s".into(), blob(PAYLOAD).into()]);
    writes.sort();
    writes
}

/// The bytes are edits of what the store holds, separated by 0xFF: which record, where in two bytes, how much to cut,
/// and what to put there. Nothing panics, no script fails, what is read is JSON, and only the payload that was hashed
/// gets through.
pub fn records(bytes: &[u8]) {
    let (world, ids) = filled();
    let mut writes = stored_records(&world);
    for edit in bytes.split(|&byte| byte == 0xFF) {
        let [which, high, low, cut, insertion @ ..] = edit else { continue };
        let which = usize::from(*which) % writes.len();
        let record = writes[which].last_mut().unwrap();
        let at = (usize::from(*high) * 255 + usize::from(*low)) % (record.len() + 1);
        record.splice(at..(at + usize::from(*cut)).min(record.len()), insertion.iter().copied());
        world.execute(&writes[which]);
    }

    world.observe(async |process| {
        let is_atomic = bytes.len().is_multiple_of(2);
        if let Resume::Resumed { parked } = resume(&process, resume_request(is_atomic)).await.unwrap() {
            assert_unaltered(&world.text(parked));
        }
        let queue = QueueSetup::default();
        let reads = ids.iter().flat_map(|id| [Call::get(id), Call::new(json!({ "history": { "id": id } }))]);
        for call in reads.chain([Call::list("waiting"), Call::signal("waiting", "2")]) {
            assert!(unless_foreign(queue.call(process, &call).await).is_none_or(|json| is_json(&json)));
        }
    });
    drain_twice(&world);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::world::{Dice, for_seeds};

    fn pieces(dice: &Dice, most: u64) -> Vec<u8> {
        const PIECES: &[u8] = b"{}[]\"\"\\,: \n-019.eu\xC3\xA9\x80\xFF\0\x01\x02\x03";
        (0..dice.below(most)).map(|_| PIECES[dice.below(PIECES.len() as u64) as usize]).collect()
    }

    #[test]
    fn seeded_bytes_are_parsed_as_serde_json_parses_them() {
        for_seeds(5000, |seed| canonical(&pieces(&Dice(seed.into()), 12)));
    }

    #[test]
    fn seeded_edits_of_records_get_no_altered_payload_through() {
        for_seeds(60, |seed| {
            let dice = Dice(seed.into());
            let edit = |_| [[255, 255, 255, 3].map(|bound| dice.below(bound) as u8).into(), pieces(&dice, 4)].concat();
            records(&(0..3).map(edit).collect::<Vec<_>>().join(&0xFF));
        });
    }

    #[test]
    fn a_stored_number_too_large_for_an_integer_fails_no_script() {
        // Each run lengthens one number of one record.
        let mut failed = Vec::new();
        for (which, write) in stored_records(&filled().0).iter().enumerate() {
            let record = write.last().unwrap();
            let starts_number = |&at: &usize| record[at].is_ascii_digit() && (at == 0 || record[at - 1] == b' ');
            for at in (0..record.len()).filter(starts_number) {
                let edit = [&[which as u8, (at / 255) as u8, (at % 255) as u8, 0][..], &[b'9'; 20]].concat();
                if std::panic::catch_unwind(|| records(&edit)).is_err() {
                    failed.push(format!("{}<here>", String::from_utf8_lossy(&record[..at])));
                }
            }
        }
        assert!(failed.is_empty(), "{failed:?}");
    }

    #[test]
    fn the_unedited_waits_all_reach_their_handlers() {
        let (world, ids) = filled();
        drain_twice(&world);
        assert!(ids.iter().all(|id| QueueSetup::default().get(&world, id).unwrap().status == "done"));
    }
}
