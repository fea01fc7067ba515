//! A sorted set. Every range is turned into ranks first, so counting one takes logarithmic time, as it does in Redis.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy)]
struct Score(f64);

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Score {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Score {}

type Order = indexset::BTreeSet<(Score, Rc<[u8]>)>;

#[derive(Default)]
pub struct SortedSet {
    scores: HashMap<Rc<[u8]>, f64>,
    /// Made with the first member, because an empty one is costly to make, and most sets of a quiet queue are empty.
    order: Option<Order>,
}

impl SortedSet {
    pub fn len(&self) -> usize {
        self.scores.len()
    }

    pub fn score(&self, member: &[u8]) -> Option<f64> {
        self.scores.get(member).copied()
    }

    /// Gives whether the member is new.
    pub fn add(&mut self, member: &[u8], score: f64) -> bool {
        let (is_new, member) = (!self.remove(member), Rc::<[u8]>::from(member));
        self.scores.insert(Rc::clone(&member), score);
        self.order.get_or_insert_with(|| Order::with_maximum_node_size(128)).insert((Score(score), member));
        is_new
    }

    pub fn remove(&mut self, member: &[u8]) -> bool {
        let found = self.scores.remove_entry(member).zip(self.order.as_mut());
        found.is_some_and(|((member, score), order)| order.remove(&(Score(score), member)))
    }

    /// How many members sort before this score and member.
    fn rank(&self, score: f64, member: &[u8]) -> usize {
        self.order.as_ref().map_or(0, |order| order.rank(&(Score(score), member.into())))
    }

    /// How many members have a lower score, or with `or_equal` that score too.
    pub fn count_below(&self, score: f64, or_equal: bool) -> usize {
        match or_equal {
            true if score == f64::INFINITY => self.len(),
            true => self.rank(score.next_up(), b""),
            false => self.rank(score, b""),
        }
    }

    /// How many members sort before this one, or with `or_equal` up to it. All scores are taken to be the same.
    pub fn count_before(&self, member: &[u8], or_equal: bool) -> usize {
        let Some((_, score)) = self.members(0..1).next() else { return 0 };
        self.rank(score, member) + usize::from(or_equal && self.scores.contains_key(member))
    }

    pub fn members(&self, ranks: Range<usize>) -> impl Iterator<Item = (&[u8], f64)> {
        ranks.filter_map(|rank| self.order.as_ref()?.get_index(rank)).map(|(score, member)| (&**member, score.0))
    }
}
