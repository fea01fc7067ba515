//! Sound records and requests, all of the session "s" and the signal "go".

use crate::canonical::{Digest, Document, Text};
use crate::defer::{Counters, ResumeRequest, Scripting, SessionId, VerifyHash};
use crate::envelope::Envelope;
use crate::waits::{Queue, QueueOptions};

pub fn envelope(payload: &str) -> String {
    let fields = format!(
        r#""version":2,"kind":"k","payload":{payload},"nonce":"n","taint":"TRUSTED","actor":{{"sessionId":"s"}},"actorPrincipal":"user""#
    );
    let unhashed = Text::from(format!("{{{fields}}}"));
    let hash = Envelope::read(Document::parse(&unhashed).unwrap().root()).intent_hash().unwrap();
    format!(r#"{{{fields},"intentHash":"{}"}}"#, hash.as_str())
}

pub fn blob(payload: &str) -> String {
    format!(r#"{{"envelope":{},"signal":"go"}}"#, envelope(payload))
}

/// A running wait's six texts, as a script gives them.
pub fn row(id: usize, attempt: u64, envelope: &str) -> [String; 6] {
    let address = r#"["go","c"]"#;
    let digest = Digest::of(address.as_bytes());
    let state = format!("running 0 {} 1 9 0 1 {attempt} signal - 0 - {address}", &digest.as_str()[..32]);
    [id.to_string(), state, format!(r#"{{"envelope":{envelope}}}"#), "- [1]".into(), String::new(), String::new()]
}

pub fn scripting(is_atomic: bool) -> Scripting {
    Scripting { wanted: Some(is_atomic), is_offered: true, is_advisable: true }
}

pub fn resume_request(is_atomic: bool) -> ResumeRequest {
    ResumeRequest {
        session_id: SessionId::Text("s".into()),
        signal: "go".into(),
        cycle_cap: None,
        verify_hash: VerifyHash::Strict,
        counters: Counters { incr: true, decr: true, expire: true },
        scripting: scripting(is_atomic),
        seal_keys: None,
    }
}

pub fn queue() -> Queue {
    let options = QueueOptions { name: "q".into(), quota: None, max_cycles: None, retention_ms: None, seal_keys: None };
    Queue::new(options, vec!["records".into()]).unwrap()
}
