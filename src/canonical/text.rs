//! A JavaScript string. Unlike a `String`, it can hold a lone surrogate.

use std::borrow::Cow;

use serde::de::{Deserialize, Deserializer, Visitor};
use serde::ser::{Error as _, Serialize, Serializer};
use serde_json::value::RawValue;

/// WTF-8: UTF-8 in which a lone surrogate takes three bytes like its neighbours. A pair is always joined, so two
/// texts are equal exactly when JavaScript's `===` says so.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(Vec<u8>);

impl Text {
    pub fn from_utf16(units: &[u16]) -> Self {
        let mut text = Self(Vec::with_capacity(units.len() + units.len() / 16));
        let (blocks, rest) = units.as_chunks::<16>();
        for block in blocks {
            if block.iter().fold(0, |bits, unit| bits | unit) < 0x80 {
                text.0.extend_from_slice(&block.map(|unit| unit as u8));
            } else {
                block.iter().for_each(|&unit| text.push(unit.into()));
            }
        }
        rest.iter().for_each(|&unit| text.push(unit.into()));
        text
    }

    /// The number as JavaScript writes it.
    pub fn of_number(number: f64) -> Self {
        ryu_js::Buffer::new().format(number).into()
    }

    /// Joins pieces of texts. Each must be cut between code points, and no seam may split a surrogate pair.
    pub fn concat(pieces: &[&[u8]]) -> Self {
        Self(pieces.concat())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if the text holds a lone surrogate.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    pub fn to_utf16(&self) -> Vec<u16> {
        let mut units = Vec::with_capacity(self.len());
        for point in code_points(&self.0) {
            match point.checked_sub(0x1_0000) {
                Some(above) => units.extend([0xD800 | (above >> 10) as u16, 0xDC00 | (above & 0x3FF) as u16]),
                None => units.push(point as u16),
            }
        }
        units
    }

    /// The text as Node encodes it to UTF-8: each lone surrogate becomes U+FFFD, which is as long.
    pub fn to_utf8(&self) -> Cow<'_, str> {
        self.as_str().map_or_else(
            || code_points(&self.0).map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
            Cow::Borrowed,
        )
    }

    /// The text as `JSON.stringify` writes it.
    pub fn quoted(&self) -> Self {
        let mut quoted = Vec::with_capacity(self.len() + 2);
        write_quoted(&mut quoted, self);
        Self(quoted)
    }

    /// Appends a code point. A low surrogate joins a high one that precedes it.
    #[inline]
    pub(super) fn push(&mut self, point: u32) {
        if point < 0x80 {
            return self.0.push(point as u8);
        }
        if let (0xDC00..=0xDFFF, [.., 0xED, second @ 0xA0..=0xAF, third]) = (point, &self.0[..]) {
            let high = u32::from(second & 0x0F) << 6 | u32::from(third & 0x3F);
            self.0.truncate(self.len() - 3);
            return encode(&mut self.0, 0x1_0000 + (high << 10 | point & 0x3FF));
        }
        encode(&mut self.0, point);
    }
}

/// Appends a code point, which may be a surrogate, in UTF-8's bit pattern.
pub(super) fn encode(out: &mut Vec<u8>, point: u32) {
    let tail = |shift: u32| 0x80 | (point >> shift & 0x3F) as u8;
    match point {
        0..0x80 => out.push(point as u8),
        0x80..0x800 => out.extend([0xC0 | (point >> 6) as u8, tail(0)]),
        0x800..0x1_0000 => out.extend([0xE0 | (point >> 12) as u8, tail(6), tail(0)]),
        _ => out.extend([0xF0 | (point >> 18) as u8, tail(12), tail(6), tail(0)]),
    }
}

pub(super) fn code_points(wtf8: &[u8]) -> impl Iterator<Item = u32> {
    let mut bytes = wtf8.iter().map(|&byte| u32::from(byte));
    std::iter::from_fn(move || {
        let (lead, tails) = match bytes.next()? {
            ascii @ 0..0x80 => return Some(ascii),
            lead @ 0x80..0xE0 => (lead & 0x1F, 1),
            lead @ 0xE0..0xF0 => (lead & 0x0F, 2),
            lead => (lead & 0x07, 3),
        };
        Some(bytes.by_ref().take(tails).fold(lead, |point, tail| point << 6 | tail & 0x3F))
    })
}

/// Appends the text as `JSON.stringify` writes it.
pub(super) fn write_quoted(out: &mut Vec<u8>, text: &Text) {
    out.push(b'"');
    code_points(text.as_bytes()).for_each(|point| write_point(out, point));
    out.push(b'"');
}

/// Appends a code point as it stands inside a JSON string.
#[inline]
pub(super) fn write_point(out: &mut Vec<u8>, point: u32) {
    match point {
        0x08 => out.extend(b"\\b"),
        0x09 => out.extend(b"\\t"),
        0x0A => out.extend(b"\\n"),
        0x0C => out.extend(b"\\f"),
        0x0D => out.extend(b"\\r"),
        0x22 => out.extend(b"\\\""),
        0x5C => out.extend(b"\\\\"),
        0..0x20 | 0xD800..=0xDFFF => {
            out.extend(b"\\u");
            out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[(point >> shift & 0xF) as usize]));
        }
        _ => encode(out, point),
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_str() {
            Some(text) => serializer.serialize_str(text),
            None => {
                RawValue::from_string(self.quoted().to_utf8().into()).map_err(S::Error::custom)?.serialize(serializer)
            }
        }
    }
}

/// `serde_json` refuses a lone surrogate in a string, but gives it as WTF-8 when it is asked for bytes.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextVisitor;

        impl Visitor<'_> for TextVisitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.into()))
            }
        }

        deserializer.deserialize_bytes(TextVisitor)
    }
}
