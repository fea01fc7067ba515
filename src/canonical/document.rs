//! Parsed JSON: a flat list of spans over the text, read as `JSON.parse` would read it.

use std::ops::Range;

use super::node::{ESCAPED, JsonError, Kind, MAX_DEPTH, Node};
use super::text::Text;
use super::{parse, scalar};

pub struct Document<'a> {
    pub(super) text: &'a [u8],
    pub(super) nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a Text) -> Result<Self, JsonError> {
        Self::parse_inside(text, 0)
    }

    pub fn parse_str(text: &'a str) -> Result<Self, JsonError> {
        let text = text.as_bytes();
        Ok(Self { text, nodes: parse::nodes(text, MAX_DEPTH)? })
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
    pub(super) document: &'a Document<'a>,
    pub(super) index: usize,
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
                let raw = self.document.inside(key);
                let unescaped = (key.flags & ESCAPED != 0).then(|| scalar::unescape(raw));
                let name = unescaped.as_ref().map_or(raw, Text::as_bytes);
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
}
