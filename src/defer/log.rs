//! The log lines. People alert on them, so their words and fields are fixed.

use serde::Serialize;

use super::SessionId;
use super::blob::StoredHash;
use crate::canonical::{Digest, Text};
use crate::host::{Host, Level};

/// The fields that name an intent, in log lines and in its token.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Subject<'a> {
    pub session_id: &'a SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent_hash: Option<&'a StoredHash>,
    pub signal: &'a Text,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Fields<'a> {
    Parked {
        session_id: &'a SessionId,
        intent_hash: &'a Text,
        signal: &'a Text,
        count: f64,
    },
    Quota {
        session_id: &'a SessionId,
        observed: f64,
        limit: f64,
    },
    Malformed {
        session_id: &'a SessionId,
        err: &'a str,
    },
    Tampered {
        session_id: &'a SessionId,
        intent_hash: Option<&'a StoredHash>,
        signal: &'a Text,
        stored: Option<&'a StoredHash>,
        derived: Option<&'a str>,
    },
    Capped {
        session_id: &'a SessionId,
        intent_hash: Option<&'a StoredHash>,
        signal: &'a Text,
        cycles: f64,
        cap: f64,
    },
}

pub(super) fn parked(host: &impl Host, session_id: &SessionId, intent_hash: &Text, signal: &Text, count: f64) {
    host.log(Level::Info, "[defer-park] parked", &Fields::Parked { session_id, intent_hash, signal, count });
}

pub(super) fn quota_exceeded(host: &impl Host, session_id: &SessionId, observed: f64, limit: f64, by_hook: bool) {
    let message = if by_hook { "[defer-park] quota exceeded (atomic eval)" } else { "[defer-park] quota exceeded" };
    host.log(Level::Warn, message, &Fields::Quota { session_id, observed, limit });
}

pub(super) fn malformed(host: &impl Host, session_id: &SessionId, err: &str) {
    host.log(Level::Warn, "[defer-resolver] malformed parked envelope", &Fields::Malformed { session_id, err });
}

pub(super) fn tampered(
    host: &impl Host,
    Subject { session_id, intent_hash, signal }: Subject,
    derived: Option<&Digest>,
) {
    let fields =
        Fields::Tampered { session_id, intent_hash, signal, stored: intent_hash, derived: derived.map(Digest::as_str) };
    host.log(Level::Warn, "[defer-resolver] park blob tampered — refusing to resume", &fields);
}

pub(super) fn unverifiable(host: &impl Host, subject: Subject, refused: bool) {
    let message = if refused {
        "[defer-resolver] park blob lacks verification fields and verifyHash=strict"
    } else {
        "[defer-resolver] park blob lacks verification fields — v0.5 will require these"
    };
    host.log(Level::Warn, message, &subject);
}

pub(super) fn capped(host: &impl Host, Subject { session_id, intent_hash, signal }: Subject, cycles: f64, cap: f64) {
    let fields = Fields::Capped { session_id, intent_hash, signal, cycles, cap };
    host.log(Level::Warn, "[defer-resolver] cycle cap exceeded", &fields);
}

pub(super) fn duplicate(host: &impl Host, subject: Subject) {
    host.log(Level::Info, "[defer-resolver] duplicate resume suppressed", &subject);
}
