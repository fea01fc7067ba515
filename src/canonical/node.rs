//! What the parser makes of JSON text: a node for each value, or an error.

/// The deepest nesting that is read, the root being 1. `JSON.stringify` overflows its stack not far beyond.
pub const MAX_DEPTH: usize = 3000;

/// No message quotes the text: it may be logged, and the text holds a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("is nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("holds a number too large for a double")]
    NotFinite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// A value, or a member's key. A container's contents follow it in the list.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub end: u32,
    /// The index of the first node that is not inside this one.
    pub after: u32,
    pub kind: Kind,
    /// A set of the flags below. A scalar with none is canonical as it stands.
    pub flags: u8,
}

/// A string with a backslash.
pub(super) const ESCAPED: u8 = 1;
/// A string that may have a byte outside ASCII.
pub(super) const WIDE: u8 = 2;
/// A number or an escape that JavaScript may write in another way.
pub(super) const REWRITE: u8 = 4;
