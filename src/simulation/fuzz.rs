//! What must hold for any bytes. The targets in `fuzz/` call these.

use std::cell::Cell;
use std::rc::Rc;

use serde::de::IgnoredAny;

use super::samples::{blob, envelope, queue, resume_request, row};
use super::world::{Odds, Process, Request, Scene, World, text_reply};
use crate::canonical::{Document, JsonError, Text};
use crate::defer::{Resume, resume};
use crate::host::{Command, Reply};
use crate::waits::{WorkOptions, WorkSettings, get, work};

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

/// Serves one blob, and one wait's row.
struct Stored {
    texts: [Text; 7],
    is_claimed: Cell<bool>,
}

fn assert_unaltered(holder: &Text) {
    let document = Document::parse(holder).unwrap();
    let [payload] = document.root().members(["envelope"])[0].unwrap().members(["payload"]);
    assert_eq!(payload.unwrap().canonical().unwrap(), PAYLOAD.as_bytes());
}

impl Scene for Stored {
    fn serve(&self, _: &World, request: &Request) -> Reply {
        let with_row = |head: &str| Reply::List([head.into()].into_iter().chain(self.texts[1..].to_vec()).collect());
        match request.name {
            "GET" => text_reply(self.texts[0].clone()),
            "SETNX" => text_reply("OK"),
            "INCR" | "DECR" | "EXPIRE" | "DEL" => Reply::Number(1.0),
            source if !source.contains("'exchanged") => with_row("found"),
            _ if self.is_claimed.replace(true) => text_reply("exchanged 0  "),
            _ => with_row("exchanged 0  "),
        }
    }

    fn attend(&self, _: &World, _: usize, command: Command) -> Option<(u64, Reply)> {
        let Command::Handle { wait, .. } = command else { return None };
        assert!(is_json(&wait));
        if Document::parse(&wait).is_ok() {
            assert_unaltered(&wait);
        }
        Some((0, Reply::List(vec!["returned".into(), "".into()])))
    }
}

/// The bytes are edits of a sound blob and a sound wait, separated by 0xFF: which text, where, how much to cut, and what
/// to put there. Nothing panics, what is read is JSON, and only the payload that was hashed gets through.
pub fn records(bytes: &[u8]) {
    let [id, state, body, signal, result, error] = row(0, 1, &envelope(PAYLOAD));
    let mut texts = [blob(PAYLOAD), id, state, body, signal, result, error].map(String::into_bytes);
    for edit in bytes.split(|&byte| byte == 0xFF) {
        let [which, at, cut, insertion @ ..] = edit else { continue };
        let text = &mut texts[usize::from(*which) % 7];
        let at = usize::from(*at).min(text.len());
        text.splice(at..(at + usize::from(*cut)).min(text.len()), insertion.iter().copied());
    }

    let stored = Stored { texts: texts.map(|bytes| text_of(&bytes)), is_claimed: false.into() };
    let (world, queue) = (World::new(0, Odds::default(), Rc::new(stored)), queue());
    let task = async {
        let process = Process(&world, 0);
        if let Resume::Resumed { parked } = resume(&process, resume_request(false)).await.unwrap() {
            assert_unaltered(&world.text(parked));
        }
        assert!(is_json(&get(&process, &queue, "0".into()).await.unwrap()));
        work(&process, &queue, WorkSettings::new(WorkOptions::default()).unwrap(), true).await.unwrap();
    };
    world.run(vec![(0, Box::pin(task))]);
}

#[test]
fn seeded_bytes_pass_both_checks() {
    const PIECES: &[u8] = b"{}[]\"\"\\,: \n-019.eu\xC3\xA9\x80\xFF\0\x01\x02\x03";
    super::world::for_seeds(5000, |seed| {
        let dice =
            World::new(seed, Odds::default(), Rc::new(Stored { texts: Default::default(), is_claimed: false.into() }));
        let bytes: Vec<u8> = (0..dice.below(12)).map(|_| PIECES[dice.below(PIECES.len() as u64) as usize]).collect();
        canonical(&bytes);
        records(&bytes);
    });
}
