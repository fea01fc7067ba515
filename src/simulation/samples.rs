//! Sound records and requests, all of the session "s" and the signal "go".

use crate::canonical::{Document, Text};
use crate::defer::{Counters, ResumeRequest, Scripting, SessionId, VerifyHash};
use crate::envelope::Envelope;

pub fn envelope(payload: &str, nonce: &str) -> String {
    let fields = format!(
        r#""version":2,"kind":"k","payload":{payload},"nonce":"{nonce}","taint":"TRUSTED","actor":{{"sessionId":"s"}},"actorPrincipal":"user""#
    );
    let unhashed = Text::from(format!("{{{fields}}}"));
    let hash = Envelope::read(Document::parse(&unhashed).unwrap().root()).intent_hash().unwrap();
    format!(r#"{{{fields},"intentHash":"{}"}}"#, hash.as_str())
}

pub fn blob(payload: &str) -> String {
    format!(r#"{{"envelope":{},"signal":"go"}}"#, envelope(payload, "n"))
}

pub fn scripting(is_atomic: bool) -> Scripting {
    Scripting { wanted: Some(is_atomic), is_offered: true, is_advisable: true }
}

pub fn resume_request(is_atomic: bool) -> ResumeRequest {
    ResumeRequest {
        session_id: SessionId::Text("s".into()),
        signal: "go".into(),
        intent_hash: None,
        cycle_cap: None,
        verify_hash: VerifyHash::Strict,
        counters: Counters { incr: true, decr: true, expire: true },
        scripting: scripting(is_atomic),
        seal_keys: None,
    }
}
