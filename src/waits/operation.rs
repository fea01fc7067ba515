//! An operation that is ready for the script, and how its result is read.

use serde::Serialize;
use serde_json::value::RawValue;

use crate::canonical::Text;
use crate::host::{Code, Failure};

/// What an operation does to the queue, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Change,
    /// It stores a wait or a signal, so a full Redis refuses it.
    Add,
}

/// What the caller gets.
#[derive(Clone, Debug)]
pub enum Reading {
    /// `{result, waits}`: the script's result as it is, and the rows that came with it.
    Plain,
    Park {
        id: String,
    },
    /// `delivered` is the signal's own result, once this is a later batch of its fan-out.
    Signal {
        delivered: Option<Text>,
    },
    History,
    Exchange,
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// The JSON of its arguments. `op` names its file in `lua/operations/`.
    pub(super) call: Box<RawValue>,
    /// Users' JSON, which the script never parses. The arguments name each by its place here, from 1.
    pub(super) texts: Vec<Text>,
    pub(super) access: Access,
    pub(super) reading: Reading,
}

impl Operation {
    /// No argument may be `null`, which Lua takes for a value.
    pub(super) fn new(op: &str, access: Access, arguments: impl Serialize) -> Self {
        #[derive(Serialize)]
        struct Call<'a, T> {
            op: &'a str,
            #[serde(flatten)]
            arguments: T,
        }
        let call = serde_json::value::to_raw_value(&Call { op, arguments }).expect("arguments are a struct or a map");
        Self { call, texts: Vec::new(), access, reading: Reading::Plain }
    }

    pub(super) fn with(self, texts: Vec<Text>, reading: Reading) -> Self {
        Self { texts, reading, ..self }
    }

    pub fn bytes(&self) -> usize {
        self.call.get().len() + self.texts.iter().map(Text::len).sum::<usize>()
    }
}

pub fn foreign_reply() -> Failure {
    Code::AtomicUnavailable.with("redis.evalSha did not resolve to the script's reply")
}

/// A reply that cannot be read is an error, and is never skipped.
pub fn decode<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|_| foreign_reply())
}
