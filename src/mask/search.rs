//! Finds any of a growing set of byte strings in a text.
//!
//! Secrets arrive one by one on the proxy's thread, where rebuilding an automaton would stall the
//! traffic. Instead a filter rules out most positions, and a sorted map gives the longest needle at
//! each of the others, however many needles start alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use foldhash::HashSet;
use memchr::memmem;

pub use crate::wire::value::placeholder::SHORTEST_SEARCHED as SHORTEST;

const FEW: usize = 16;
const FILTER_BITS: u32 = 18;
/// A needle longer than this whose start recurs in it could nearly match at every position.
const LONG: usize = 1024;

#[derive(Clone, Default)]
pub struct Needles {
    /// Each with the number of its secret.
    sorted: BTreeMap<Box<[u8]>, u32>,
    starts: HashSet<[u8; SHORTEST]>,
    /// One bit for each of `starts`.
    filter: Vec<u64>,
    /// Searched for one by one.
    repetitive: BTreeMap<Box<[u8]>, u32>,
}

pub struct FoundSecret {
    pub range: Range<usize>,
    pub number: u32,
}

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.sorted.is_empty() && self.repetitive.is_empty()
    }

    /// A needle keeps its first number.
    pub fn add(&mut self, needle: Vec<u8>, number: u32) {
        let Some(&start) = needle.first_chunk() else {
            return;
        };
        if needle.len() > LONG && memmem::find(&needle[1..], &needle[..LONG / 4]).is_some() {
            self.repetitive.entry(needle.into()).or_insert(number);
            return;
        }
        self.filter.resize(1 << (FILTER_BITS - 6), 0);
        let (word, bit) = slot(&start);
        self.filter[word] |= bit;
        self.starts.insert(start);
        self.sorted.entry(needle.into()).or_insert(number);
    }

    /// The matches that `accept` takes, from left to right, and of two at one place the longer.
    pub fn find(&self, text: &[u8], accept: impl Fn(&FoundSecret) -> bool) -> Vec<FoundSecret> {
        let mut all = self.find_sorted(text, &accept);
        for (needle, &number) in &self.repetitive {
            if needle.len() <= text.len() {
                let ranges = memmem::find_iter(text, needle).map(|at| at..at + needle.len());
                all.extend(
                    ranges
                        .map(|range| FoundSecret { range, number })
                        .filter(&accept),
                );
            }
        }
        all.sort_by_key(|found| (found.range.start, Reverse(found.range.end)));
        all
    }

    fn find_sorted(&self, text: &[u8], accept: &impl Fn(&FoundSecret) -> bool) -> Vec<FoundSecret> {
        let mut all: Vec<FoundSecret> = Vec::new();
        // While needles are few, a vectorised search for each is quicker than a look at every byte.
        let is_absent = |start: &[u8; SHORTEST]| memmem::find(text, start).is_none();
        let is_worth_it = text.len() > 256 && self.starts.len() <= FEW;
        if self.starts.is_empty() || (is_worth_it && self.starts.iter().all(is_absent)) {
            return all;
        }
        let mut done = 0;
        for (at, start) in text.array_windows::<SHORTEST>().enumerate() {
            let (word, bit) = slot(start);
            if self.filter[word] & bit != 0
                && at >= done
                && self.starts.contains(start)
                && let Some(found) = self.longest_at(text, at, accept)
            {
                done = found.range.end;
                all.push(found);
            }
        }
        all
    }

    /// A needle that starts the text sorts at or before it, and no later than any other between.
    fn longest_at(
        &self,
        text: &[u8],
        at: usize,
        accept: impl Fn(&FoundSecret) -> bool,
    ) -> Option<FoundSecret> {
        let mut rest = &text[at..];
        while rest.len() >= SHORTEST {
            let up_to = (Bound::Unbounded, Bound::Included(rest));
            let (needle, &number) = self.sorted.range::<[u8], _>(up_to).next_back()?;
            let length = if rest.starts_with(needle) {
                let range = at..at + needle.len();
                let found = FoundSecret { range, number };
                if accept(&found) {
                    return Some(found);
                }
                needle.len() - 1
            } else {
                needle.iter().zip(rest).take_while(|(a, b)| a == b).count()
            };
            rest = &rest[..length];
        }
        None
    }
}

fn slot(&[a, b, c, d, ..]: &[u8; SHORTEST]) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, d]).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::body::tests::seeded;

    #[test]
    fn a_long_repetitive_needle_is_found() {
        let mut needles = Needles::default();
        needles.add(("a".repeat(2000) + "b").into(), 1);
        let found = needles.find(("a".repeat(5000) + "b").as_bytes(), |_| true);
        assert_eq!(found[0].range, 3000..5001);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_finds_what_trying_every_needle_finds(
            all in prop::collection::vec("[ab]{6,9}", 0..40), text in "[ab]{0,60}"
        ) {
            let mut needles = Needles::default();
            all.iter().for_each(|needle| needles.add(needle.clone().into(), 0));
            let (mut expected, mut at) = (Vec::new(), 0);
            while at < text.len() {
                let fitting = all.iter().filter(|n| n.len() != 8 && text[at..].starts_with(*n));
                let longest = fitting.map(String::len).max();
                expected.extend(longest.map(|length| at..at + length));
                at += longest.unwrap_or(1);
            }
            let found = needles.find(text.as_bytes(), |found| found.range.len() != 8);
            prop_assert_eq!(found.into_iter().map(|f| f.range).collect::<Vec<_>>(), expected);
        }
    }
}
