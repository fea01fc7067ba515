//! The commands that a protocol sends, and their replies.

use super::{Code, Failure, Script};
use crate::canonical::Text;

/// Names a value that stays with the host, such as a key, a blob or something thrown. So Rust can pass the value on
/// without copying it in and out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueId(pub u32);

#[derive(Clone, Debug)]
pub enum Operand {
    Text(Text),
    ValueId(ValueId),
}

impl From<Text> for Operand {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Operand {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<f64> for Operand {
    fn from(number: f64) -> Self {
        Self::Text(Text::of_number(number))
    }
}

#[derive(Clone, Debug)]
pub enum Command<'a> {
    Get {
        key: ValueId,
    },
    Set {
        key: ValueId,
        value: Operand,
        seconds: f64,
    },
    SetIfAbsent {
        key: ValueId,
        value: Operand,
        seconds: f64,
    },
    Del {
        key: ValueId,
    },
    Incr {
        key: ValueId,
    },
    Decr {
        key: ValueId,
    },
    Expire {
        key: ValueId,
        seconds: f64,
    },
    /// The adapter's own `evalIncrCheck`.
    IncrCheck {
        key: ValueId,
        seconds: f64,
        max: f64,
    },
    /// `EVALSHA`, or `EVAL` if `by_source`.
    Script {
        script: &'static Script,
        by_source: bool,
        keys: &'a [Operand],
        arguments: &'a [Operand],
    },
    /// Answers after a time.
    Pause {
        ms: f64,
    },
    /// Hands a resource-limit event, as JSON, to whoever listens.
    ReportLimit {
        event: Text,
    },
}

#[derive(Clone, Debug)]
pub enum Reply {
    Nil,
    Number(f64),
    Text(Text, ValueId),
    List(Vec<Text>),
    /// A value that Redis never replies with, so the adapter made it up.
    Other,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        matches!(self, Self::Text(text, _) if text.as_bytes() == b"OK")
    }

    /// Some clients give numbers as strings.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text, _) => text.as_str()?.parse().ok(),
            Self::Nil | Self::List(_) | Self::Other => None,
        }
        .filter(|number: &f64| number.is_finite())
    }

    /// The count that `method` answered. Any other reply is an error, since going on would skip the quota or the cycle
    /// cap.
    pub fn count(&self, method: &str) -> Result<f64, Failure> {
        self.number().ok_or_else(|| Code::InvalidArgValue.with(format!("redis.{method} must resolve to a number")))
    }
}
