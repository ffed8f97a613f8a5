//! Finds each field's counterpart in another list of fields.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::diagnosis::fields::{Field, Origin};
use crate::wire::value::name::Name;
use crate::wire::value::{self, Fingerprint};

/// How sure it is that two fields are the same thing, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// A common value under a name that is only somewhat alike.
    Guess,
    /// A distinctive value under another name.
    Value,
    Typo,
    /// The same words, but for order, nesting, units and negation.
    Words,
    Name,
}

impl Fit {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Guess => "a guess: the names share a word, and the values fit",
            Self::Value => "the same value under another name",
            Self::Typo => "nearly the same name",
            Self::Words => "the same words",
            Self::Name => "the same name",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub field: &'a Field,
    pub fit: Fit,
    pub agrees: bool,
}

/// The counterpart in `right` of each of `left`. `context` has words that either side may leave
/// out, as `name` does for `QueueName`.
pub fn pair<'a>(
    left: &[&Field],
    right: &'a [Field],
    context: &[Fingerprint],
) -> Vec<Option<Pair<'a>>> {
    let mut pairing = Pairing {
        left,
        right,
        pairs: vec![None; left.len()],
        taken: vec![false; right.len()],
    };
    pairing.by_name(context);
    pairing.by_value();
    pairing.by_resemblance();
    pairing.pairs
}

struct Pairing<'l, 'a> {
    left: &'l [&'l Field],
    right: &'a [Field],
    pairs: Vec<Option<Pair<'a>>>,
    taken: Vec<bool>,
}

struct Candidate {
    rank: i32,
    left: usize,
    right: usize,
    fit: Fit,
    agrees: bool,
}

impl Pairing<'_, '_> {
    fn by_name(&mut self, context: &[Fingerprint]) {
        let mut candidates = self.candidates(context);
        let homes = |c: &Candidate| (self.left[c.left].home, self.right[c.right].home);
        let vouches = |c: &&Candidate| c.agrees && !self.left[c.left].is_blank();
        let mut shared_homes = HashMap::<_, i32>::default();
        candidates
            .iter()
            .filter(vouches)
            .for_each(|c| *shared_homes.entry(homes(c)).or_default() += 1);
        // An envelope may have a field of the same name; the object is where the other fields are.
        candidates.sort_by_key(|c| {
            Reverse(
                c.rank
                    + shared_homes
                        .get(&homes(c))
                        .map_or(0, |count| *count.min(&3)),
            )
        });
        for candidate in candidates {
            let (a, b) = (self.left[candidate.left], &self.right[candidate.right]);
            // Many things have a `name` or a `status`: alone, such a word proves no difference.
            let credible = candidate.agrees
                || shared_homes.contains_key(&(a.home, b.home))
                || a.parents.last().map(|p| p.key) == b.parents.last().map(|p| p.key)
                || (a.name.word_count > 1
                    && candidate.fit == Fit::Name
                    && b.origin == Origin::Tree);
            if credible && self.pairs[candidate.left].is_none() && !self.taken[candidate.right] {
                self.join(
                    candidate.left,
                    candidate.right,
                    candidate.fit,
                    candidate.agrees,
                );
            }
        }
    }

    fn candidates(&self, context: &[Fingerprint]) -> Vec<Candidate> {
        let named = self
            .right
            .iter()
            .enumerate()
            .filter(|(_, b)| b.origin != Origin::Nameless);
        let named: Vec<_> = named.map(|(index, b)| (index, b, Sketch::of(b))).collect();
        let mut candidates = Vec::new();
        for (left, a) in self.left.iter().enumerate() {
            let sketch = Sketch::of(a);
            let start = candidates.len();
            for &(right, b, _) in named.iter().filter(|(_, _, other)| sketch.may_match(other)) {
                if let Some(fit) = name_fit(a, b, context) {
                    let agrees = a.survives_in(b);
                    let rank = rank(a, b, fit, agrees);
                    candidates.push(Candidate {
                        rank,
                        left,
                        right,
                        fit,
                        agrees,
                    });
                }
            }
            candidates[start..].sort_by_key(|candidate| Reverse(candidate.rank));
            candidates.truncate(start + 8);
        }
        candidates
    }

    /// A distinctive value under another name also outweighs the same name with another value.
    fn by_value(&mut self) {
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (index, b) in self.right.iter().enumerate() {
            for held in b.values().filter(|held| value::is_distinctive(held)) {
                holders.entry(value::text(held)).or_default().push(index);
            }
        }
        for (left, a) in self.left.iter().enumerate() {
            let named = self.pairs[left];
            if named.is_some_and(|pair| pair.agrees || a.is_numeric()) {
                continue;
            }
            let first = a.values().find(|v| value::is_distinctive(v));
            let holders = first.and_then(|first| holders.get(&*value::text(first)));
            let mut free = holders
                .into_iter()
                .flatten()
                .take(8)
                .copied()
                .filter(|&right| {
                    !self.taken[right]
                        && (named.is_none() || self.right[right].origin == Origin::Tree)
                });
            if let Some(right) = free.find(|&right| a.survives_in(&self.right[right])) {
                let fit = if a.name.is_typo_of(&self.right[right].name) {
                    Fit::Typo
                } else {
                    Fit::Value
                };
                self.join(left, right, fit, true);
            }
        }
    }

    fn by_resemblance(&mut self) {
        let is_free =
            |&right: &usize| !self.taken[right] && self.right[right].origin == Origin::Tree;
        let free: Vec<_> = (0..self.right.len()).filter(is_free).take(300).collect();
        let open = (0..self.left.len()).filter(|&left| self.pairs[left].is_none());
        for left in open.take(300).collect::<Vec<_>>() {
            let a = self.left[left];
            let free = free.iter().filter(|&&right| !self.taken[right]);
            let fits = free.filter_map(|&right| Some((resemblance(a, &self.right[right])?, right)));
            if let Some(((fit, _), right)) = fits.max() {
                self.join(
                    left,
                    right,
                    fit,
                    fit == Fit::Guess || a.survives_in(&self.right[right]),
                );
            }
        }
    }

    fn join(&mut self, left: usize, right: usize, fit: Fit, agrees: bool) {
        let field = &self.right[right];
        self.pairs[left] = Some(Pair { field, fit, agrees });
        self.taken[right] = field.origin != Origin::Nameless;
    }
}

/// Bit sets of a field's words, which rule most pairs out at once.
struct Sketch {
    key: Fingerprint,
    own: u64,
    all: u64,
}

impl Sketch {
    fn of(field: &Field) -> Self {
        let bit = |bits: u64, word: &Fingerprint| bits | word.bit();
        let own = field.name.core.iter().fold(0, bit);
        Self {
            key: field.name.key,
            own,
            all: parent_words(field).fold(own, bit),
        }
    }

    fn may_match(&self, other: &Self) -> bool {
        self.key == other.key || self.own & !other.all == 0
    }
}

fn parent_words(field: &Field) -> impl Iterator<Item = &Fingerprint> {
    field.parents.iter().flat_map(|parent| &parent.core)
}

/// The field's own words and those of its nearest parents.
fn has_word(field: &Field, word: &Fingerprint) -> bool {
    let mut near = field.parents.iter().rev().take(2).chain([&field.name]);
    near.any(|name| name.core.contains(word))
}

fn name_fit(a: &Field, b: &Field, context: &[Fingerprint]) -> Option<Fit> {
    if a.name.key == b.name.key {
        return Some(Fit::Name);
    }
    let (of_a, of_b) = (&a.name.core, &b.name.core);
    let covered = of_a.iter().all(|word| has_word(b, word))
        && of_b
            .iter()
            .all(|word| has_word(a, word) || context.contains(word));
    let is_switch =
        |field: &Field| field.is_blank() || field.values().all(|v| value::truth(v).is_some());
    let about_a_switch = of_a.is_empty() || of_b.is_empty() || a.name.negated != b.name.negated;
    // `backup_enabled` is not `backup`, unless that is a switch too.
    let comparable = if about_a_switch || a.is_flag() || b.is_flag() {
        is_switch(a) && is_switch(b)
    } else {
        true
    };
    let ends_alike =
        of_a.is_empty() || of_b.is_empty() || of_a.iter().any(|word| of_b.contains(word));
    (covered && comparable && ends_alike).then_some(Fit::Words)
}

/// Orders the candidates for one field. For `logging.enabled`, `/logging/enabled` gains 6 for
/// its parent and `/cache/enabled` loses 5, which no agreement of two flags (1) makes up for.
/// The exact name is worth 5, and a distinctive value that agrees 8.
fn rank(a: &Field, b: &Field, fit: Fit, agrees: bool) -> i32 {
    let shares = |name: &Name, other: &Field| {
        let mut words = parent_words(other).chain(&other.name.core);
        words.any(|word| name.core.contains(word))
    };
    let of_a = a
        .parents
        .iter()
        .map(|parent| if shares(parent, b) { 6 } else { -4 });
    let of_b = b
        .parents
        .iter()
        .map(|parent| if shares(parent, a) { 0 } else { -1 });
    let agreement = match (agrees, a.is_distinctive()) {
        (true, true) => 8,
        (true, false) => i32::from(!a.is_blank()),
        (false, _) => 0,
    };
    i32::from(fit == Fit::Name) * 5 + of_a.chain(of_b).sum::<i32>() + agreement
}

/// The fit of two fields that nothing else claims, and how many words they share.
fn resemblance(a: &Field, b: &Field) -> Option<(Fit, usize)> {
    let shared = a
        .name
        .core
        .iter()
        .filter(|word| b.name.core.contains(word))
        .count();
    if (shared > 0 || a.name.word_count == 1) && a.name.is_typo_of(&b.name) {
        return Some((Fit::Typo, shared));
    }
    if shared == 0 || a.is_blank() || b.is_blank() {
        return None;
    }
    // A renamed flag may well be its opposite.
    let mostly = 2 * shared > a.name.core.len().min(b.name.core.len());
    let fits = if a.is_flag() && b.is_flag() {
        mostly
    } else {
        a.survives_in(b) || a.is_scaled_in(b)
    };
    fits.then_some((Fit::Guess, shared))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnosis::fields::flatten::Flattener;
    use crate::wire::value::fingerprint;

    /// The pointer of each attribute's counterpart, or `-`.
    fn counterparts(attributes: Value, body: Value) -> Vec<String> {
        let (left, right) = (
            Flattener::fields_of(&attributes),
            Flattener::fields_of(&body),
        );
        let pairs = pair(
            &left.iter().collect::<Vec<_>>(),
            &right,
            &[fingerprint("queue")],
        );
        let pointer =
            |pair: Option<Pair>| pair.map_or("-".into(), |p| p.field.leaves[0].pointer.to_string());
        pairs.into_iter().map(pointer).collect()
    }

    #[test]
    fn names_match_across_style_nesting_and_the_resource_type() {
        let attributes = json!({"name": "a", "auth_mode": "b", "versioning": [{"enabled": true}]});
        let body = json!({"spec": {"QueueName": "a", "auth": {"mode": "b"}, "versioning": true}});
        let expected = ["/spec/QueueName", "/spec/auth/mode", "/spec/versioning"];
        assert_eq!(counterparts(attributes, body), expected);
    }

    #[test]
    fn a_field_goes_to_the_attribute_that_fits_it_best() {
        let attributes = json!({"cache": [{"enabled": false}], "log": [{"enabled": false}]});
        assert_eq!(
            counterparts(attributes, json!({"log": {"enabled": false}})),
            ["-", "/log/enabled"]
        );
    }

    #[test]
    fn a_common_word_in_another_object_is_no_counterpart() {
        assert_eq!(
            counterparts(json!({"name": "a"}), json!({"owner": {"name": "b"}})),
            ["-"]
        );
    }

    #[test]
    fn a_distinctive_value_outweighs_the_name() {
        let body = json!({"name": "things/1", "title": "Orders"});
        assert_eq!(counterparts(json!({"name": "Orders"}), body), ["/title"]);
    }
}
