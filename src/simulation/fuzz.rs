//! What must hold for any bytes. The targets in `fuzz/` call these.

use std::rc::Rc;

use serde::de::IgnoredAny;

use super::samples::{blob, resume_request};
use super::waits_api::{self, Application, Ending};
use super::world::{Process, World, texts};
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

/// `serde_json` is the second opinion. Skipping a value, it checks the grammar and nothing more.
fn is_json(text: &Text) -> bool {
    serde_json::from_str::<IgnoredAny>(&text.to_utf8()).is_ok()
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
    fn handle(&self, _: &World, _: usize, _: u32, wait: &Text) -> (u64, Ending) {
        assert!(is_json(wait));
        if Document::parse(wait).is_ok() {
            assert_unaltered(wait);
        }
        let is_first = wait.to_utf8().contains(r#""attempt":1,"#);
        (0, if is_first { Ending::Threw } else { Ending::Returned("[1]".into()) })
    }
}

/// A record may be edited into the mark of another format, which every call then refuses.
fn unless_foreign<T>(outcome: Result<T, Failure>) -> Option<T> {
    (!matches!(outcome, Err(Failure::Coded { code: Code::QueueFormat, .. }))).then(|| outcome.unwrap())
}

fn drain(world: &World) {
    let task = async { unless_foreign(waits_api::work(Process(world, 0), true).await) };
    world.run(vec![(0, Box::pin(task))]);
}

/// Stores a blob, and waits that are done, ready and waiting. Gives their ids.
fn fill(world: &World) -> Vec<String> {
    let park = |name| world.observe(async |process| waits_api::park(process, PAYLOAD, name, 1000).await.unwrap().id);
    let signal = |name| world.observe(async |process| waits_api::signal(process, name, "[1]").await.unwrap());
    let done = park("done");
    signal("done");
    drain(world);
    world.skip(1000);
    drain(world);
    let ids = vec![done, park("ready"), park("waiting")];
    signal("ready");
    world.execute(&["SET", "defer:pending:s", &blob(PAYLOAD)]);
    ids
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

/// The bytes are edits of what a store holds, separated by 0xFF: which record, where, how much to cut, and what to put
/// there. Nothing panics, no script fails, what is read is JSON, and only the payload that was hashed gets through.
pub fn records(bytes: &[u8]) {
    let world = World::new(0, Rc::new(Inspector));
    let ids = fill(&world);
    let mut writes = stored_records(&world);
    for edit in bytes.split(|&byte| byte == 0xFF) {
        let [which, at, cut, insertion @ ..] = edit else { continue };
        let which = usize::from(*which) % writes.len();
        let record = writes[which].last_mut().unwrap();
        let at = usize::from(*at).min(record.len());
        record.splice(at..(at + usize::from(*cut)).min(record.len()), insertion.iter().copied());
        world.execute(&writes[which]);
    }

    world.observe(async |process| {
        let is_atomic = bytes.len().is_multiple_of(2);
        if let Resume::Resumed { parked } = resume(&process, resume_request(is_atomic)).await.unwrap() {
            assert_unaltered(&world.text(parked));
        }
        for id in &ids {
            assert!(unless_foreign(waits_api::get(process, id).await).is_none_or(|json| is_json(&json)));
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
        for_seeds(150, |seed| {
            let dice = Dice(seed.into());
            let edit = |_| [[255, 255, 3].map(|bound| dice.below(bound) as u8).into(), pieces(&dice, 4)].concat();
            records(&(0..3).map(edit).collect::<Vec<_>>().join(&0xFF));
        });
    }

    #[test]
    fn a_stored_number_too_large_for_an_integer_fails_no_script() {
        let world = World::new(0, Rc::new(Inspector));
        fill(&world);
        for (which, write) in stored_records(&world).iter().enumerate() {
            let record = write.last().unwrap();
            let starts_number =
                |&at: &usize| record[at].is_ascii_digit() && (at == 0 || b" :,[".contains(&record[at - 1]));
            for at in (0..record.len().min(255)).filter(starts_number) {
                records(&[&[which as u8, at as u8, 0][..], &[b'9'; 20]].concat());
            }
        }
    }
}
