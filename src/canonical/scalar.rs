//! Reads strings and numbers as `JSON.parse` does, and writes them as `JSON.stringify` does.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::node::JsonError;
use super::text::{Text, code_points, write_point, write_quoted};

/// `source` must be a valid JSON number. One too large for a double reads as an infinity.
pub(super) fn read_number(source: &[u8]) -> f64 {
    str::from_utf8(source).ok().and_then(|digits| digits.parse().ok()).unwrap_or(f64::NAN)
}

pub(super) fn write_number(out: &mut Vec<u8>, source: &[u8]) -> Result<(), JsonError> {
    let number = read_number(source);
    if !number.is_finite() {
        return Err(JsonError::NotFinite);
    }
    out.extend_from_slice(ryu_js::Buffer::new().format_finite(number).as_bytes());
    Ok(())
}

/// `inside` must be what stands between the quotes of a valid JSON string.
pub(super) fn unescape(inside: &[u8]) -> Text {
    if !inside.contains(&b'\\') {
        return Text::concat(&[inside]);
    }
    let mut text = Text::default();
    let mut points = code_points(inside);
    while let Some(point) = points.next() {
        if point != u32::from(b'\\') {
            text.push(point);
            continue;
        }
        text.push(match points.next().unwrap_or_default() as u8 {
            b'b' => 0x08,
            b't' => 0x09,
            b'n' => 0x0A,
            b'f' => 0x0C,
            b'r' => 0x0D,
            b'u' => {
                let digits = points.by_ref().take(4).filter_map(|digit| char::from(digit as u8).to_digit(16));
                digits.fold(0, |unit, digit| unit << 4 | digit)
            }
            itself => itself.into(),
        });
    }
    text
}

/// Whether a string is surely in NFC and free of lone surrogates. Escapes of ASCII do not change the answer.
pub(super) fn is_normalized(inside: &[u8]) -> bool {
    // Nothing below U+0300, whose first byte is 0xCC, is ever composed or reordered.
    inside.iter().fold(0, |highest, &byte| byte.max(highest)) < 0xCC
        || str::from_utf8(inside).is_ok_and(|text| is_nfc_quick(text.chars()) == IsNormalized::Yes)
}

/// Writes the text in NFC. Nothing composes across a lone surrogate, so the runs between them are normalised apart.
pub(super) fn write_normalized(out: &mut Vec<u8>, text: &Text) {
    if is_normalized(text.as_bytes()) {
        return write_quoted(out, text);
    }
    out.push(b'"');
    let mut points = code_points(text.as_bytes()).peekable();
    loop {
        let run = std::iter::from_fn(|| {
            let scalar = char::from_u32(*points.peek()?)?;
            points.next();
            Some(scalar)
        });
        run.nfc().for_each(|scalar| write_point(out, scalar.into()));
        match points.next() {
            Some(surrogate) => write_point(out, surrogate),
            None => return out.push(b'"'),
        }
    }
}
