//! Seals a wait again when it defers, with the signals that it has heard. The first key seals, so after a deferral the
//! wait no longer depends on a key that is being retired.

use serde::Serialize;

use super::condition::{Condition, EncodedCondition};
use super::row::Row;
use super::seals::{Sealed, Seals, data_digest};
use crate::canonical::Text;

/// What the seals of a verified wait cover. It is empty in a queue that is not sealed.
#[derive(Default)]
pub struct SealedParts {
    body: Text,
    signals: Vec<SignalParts>,
}

struct SignalParts {
    address: String,
    digest: String,
    seq: f64,
    is_erased: bool,
    by: String,
    data_digest: String,
}

#[derive(Debug, Serialize)]
pub struct SignalSeal {
    digest: String,
    seq: f64,
    seal: String,
}

impl SealedParts {
    pub(super) fn of(row: Row, seals: &Seals) -> Self {
        if !seals.is_sealed() {
            return Self::default();
        }
        let heard = row.heard().unwrap_or_default();
        let signals = heard.iter().map(|signal| SignalParts {
            address: signal.address.name.clone(),
            digest: signal.address.digest.clone(),
            seq: signal.address.seq.unwrap_or_default(),
            is_erased: signal.address.erased,
            by: signal.address.by.clone().unwrap_or_default(),
            data_digest: (signal.address.seal.get(64..).map(Into::into))
                .unwrap_or_else(|| data_digest(signal.data.map(str::as_bytes))),
        });
        Self { signals: signals.collect(), body: row.body }
    }

    pub(super) fn reseal(&self, id: &str, next: Condition, seals: &Seals) -> (EncodedCondition, Vec<SignalSeal>) {
        let body = self.body.as_bytes();
        let signals = self.signals.iter().filter_map(|signal| {
            let SignalParts { address, by, data_digest, .. } = signal;
            let place = &Sealed::place(id, signal.seq, signal.is_erased);
            let seal = seals.seal(Sealed::KeptSignal { address, place, by, data_digest })? + data_digest;
            Some(SignalSeal { digest: signal.digest.clone(), seq: signal.seq, seal })
        });
        (next.encode(|condition| seals.seal(Sealed::Wait { id, condition, body })), signals.collect())
    }
}
