//! Writes our own records as JSON, with users' JSON copied into them as it is.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::canonical::Text;

/// Valid JSON, which `to_json` copies into its output.
///
/// It stands in for `serde_json`'s `RawValue`, which refuses any object whose first key is that crate's private marker.
/// A user's JSON may have any key.
#[derive(Clone, Copy, Debug)]
pub struct Verbatim<Json>(pub Json);

impl<Json: AsRef<[u8]>> Serialize for Verbatim<Json> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_ref())
    }
}

/// Nothing but `Verbatim` is serialised as bytes, so bytes are taken to be JSON.
struct Copying;

impl Formatter for Copying {
    fn write_byte_array<W: ?Sized + io::Write>(&mut self, writer: &mut W, json: &[u8]) -> io::Result<()> {
        writer.write_all(json)
    }
}

pub fn to_json(record: &impl Serialize) -> Text {
    let mut json = Vec::with_capacity(128);
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, Copying);
    record.serialize(&mut serializer).expect("our records have string keys");
    Text::concat(&[&json])
}
