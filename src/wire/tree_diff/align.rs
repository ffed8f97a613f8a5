//! Which element of one array became which element of another.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::{fingerprint, hash};
use crate::wire::walk::each_leaf;

/// A trait that more elements share tells them apart too little to be worth the time.
const COMMON: usize = 32;

/// The indexes of the elements that have no equal on the other side, paired by likeness.
pub fn unequal(old: &[Value], new: &[Value]) -> Vec<(Option<usize>, Option<usize>)> {
    let (gone, added) = match (old, new) {
        ([_], [_]) => return vec![(Some(0), Some(0))],
        _ => without_equals(old, new),
    };
    let mut partners = HashMap::new();
    let mut taken = HashSet::new();
    for (from, to) in by_likeness(old, &gone, new, &added) {
        if !partners.contains_key(&from) && taken.insert(to) {
            partners.insert(from, to);
        }
    }
    let mut rest = added.into_iter().filter(|to| !taken.contains(to));
    let mut pairs: Vec<_> = gone
        .into_iter()
        .map(|from| (Some(from), partners.remove(&from).or_else(|| rest.next())))
        .collect();
    pairs.extend(rest.map(|to| (None, Some(to))));
    pairs
}

fn without_equals(old: &[Value], new: &[Value]) -> (Vec<usize>, Vec<usize>) {
    let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::new();
    for (index, item) in old.iter().enumerate() {
        let equals = waiting.entry(fingerprint(item)).or_default();
        equals.push_back(index);
    }
    let mut take = |item| waiting.get_mut(&fingerprint(item))?.pop_front();
    let added = (0..new.len()).filter(|&index| take(&new[index]).is_none());
    let added = added.collect();
    let mut gone: Vec<_> = waiting.into_values().flatten().collect();
    gone.sort_unstable();
    (gone, added)
}

/// Pairs that have something in common, the most alike first.
fn by_likeness(
    old: &[Value],
    gone: &[usize],
    new: &[Value],
    added: &[usize],
) -> Vec<(usize, usize)> {
    if gone.is_empty() || gone.len() + added.len() <= 2 {
        return Vec::new();
    }
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for &to in added {
        for mark in traits(&new[to]) {
            holders.entry(mark).or_default().push(to);
        }
    }
    let mut shared: HashMap<(usize, usize), usize> = HashMap::new();
    for &from in gone {
        let marks = traits(&old[from]);
        let groups = marks.iter().filter_map(|mark| holders.get(mark));
        for &to in groups.filter(|group| group.len() <= COMMON).flatten() {
            *shared.entry((from, to)).or_default() += 1;
        }
    }
    let mut ranked: Vec<_> = shared.into_iter().collect();
    ranked.sort_unstable_by_key(|&(pair, count)| (Reverse(count), pair));
    ranked.into_iter().map(|(pair, _)| pair).collect()
}

/// The leaves of a value and the words in them, each with its field's name.
fn traits(value: &Value) -> HashSet<u64> {
    let mut marks = HashSet::new();
    each_leaf(value, &mut |name, leaf| {
        marks.insert(hash((name, fingerprint(leaf))));
        let words = leaf.as_str().unwrap_or_default();
        let words = words.split(|c: char| !c.is_alphanumeric());
        marks.extend(words.filter(|w| !w.is_empty()).map(|w| hash((name, w))));
    });
    marks
}
