//! What a caller's values may be.

use crate::canonical::{Document, JsonError, Text};
use crate::host::{Code, Failure};

pub const MAX_JSON_BYTES: usize = 4 << 20;
const MAX_NAME_BYTES: usize = 1 << 10;
const TEN_YEARS_MS: f64 = 3653.0 * 86_400_000.0;

/// A signal, a correlation id or a session id.
pub fn name(field: &str, text: &Text) -> Result<(), Failure> {
    if text.len() > MAX_NAME_BYTES {
        return Err(Code::LimitExceeded.with(format!("{field} is over the limit of 1 KiB")));
    }
    Ok(())
}

/// The JSON of an envelope, of `meta`, of `data` or of a result. Each is a member of a wait, so one level down.
pub fn json<'a>(field: &str, text: &'a Text) -> Result<Document<'a>, Failure> {
    if text.len() > MAX_JSON_BYTES {
        return Err(Code::LimitExceeded.with(format!("{field} is over the limit of 4 MiB")));
    }
    Document::parse_inside(text, 1).map_err(|error| {
        let code = if error == JsonError::TooDeep { Code::LimitExceeded } else { Code::InvalidArgValue };
        code.with(format!("{field} {error}"))
    })
}

/// Milliseconds, rounded up.
pub fn span(field: &str, ms: f64) -> Result<f64, Failure> {
    if (0.0..=TEN_YEARS_MS).contains(&ms) {
        Ok(ms.ceil())
    } else {
        Err(Code::OutOfRange.for_number(field, "from 0 to ten years, in milliseconds", ms))
    }
}

pub fn positive_span(field: &str, ms: f64) -> Result<f64, Failure> {
    let refusal = || Code::OutOfRange.for_number(field, "above 0 and at most ten years, in milliseconds", ms);
    span(field, ms).ok().filter(|&ms| ms > 0.0).ok_or_else(refusal)
}

/// A whole number from `least`, or `Infinity`, which becomes a number that Lua can read.
pub fn count(field: &str, number: f64, least: u8) -> Result<f64, Failure> {
    if number >= least.into() && number == number.floor() {
        Ok(number.min(f64::MAX))
    } else {
        Err(Code::OutOfRange.for_number(field, &format!("a whole number, {least} or more"), number))
    }
}
