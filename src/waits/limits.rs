//! What a caller's values may be.

use serde::de::{Deserialize, Deserializer, Error, Visitor};

use crate::canonical::{Document, JsonError, Text};
use crate::host::{Code, Failure};

pub const MAX_JSON_BYTES: usize = 4 << 20;
pub const MAX_NAME_BYTES: usize = 1 << 10;
pub const TEN_YEARS_MS: f64 = 3653.0 * 86_400_000.0;

/// A caller's number. JSON has no word for `NaN` or `Infinity`, so those come as strings.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NumberVisitor;

        impl Visitor<'_> for NumberVisitor {
            type Value = f64;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a number")
            }

            fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
                Ok(number)
            }

            fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
                Ok(number as f64)
            }

            fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
                Ok(number as f64)
            }

            fn visit_str<E: Error>(self, word: &str) -> Result<f64, E> {
                word.parse().map_err(E::custom)
            }
        }

        deserializer.deserialize_any(NumberVisitor).map(Self)
    }
}

/// A signal, a correlation id, a session id, a `by` or a `reason`.
pub fn name(field: &str, text: &Text) -> Result<(), Failure> {
    if text.len() > MAX_NAME_BYTES {
        return Err(Code::LimitExceeded.with(format!("{field} is over the limit of 1 KiB")));
    }
    Ok(())
}

/// The JSON of an envelope, of `meta`, of `data` or of a result. Each is a member of a wait, so one level down.
/// `lib/` has checked its size, before it was copied.
pub fn json<'a>(field: &str, text: &'a Text) -> Result<Document<'a>, Failure> {
    Document::parse_inside(text, 1).map_err(|error| {
        let code = if error == JsonError::TooDeep { Code::LimitExceeded } else { Code::InvalidArgValue };
        code.with(format!("{field} {error}"))
    })
}

/// What a call is about to send, against the queue's `maxRequestBytes`.
pub fn request(what: &str, bytes: usize, limit: usize) -> Result<(), Failure> {
    if bytes > limit {
        return Err(Code::LimitExceeded.with(format!("{what} is over maxRequestBytes, which is {limit}")));
    }
    Ok(())
}

/// Milliseconds, rounded up.
pub fn span(field: &str, ms: f64) -> Result<u64, Failure> {
    if (0.0..=TEN_YEARS_MS).contains(&ms) {
        Ok(ms.ceil() as u64)
    } else {
        Err(Code::OutOfRange.for_number(field, "from 0 to ten years, in milliseconds", ms))
    }
}

pub fn positive_span(field: &str, ms: f64) -> Result<u64, Failure> {
    let refusal = || Code::OutOfRange.for_number(field, "above 0 and at most ten years, in milliseconds", ms);
    span(field, ms).ok().filter(|&ms| ms > 0).ok_or_else(refusal)
}

/// A whole number from `least`. `Infinity`, like any number too large to reach, becomes `u32::MAX`.
pub fn count(field: &str, number: f64, least: u8) -> Result<u32, Failure> {
    if number >= least.into() && number == number.floor() {
        Ok(number as u32)
    } else {
        Err(Code::OutOfRange.for_number(field, &format!("a whole number, {least} or more"), number))
    }
}

/// As `count`, from 1 to `most`.
pub fn count_up_to(field: &str, number: f64, most: u32) -> Result<u32, Failure> {
    let refusal = || Code::OutOfRange.for_number(field, &format!("at most {most}"), number);
    count(field, number, 1).and_then(|count| if count <= most { Ok(count) } else { Err(refusal()) })
}
