//! Why a call rejects. The host builds the error, so that it belongs to the caller's realm.

use super::ValueId;
use crate::canonical::JsonError;
use crate::envelope::{EnvelopeError, SealKeyError};

/// What the caller's client or `rk` threw.
#[derive(Clone, Debug)]
pub struct Thrown {
    pub value: ValueId,
    /// Empty if the value has none.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidArgType,
    InvalidArgValue,
    OutOfRange,
    LimitExceeded,
    AtomicUnavailable,
    QueueFormat,
    UnsafeRedis,
    CursorExpired,
    LeaseLost,
    WaitCancelled,
    WorkerClosing,
    RedisTimeout,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidArgType => "ERR_INVALID_ARG_TYPE",
            Self::InvalidArgValue => "ERR_INVALID_ARG_VALUE",
            Self::OutOfRange => "ERR_OUT_OF_RANGE",
            Self::LimitExceeded => "ERR_LIMIT_EXCEEDED",
            Self::AtomicUnavailable => "ERR_ATOMIC_UNAVAILABLE",
            Self::QueueFormat => "ERR_QUEUE_FORMAT",
            Self::UnsafeRedis => "ERR_UNSAFE_REDIS",
            Self::CursorExpired => "ERR_CURSOR_EXPIRED",
            Self::LeaseLost => "ERR_LEASE_LOST",
            Self::WaitCancelled => "ERR_WAIT_CANCELLED",
            Self::WorkerClosing => "ERR_WORKER_CLOSING",
            Self::RedisTimeout => "ERR_REDIS_TIMEOUT",
        }
    }

    pub fn with(self, message: impl Into<String>) -> Failure {
        self.caused_by(None, message)
    }

    pub fn caused_by(self, cause: Option<Thrown>, message: impl Into<String>) -> Failure {
        Failure::Coded { code: self, message: message.into(), cause: cause.map(|cause| cause.value) }
    }

    /// "`field` must be `expected`, got `number`".
    pub fn for_number(self, field: &str, expected: &str, number: f64) -> Failure {
        self.with(format!("{field} must be {expected}, got {}", ryu_js::Buffer::new().format(number)))
    }
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[derive(Clone, Debug)]
pub enum Failure {
    /// The caller gets the very value back.
    Thrown(Thrown),
    Coded {
        code: Code,
        message: String,
        cause: Option<ValueId>,
    },
    /// A commit failed, and Redis could not then say whether it had run.
    OutcomeUnknown {
        cause: ValueId,
        parked: ValueId,
    },
}

impl Failure {
    pub fn message(&self) -> &str {
        match self {
            Self::Thrown(Thrown { message, .. }) | Self::Coded { message, .. } => message,
            Self::OutcomeUnknown { .. } => {
                "Redis did not answer, so the intent may have been resumed: it is in error.parked"
            }
        }
    }
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Self {
        Self::Thrown(thrown)
    }
}

impl From<SealKeyError> for Failure {
    fn from(error: SealKeyError) -> Self {
        Code::InvalidArgValue.with(error.to_string())
    }
}

impl From<EnvelopeError> for Failure {
    fn from(error: EnvelopeError) -> Self {
        let code = match error {
            EnvelopeError::Field { .. } => Code::InvalidArgType,
            EnvelopeError::Json(JsonError::TooDeep) => Code::LimitExceeded,
            EnvelopeError::Json(_) | EnvelopeError::Conflict { .. } => Code::InvalidArgValue,
        };
        code.with(error.to_string())
    }
}
