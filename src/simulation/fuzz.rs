//! What must hold for any bytes. The targets in `fuzz/` call these.

use std::rc::Rc;

use serde::de::IgnoredAny;
use serde_json::json;

use super::format1;
use super::process::Process;
use super::samples::{blob, resume_request};
use super::waits_api::{self as api, Call, QueueSetup};
use super::worker_host::{Application, Ending, Handling, WorkerSetup, work};
use super::world::{World, texts};
use crate::canonical::{Document, JsonError, Text};
use crate::defer::{Resume, resume};
use crate::host::{Code, Failure};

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
    let is_foreign = |failure: &Failure| matches!(failure, Failure::Coded { code: Code::QueueFormat, message, .. } if !message.contains("its script"));
    (!outcome.as_ref().is_err_and(is_foreign)).then(|| outcome.unwrap())
}

fn drain(world: &World) {
    let task = async { unless_foreign(work(Process(world, 0), &WorkerSetup::drain(), &Inspector).await) };
    world.run(vec![(0, Box::pin(task))]);
}

/// Stores waits that are done, ready and waiting, the last with one vote of two. Gives their ids.
fn fill_format2(world: &World) -> Vec<String> {
    let queue = QueueSetup::default();
    let park = |condition| queue.observe(world, &Call::park(PAYLOAD, condition))["id"].as_str().unwrap().to_owned();
    let signal = |name| queue.observe(world, &Call::signal(name, "[1]"));
    let done = park(api::on("done", 1000));
    signal("done");
    drain(world);
    world.skip(2000);
    drain(world);
    let ids = vec![done, park(api::on("ready", 1000)), park(api::condition(&["vote", "waiting"], 2, &["no"], 1000))];
    signal("ready");
    signal("vote");
    ids
}

/// A world with a blob and a queue, and the ids of the queue's waits.
fn filled(is_format1: bool) -> (World, Vec<String>) {
    let world = World::new(0, Rc::new(()));
    let ids = if is_format1 { format1::fill(&world, PAYLOAD) } else { fill_format2(&world) };
    world.execute(&["SET", "defer:pending:s", &blob(PAYLOAD)]);
    (world, ids)
}

/// For the blob and for each field of each hash, the command that writes it as it is.
fn stored_records(world: &World) -> Vec<Vec<Vec<u8>>> {
    let mut writes = vec![vec!["SET".into(), "defer:pending:s".into(), blob(PAYLOAD).into()]];
    for key in texts(world.execute(&["KEYS", "*"])) {
        if texts(world.execute(&[b"TYPE", &key[..]])) == [b"hash"] {
            let fields = texts(world.execute(&[b"HGETALL", &key[..]]));
            writes.extend(fields.chunks(2).map(|pair| [&["HSET".into(), key.clone()], pair].concat()));
        }
    }
    writes.sort();
    writes
}

/// The first byte chooses the queue's format. The rest are edits of what the store holds, separated by 0xFF: which
/// record, where in two bytes, how much to cut, and what to put there. Nothing panics, no script fails, what is read is
/// JSON, and only the payload that was hashed gets through.
pub fn records(bytes: &[u8]) {
    let [format, edits @ ..] = bytes else { return };
    let (world, ids) = filled(format % 2 == 1);
    let mut writes = stored_records(&world);
    for edit in edits.split(|&byte| byte == 0xFF) {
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
    world.skip(1000);
    drain(&world);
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
            records(&[vec![seed as u8], (0..3).map(edit).collect::<Vec<_>>().join(&0xFF)].concat());
        });
    }

    #[test]
    fn a_stored_number_too_large_for_an_integer_fails_no_script() {
        for format in [0, 1] {
            let writes = stored_records(&filled(format == 1).0);
            // Each run edits the same number of every record: the first, then the second, and so on.
            for nth in 0.. {
                let edit = |(which, write): (usize, &Vec<Vec<u8>>)| {
                    let record = write.last().filter(|_| !write[2].starts_with(b"b:"))?;
                    let starts_number =
                        |&at: &usize| record[at].is_ascii_digit() && (at == 0 || b" :,[".contains(&record[at - 1]));
                    let at = (0..record.len()).filter(starts_number).nth(nth)?;
                    let is_format = write[2] == b"format";
                    (!is_format)
                        .then(|| [&[which as u8, (at / 255) as u8, (at % 255) as u8, 0][..], &[b'9'; 20]].concat())
                };
                let edits: Vec<_> = writes.iter().enumerate().filter_map(edit).collect();
                if edits.is_empty() {
                    break;
                }
                records(&[vec![format], edits.join(&0xFF)].concat());
            }
        }
    }

    #[test]
    fn a_mark_of_an_unknown_sealing_is_refused_as_another_format() {
        let (world, _) = filled(false);
        world.execute(&["HSET", "waits:{q}:records", "format", "2 other"]);
        let signal = Call::signal("c", "1");
        let outcome = world.observe(async |process| QueueSetup::default().call(process, &signal).await);
        assert!(unless_foreign(outcome).is_none());
    }

    #[test]
    fn the_unedited_waits_of_either_format_all_reach_their_handlers() {
        for is_format1 in [false, true] {
            let (world, ids) = filled(is_format1);
            for _ in 0..2 {
                world.skip(2000);
                drain(&world);
            }
            for id in ids {
                assert_eq!(QueueSetup::default().get(&world, &id).unwrap().status, "done");
            }
        }
    }
}
