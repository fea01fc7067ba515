//! The order of an object's members: array indices by value, then the other keys by UTF-16 code unit.
//!
//! It is the order in which JavaScript lists an object that was filled in sorted order, and not that of RFC 8785.

use std::cmp::Ordering;

use super::document::Document;
use super::{scalar, text};

const LAST_ARRAY_INDEX: u64 = 4_294_967_294;

/// Scratch space, reused from one object to the next.
#[derive(Default)]
pub(super) struct Sorter {
    keys: Vec<Key>,
    /// The keys that are not plain ASCII, in CESU-8: its byte order is UTF-16's.
    recoded: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Key {
    /// A number that settles most comparisons: an array index's value, or for any other key a high bit and then its
    /// first seven bytes.
    rank: u64,
    node: u32,
    recoded_span: Option<(u32, u32)>,
}

impl Sorter {
    /// The nodes of the object's keys from last to first, as a stack takes them. Of duplicates the last stays.
    pub fn descending(&mut self, document: &Document, object: usize) -> impl Iterator<Item = u32> {
        let Self { keys, recoded } = self;
        keys.clear();
        recoded.clear();
        for index in document.keys(object) {
            let node = document.nodes[index];
            let (mut name, mut recoded_span) = (document.inside(node), None);
            if node.flags != 0 {
                let start = recoded.len();
                scalar::unescape(name).to_utf16().into_iter().for_each(|unit| text::encode(recoded, unit.into()));
                (name, recoded_span) = (&recoded[start..], Some((start as u32, recoded.len() as u32)));
            }
            keys.push(Key { rank: rank(name), node: index as u32, recoded_span });
        }

        let name = |key: &Key| match key.recoded_span {
            Some((start, end)) => &recoded[start as usize..end as usize],
            None => document.inside(document.nodes[key.node as usize]),
        };
        let by_name = |a: &Key, b: &Key| a.rank.cmp(&b.rank).then_with(|| name(a).cmp(name(b)));
        // Duplicates are left to compare equal, so that the sort sets a whole run of them aside at once.
        keys.sort_unstable_by(|a, b| by_name(b, a));
        keys.dedup_by(|dropped, kept| {
            let is_duplicate = by_name(dropped, kept) == Ordering::Equal;
            if is_duplicate && dropped.node > kept.node {
                *kept = *dropped;
            }
            is_duplicate
        });
        keys.iter().map(|key| key.node)
    }
}

#[inline]
fn rank(name: &[u8]) -> u64 {
    array_index(name).unwrap_or_else(|| {
        let head = &name[..name.len().min(7)];
        head.iter().fold(1, |rank, &byte| rank << 8 | u64::from(byte)) << (8 * (7 - head.len()))
    })
}

#[inline]
fn array_index(name: &[u8]) -> Option<u64> {
    match name {
        b"0" => Some(0),
        [b'1'..=b'9', ..] => str::from_utf8(name).ok()?.parse().ok().filter(|&index| index <= LAST_ARRAY_INDEX),
        _ => None,
    }
}
