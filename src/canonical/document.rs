//! Parsed JSON: a flat list of spans over the text, read as `JSON.parse` would read it.

use std::ops::Range;

use super::{Text, parse, scalar, write};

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
/// A number or an escape that JavaScript may spell another way.
pub(super) const RESPELL: u8 = 4;

pub struct Document<'a> {
    pub(super) text: &'a [u8],
    pub(super) nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a Text) -> Result<Self, JsonError> {
        Self::parse_inside(text, 0)
    }

    /// Parses a value that will be stored `levels` deep inside another.
    pub fn parse_inside(text: &'a Text, levels: usize) -> Result<Self, JsonError> {
        let text = text.as_bytes();
        Ok(Self { text, nodes: parse::nodes(text, MAX_DEPTH - levels)? })
    }

    /// Checks the nesting of text known to be valid. Text with few brackets needs no parse.
    pub fn check_depth(text: &Text) -> Result<(), JsonError> {
        let brackets = |bracket| memchr::memchr_iter(bracket, text.as_bytes()).count();
        if text.len() > 2 * MAX_DEPTH && brackets(b'[') + brackets(b'{') > MAX_DEPTH {
            Document::parse(text)?;
        }
        Ok(())
    }

    pub fn root(&self) -> Value<'_> {
        Value { document: self, index: 0 }
    }

    pub(super) fn source(&self, node: Node) -> &'a [u8] {
        &self.text[node.start as usize..node.end as usize]
    }

    /// A string node's text between its quotes.
    pub(super) fn inside(&self, node: Node) -> &'a [u8] {
        &self.text[node.start as usize + 1..node.end as usize - 1]
    }

    /// The indices of an object's keys, in the text's order. Each key's value is the next node.
    pub(super) fn keys(&self, object: usize) -> impl Iterator<Item = usize> {
        let (mut next, after) = (object + 1, self.nodes[object].after as usize);
        std::iter::from_fn(move || {
            let key = (next < after).then_some(next)?;
            next = self.nodes[key + 1].after as usize;
            Some(key)
        })
    }
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document<'a>,
    index: usize,
}

impl<'a> Value<'a> {
    fn node(self) -> Node {
        self.document.nodes[self.index]
    }

    pub fn kind(self) -> Kind {
        self.node().kind
    }

    /// Where the value stands in the text, in bytes.
    pub fn span(self) -> Range<usize> {
        self.node().start as usize..self.node().end as usize
    }

    pub fn source(self) -> &'a [u8] {
        self.document.source(self.node())
    }

    /// The members with these names: of duplicates the last, and none if this is not an object.
    pub fn members<const N: usize>(self, names: [&str; N]) -> [Option<Self>; N] {
        let mut found = [None; N];
        if self.kind() == Kind::Object {
            for index in self.document.keys(self.index) {
                let key = self.document.nodes[index];
                let spelled = self.document.inside(key);
                let unescaped = (key.flags & ESCAPED != 0).then(|| scalar::unescape(spelled));
                let name = unescaped.as_ref().map_or(spelled, Text::as_bytes);
                if let Some(place) = names.iter().position(|wanted| wanted.as_bytes() == name) {
                    found[place] = Some(Self { index: index + 1, ..self });
                }
            }
        }
        found
    }

    /// An array's elements, and none if this is not one.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let after = if self.kind() == Kind::Array { self.node().after as usize } else { 0 };
        let at = move |index| (index < after).then_some(Self { index, ..self });
        std::iter::successors(at(self.index + 1), move |element| at(element.node().after as usize))
    }

    /// The value, if it is a string.
    pub fn text(self) -> Option<Text> {
        (self.kind() == Kind::String).then(|| scalar::unescape(self.document.inside(self.node())))
    }

    /// A scalar as a JavaScript template literal writes it.
    pub fn interpolated(self) -> Option<Text> {
        match self.kind() {
            Kind::String => self.text(),
            Kind::Number => Some(Text::of_number(scalar::read_number(self.source()))),
            Kind::Null | Kind::Boolean => Some(Text::concat(&[self.source()])),
            Kind::Array | Kind::Object => None,
        }
    }

    pub fn write_canonical(self, out: &mut Vec<u8>) -> Result<(), JsonError> {
        write::canonical(self.document, self.index, out)
    }

    pub fn canonical(self) -> Result<Vec<u8>, JsonError> {
        let mut out = Vec::with_capacity(self.span().len());
        self.write_canonical(&mut out)?;
        Ok(out)
    }
}
