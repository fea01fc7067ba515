//! Writes a parsed value in canonical form. Each byte is copied once, whatever its depth.

use super::document::{Document, Value};
use super::node::{JsonError, Kind, Node, REWRITE, WIDE};
use super::order::Sorter;
use super::{scalar, text};

impl Value<'_> {
    pub fn write_canonical(self, out: &mut Vec<u8>) -> Result<(), JsonError> {
        canonical(self.document, self.index, out)
    }

    pub fn canonical(self) -> Result<Vec<u8>, JsonError> {
        let mut out = Vec::with_capacity(self.span().len());
        self.write_canonical(&mut out)?;
        Ok(out)
    }
}

/// What is left to write of a container.
enum Open {
    /// The elements from node `next` up to node `after`.
    Array { next: u32, after: u32 },
    /// The keys above this height on the stack of keys.
    Object { floor: usize },
}

fn canonical(document: &Document, root: usize, out: &mut Vec<u8>) -> Result<(), JsonError> {
    let (mut open, mut keys, mut sorter) = (Vec::new(), Vec::new(), Sorter::default());
    let mut index = root;
    loop {
        let node = document.nodes[index];
        match node.kind {
            Kind::Array => {
                out.push(b'[');
                open.push(Open::Array { next: index as u32 + 1, after: node.after });
            }
            Kind::Object => {
                out.push(b'{');
                open.push(Open::Object { floor: keys.len() });
                keys.extend(sorter.descending(document, index));
            }
            _ => write_scalar(document, node, out)?,
        }

        let mut first = matches!(node.kind, Kind::Array | Kind::Object);
        index = loop {
            match open.last_mut() {
                None => return Ok(()),
                Some(Open::Array { next, after }) if *next < *after => {
                    separate(first, out);
                    let element = *next as usize;
                    *next = document.nodes[element].after;
                    break element;
                }
                Some(Open::Array { .. }) => out.push(b']'),
                Some(Open::Object { floor }) => match (keys.len() > *floor).then(|| keys.pop()).flatten() {
                    Some(key) => {
                        separate(first, out);
                        write_key(document, document.nodes[key as usize], out);
                        break key as usize + 1;
                    }
                    None => out.push(b'}'),
                },
            }
            open.pop();
            first = false;
        };
    }
}

#[inline(always)]
fn separate(first: bool, out: &mut Vec<u8>) {
    if !first {
        out.push(b',');
    }
}

/// Keys are not normalised.
#[inline(always)]
fn write_key(document: &Document, key: Node, out: &mut Vec<u8>) {
    if key.flags == 0 {
        copy(document, key, out);
    } else {
        text::write_quoted(out, &scalar::unescape(document.inside(key)));
    }
    out.push(b':');
}

#[inline(always)]
fn write_scalar(document: &Document, node: Node, out: &mut Vec<u8>) -> Result<(), JsonError> {
    if node.flags & REWRITE == 0 && (node.flags & WIDE == 0 || scalar::is_normalized(document.inside(node))) {
        copy(document, node, out);
    } else if node.kind == Kind::Number {
        scalar::write_number(out, document.source(node))?;
    } else {
        scalar::write_normalized(out, &scalar::unescape(document.inside(node)));
    }
    Ok(())
}

/// Most tokens are short. A copy of a fixed size compiles to two moves, while a copy of any size calls `memcpy`.
#[inline(always)]
fn copy(document: &Document, node: Node, out: &mut Vec<u8>) {
    let length = (node.end - node.start) as usize;
    match document.text[node.start as usize..].first_chunk::<32>() {
        Some(block) if length <= 32 => {
            let end = out.len() + length;
            out.extend_from_slice(block);
            out.truncate(end);
        }
        _ => out.extend_from_slice(document.source(node)),
    }
}
