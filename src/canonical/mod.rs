//! JSON text in, digest out.
//!
//! The parser is our own because the hash is defined by what JavaScript makes of the text, lone surrogates
//! included, and `serde_json` refuses those. Nothing here recurses, and nothing is copied once for each level.
//!
//! Each file imports only those before it: `text`, `node`, `scalar`, `parse`, `document`, `order`, `write`.

mod digest;
mod document;
mod node;
mod order;
mod parse;
mod scalar;
mod text;
mod write;

pub use digest::Digest;
pub use document::{Document, Value};
pub use node::{JsonError, Kind, MAX_DEPTH};
pub use text::Text;

#[cfg(test)]
mod tests;
