//! Finds each column's partner among the columns of another tree. Only this search is lenient.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use crate::diagnosis::fields::{Field, Origin};
use crate::wire::value::name::Name;
use crate::wire::value::{self, Fingerprint, fingerprint, quantity};

/// So many columns are tried for each, which keeps the search linear in a map of thousands of keys.
const MOST_TRIED: usize = 64;

/// Why two columns are taken for one, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Resemblance,
    Namesake,
    Value,
    NearName,
    Words,
    Name,
    /// The two were seen to be one in another resource of the type.
    Peer,
}

impl Basis {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Resemblance => "the names share a word, and the values fit",
            Self::Namesake => "the same name in another place",
            Self::Value => "the same value under another name",
            Self::NearName => "nearly the same name",
            Self::Words => "the same words in the same place",
            Self::Name => "the same name in the same place",
            Self::Peer => "its value went there in another resource of the type",
        }
    }
}

/// The index of a column on the right.
pub type Pair = (usize, Basis);

/// What is known beyond the two trees.
#[derive(Default)]
pub struct Hints<'a> {
    /// Words that the right side may add, as `QueueName` does to `name`.
    pub kind: &'a [Fingerprint],
    /// For a column on the left, the one on the right that its value went to in another resource.
    pub seen: Option<&'a HashMap<Fingerprint, Fingerprint>>,
}

/// The partner of each of `left`. Each field stands for a whole column.
pub fn pair(left: &[&Field], right: &[&Field], hints: &Hints) -> Vec<Option<Pair>> {
    let mut pairing = Pairing {
        left,
        right,
        pairs: vec![None; left.len()],
        is_taken: vec![false; right.len()],
    };
    let (in_place, namesakes) = by_place(pairing.candidates(hints.kind), left, right);
    for candidate in in_place {
        pairing.join_if_free(candidate.left, candidate.right, candidate.basis);
    }
    pairing.by_peers(hints);
    for candidate in namesakes.iter().filter(|own| own.may_agree) {
        pairing.join_if_free(candidate.left, candidate.right, Basis::Namesake);
    }
    pairing.by_value();
    pairing.by_resemblance();
    pairing.pairs
}

struct Pairing<'p> {
    left: &'p [&'p Field],
    right: &'p [&'p Field],
    pairs: Vec<Option<Pair>>,
    is_taken: Vec<bool>,
}

/// Two columns whose names fit.
struct Candidate {
    left: usize,
    right: usize,
    basis: Basis,
    may_agree: bool,
    /// Stands for the parents on the right that the left's names say nothing of.
    envelope: Fingerprint,
    /// One of those is a list, so the field is a part of something else.
    is_in_other_list: bool,
    /// The left is at the top, or the right has a word of its nearest parent.
    has_parent: bool,
    rank: Rank,
}

/// Compared field by field. For `logging.enabled`, `/logging/enabled` comes before `/enabled`, and
/// that before `/cache/enabled`, whatever their values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    shared_parents: usize,
    other_parents: Reverse<usize>,
    basis: Basis,
    /// `policy` is a partner for `policies` only if nothing is called `policies`.
    is_same_number: bool,
    may_agree: bool,
}

impl Candidate {
    fn new((left, a): (usize, &Field), (right, b): (usize, &Field), basis: Basis) -> Self {
        let is_in = |name: &Name, field: &Field| {
            let mut names = field.path.ancestry().map(|path| &path.name);
            names.any(|own| own.key() == name.key() || shared_words(own, name) > 0)
        };
        let strangers =
            Vec::from_iter(b.path.ancestry().skip(1).filter(|own| !is_in(&own.name, a)));
        let shared_parents = a.parents().filter(|parent| is_in(parent, b)).count();
        let may_agree = a.may_survive_in(b);
        let is_plural = |field: &Field| field.name().text.ends_with(['s', 'S']);
        Self {
            left,
            right,
            basis,
            may_agree,
            envelope: fingerprint(Vec::from_iter(strangers.iter().map(|own| own.name.key()))),
            is_in_other_list: b
                .rows()
                .any(|row| strangers.iter().any(|own| own.id == row.list_id())),
            has_parent: a.parents().next().is_none_or(|parent| is_in(parent, b)),
            rank: Rank {
                shared_parents,
                other_parents: Reverse(strangers.len() + a.parents().count() - shared_parents),
                basis,
                is_same_number: is_plural(a) == is_plural(b),
                may_agree: may_agree && !a.is_blank(),
            },
        }
    }
}

/// Sorts the candidates, the best first, into those in the same place and the mere namesakes.
///
/// The object is where the fields that agree are: under `data`, say, and not in `owner` or in an
/// item of `schedules`, which may have a `name` too.
fn by_place(
    mut candidates: Vec<Candidate>,
    left: &[&Field],
    right: &[&Field],
) -> (Vec<Candidate>, Vec<Candidate>) {
    candidates.sort_by_key(|candidate| Reverse(candidate.rank));
    let homes = |own: &Candidate| (left[own.left].home(), right[own.right].home());
    let (mut envelopes, mut shared_homes) = (HashMap::<_, usize>::default(), HashSet::default());
    let mut has_voted = vec![false; left.len()];
    for candidate in &candidates {
        if !std::mem::replace(&mut has_voted[candidate.left], true) && candidate.rank.may_agree {
            *envelopes.entry(candidate.envelope).or_default() += 1;
            shared_homes.insert(homes(candidate));
        }
    }
    let bare = fingerprint(Vec::<Fingerprint>::new());
    let commonest = envelopes
        .iter()
        .max_by_key(|(own, count)| (**count, **own == bare, **own));
    let envelope = commonest.map_or(bare, |(envelope, _)| *envelope);
    let (mut in_place, namesakes): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|own| {
        let (a, b) = (left[own.left], right[own.right]);
        let is_in_object = own.envelope == envelope;
        // Many things have a `name` or a `status`, and few a `backup_window`.
        let is_rare =
            own.basis == Basis::Name && a.name().word_count > 1 && b.origin == Origin::Tree;
        let has_company = shared_homes.contains(&homes(own)) || is_rare;
        (is_in_object && own.has_parent) || (has_company && (is_in_object || !own.is_in_other_list))
    });
    in_place.sort_by_key(|own| Reverse((own.rank.shared_parents, own.envelope == envelope)));
    (in_place, namesakes)
}

impl Pairing<'_> {
    fn candidates(&self, kind: &[Fingerprint]) -> Vec<Candidate> {
        let mut index = HashMap::<_, Vec<usize>>::default();
        for (right, b) in self.right.iter().enumerate() {
            if b.origin != Origin::Nameless {
                for key in search_keys(b) {
                    index.entry(key).or_default().push(right);
                }
            }
        }
        let mut candidates = Vec::new();
        for (left, a) in self.left.iter().enumerate() {
            let listed = search_keys(a).filter_map(|key| index.get(&key));
            let mut tried = Vec::from_iter(listed.flat_map(|all| all.iter().take(MOST_TRIED)));
            tried.sort_unstable();
            tried.dedup();
            for &right in tried {
                let b = self.right[right];
                let basis = name_fit(a, b, kind);
                candidates.extend(basis.map(|basis| Candidate::new((left, a), (right, b), basis)));
            }
        }
        candidates
    }

    fn by_peers(&mut self, hints: &Hints) {
        let Some(seen) = hints.seen else { return };
        let by_id = HashMap::from_iter(self.right.iter().map(|b| b.column()).zip(0..));
        for (left, a) in self.left.iter().enumerate() {
            if let Some(&right) = seen.get(&a.column()).and_then(|id| by_id.get(id)) {
                self.join_if_free(left, right, Basis::Peer);
            }
        }
    }

    /// A distinctive text under another name also outweighs the same name with another value.
    fn by_value(&mut self) {
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (right, b) in self.right.iter().enumerate() {
            for held in b.items().iter().filter(|held| value::is_distinctive(held)) {
                holders.entry(value::text(held)).or_default().push(right);
            }
        }
        for (left, a) in self.left.iter().enumerate() {
            let named = self.pairs[left].map(|(right, _)| self.right[right]);
            if named.is_some_and(|b| a.number().is_some() || a.may_survive_in(b)) {
                continue;
            }
            let first = a.items().iter().find(|item| value::is_distinctive(item));
            let holders = first.and_then(|first| holders.get(&*value::text(first)));
            let found = holders
                .into_iter()
                .flatten()
                .take(MOST_TRIED)
                .find(|&&right| {
                    let b = self.right[right];
                    !self.is_taken[right]
                        && (named.is_none() || b.origin == Origin::Tree)
                        && a.may_survive_in(b)
                });
            if let Some(&right) = found {
                let is_typo = a.name().is_typo_of(self.right[right].name());
                self.join(
                    left,
                    right,
                    if is_typo {
                        Basis::NearName
                    } else {
                        Basis::Value
                    },
                );
            }
        }
    }

    fn by_resemblance(&mut self) {
        let is_free =
            |&right: &usize| !self.is_taken[right] && self.right[right].origin == Origin::Tree;
        let free = Vec::from_iter((0..self.right.len()).filter(is_free).take(4 * MOST_TRIED));
        for (left, a) in self.left.iter().enumerate() {
            if self.pairs[left].is_some() || a.is_blank() {
                continue;
            }
            let free = free.iter().filter(|&&right| !self.is_taken[right]);
            let fits = free.filter_map(|&right| Some((resemblance(a, self.right[right])?, right)));
            if let Some(((basis, _), right)) = fits.max() {
                self.join(left, right, basis);
            }
        }
    }

    fn join_if_free(&mut self, left: usize, right: usize, basis: Basis) {
        if self.pairs[left].is_none() && !self.is_taken[right] {
            self.join(left, right, basis);
        }
    }

    fn join(&mut self, left: usize, right: usize, basis: Basis) {
        self.pairs[left] = Some((right, basis));
        self.is_taken[right] = self.right[right].origin != Origin::Nameless;
    }
}

/// Two fields whose names fit have one of these in common.
fn search_keys(field: &Field) -> impl Iterator<Item = Fingerprint> {
    let name = field.name();
    // `versioning.enabled` has no word of its own.
    let telling = field
        .parents()
        .next()
        .filter(|_| name.core.is_empty())
        .unwrap_or(name);
    let bare_switch = name.core.is_empty().then(Fingerprint::default);
    [fingerprint((name.key(), field.parent_key())), name.key()]
        .into_iter()
        .chain(telling.core.iter().copied())
        .chain(bare_switch)
}

fn shared_words(a: &Name, b: &Name) -> usize {
    a.core.iter().filter(|word| b.core.contains(word)).count()
}

/// In the field's own name, or in that of its parent or grandparent.
fn has_word(field: &Field, word: &Fingerprint) -> bool {
    field
        .path
        .ancestry()
        .take(3)
        .any(|path| path.name.core.contains(word))
}

fn name_fit(a: &Field, b: &Field, kind: &[Fingerprint]) -> Option<Basis> {
    if a.name().key() == b.name().key() {
        return Some(Basis::Name);
    }
    let (of_a, of_b) = (&a.name().core, &b.name().core);
    // `backups.enabled` may come back as `BackupStatus`.
    let is_status = |word: &Fingerprint| a.is_flag() && *word == fingerprint("status");
    let is_covered = of_a.iter().all(|word| has_word(b, word))
        && of_b.iter().all(|word| {
            has_word(a, word) || kind.contains(word) || (of_b.len() > 1 && is_status(word))
        });
    // `backup_enabled` is not `backup`, unless that is a switch too.
    let is_switch = |field: &Field| {
        field.is_blank() || field.items().iter().all(|own| value::truth(own).is_some())
    };
    let needs_switches = of_a.is_empty()
        || of_b.is_empty()
        || a.name().negated != b.name().negated
        || a.is_flag()
        || b.is_flag();
    (is_covered && (!needs_switches || (is_switch(a) && is_switch(b)))).then_some(Basis::Words)
}

/// How two fields fit that nothing else claims, and how many words they share.
fn resemblance(a: &Field, b: &Field) -> Option<(Basis, usize)> {
    let shared = shared_words(a.name(), b.name());
    if a.name().is_typo_of(b.name()) {
        return Some((Basis::NearName, shared));
    }
    // A renamed flag may well be its opposite.
    let fits = || match a.is_flag() && b.is_flag() {
        true => 2 * shared > a.name().core.len().min(b.name().core.len()),
        false => {
            a.may_survive_in(b)
                || a.number()
                    .zip(b.number())
                    .is_some_and(|(a, b)| quantity::are_scaled(a, b))
        }
    };
    (shared > 0 && !b.is_blank() && fits()).then_some((Basis::Resemblance, shared))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnosis::fields::Fields;

    /// The pointer of each attribute's partner, or `-`.
    fn partners(attributes: Value, body: Value) -> Vec<String> {
        let trees = [&attributes, &body].map(Fields::of);
        let [left, right] = trees.each_ref().map(|tree| Vec::from_iter(tree.iter()));
        let hints = Hints {
            kind: &[fingerprint("queue")],
            seen: None,
        };
        let pointer =
            |pair: Option<Pair>| pair.map_or("-".into(), |(at, _)| right[at].pointer.to_string());
        pair(&left, &right, &hints)
            .into_iter()
            .map(pointer)
            .collect()
    }

    #[test]
    fn names_match_across_style_nesting_and_the_resource_type() {
        let attributes = json!({"name": "a", "auth_mode": "b", "versioning": [{"enabled": true}]});
        let body = json!({"spec": {"QueueName": "a", "auth": {"mode": "b"}, "versioning": true}});
        let expected = ["/spec/QueueName", "/spec/auth/mode", "/spec/versioning"];
        assert_eq!(partners(attributes, body), expected);
    }

    #[test]
    fn a_field_goes_to_the_attribute_that_fits_it_best() {
        let attributes = json!({"cache": [{"enabled": false}], "log": [{"enabled": false}]});
        assert_eq!(
            partners(attributes, json!({"log": {"enabled": false}})),
            ["-", "/log/enabled"]
        );
        let attributes = json!({"policies": ["base"], "policy": "base"});
        assert_eq!(
            partners(attributes, json!({"policy": "base"})),
            ["-", "/policy"]
        );
    }

    #[test]
    fn a_namesake_in_another_object_is_no_partner() {
        assert_eq!(
            partners(json!({"name": "a"}), json!({"owner": {"name": "b"}})),
            ["-"]
        );
        let attributes = json!({"name": "web", "paused": true, "job_limit": 5});
        let body = json!({"name": "web", "schedules": [{"paused": true, "job_limit": 1}]});
        assert_eq!(partners(attributes, body)[2], "-");
    }

    #[test]
    fn a_distinctive_value_outweighs_the_name() {
        let body = json!({"name": "things/1", "title": "Orders"});
        assert_eq!(partners(json!({"name": "Orders"}), body), ["/title"]);
    }
}
