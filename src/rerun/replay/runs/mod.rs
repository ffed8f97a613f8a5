//! What changed on the wire between two runs.
//!
//! The new run is followed from its start. Each pair of exchanges shows which of its ids are
//! which in the old run, and that decides the later pairs.

mod ids;
mod noise;
mod run;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::call::Call;
use crate::model::exchange::{ExchangeId, Side};
use crate::model::traffic::Traffic;
use crate::wire::hash::hash;
use crate::wire::tree_diff::{self, TreeChange};
use ids::{Ids, WordSplitter};
use noise::{Sifted, Translation};
use run::{ComparedRun, RequestGroup, ResourceHash};

/// How many unpaired requests are compared in search of a partner, the earliest first.
const WINDOW: usize = 64;

/// An operation that only one run has, or the fields that differ in a pair of exchanges.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub old: Option<ExchangeId>,
    pub new: Option<ExchangeId>,
    pub fields: Vec<(Side, TreeChange)>,
}

/// The resource that an exchange belongs to, if that is known.
pub type Owners<'a> = &'a dyn Fn(ExchangeId) -> Option<&'a str>;

/// `comparable_secrets` says that equal placeholders in the two runs are equal secrets.
pub fn compare(
    old: &impl Traffic,
    new: &impl Traffic,
    [old_owners, new_owners]: [Owners; 2],
    generated: &[Regex],
    comparable_secrets: bool,
) -> Result<Vec<Difference>, regex::Error> {
    let words = WordSplitter::new(generated)?;
    // A resource that was renamed is paired by its requests alone.
    let in_old: HashSet<_> = old
        .summaries()
        .iter()
        .filter_map(|s| old_owners(s.id))
        .collect();
    let in_new = new.summaries().iter().filter_map(|s| new_owners(s.id));
    let in_both: HashSet<_> = in_new.filter(|label| in_old.contains(label)).collect();
    let shared = |label: Option<&str>| label.filter(|own| in_both.contains(own)).map(hash);
    let mut old = ComparedRun::new(old, Ids::new(words.clone(), comparable_secrets), |id| {
        shared(old_owners(id))
    });
    let mut new = ComparedRun::new(new, Ids::new(words, comparable_secrets), |id| {
        shared(new_owners(id))
    });
    Ids::settle(&mut old.ids, &mut new.ids);
    Ok(Pairing::new(&old, &new).finish())
}

struct Pairing<'a> {
    old: &'a ComparedRun<'a>,
    new: &'a ComparedRun<'a>,
    translation: Translation<'a>,
    /// The unpaired groups of the old run, under each of their keys: with their resource, and with none.
    waiting: HashMap<(ResourceHash, Key), BTreeSet<usize>>,
    keys: Vec<Vec<(ResourceHash, Key)>>,
    differences: Vec<Difference>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Exact(u64),
    /// Equal but for ids.
    Shape(u64),
    /// By route, if the new run has nothing of its shape.
    Altered(u64),
    Route(u64),
    Any,
}

impl<'a> Pairing<'a> {
    fn new(old: &'a ComparedRun, new: &'a ComparedRun) -> Self {
        let shapes = new.groups.iter().flat_map(|group| {
            let shape = new.shape(&group.call).0;
            group.scopes().map(move |scope| (scope, shape))
        });
        let shapes: HashSet<_> = shapes.collect();
        let mut waiting: HashMap<_, BTreeSet<_>> = HashMap::default();
        let mut all_keys = Vec::new();
        for (index, group) in old.groups.iter().enumerate() {
            let (shape, route) = old.shape(&group.call);
            let exact = Key::Exact(group.call.fingerprint());
            let mut keys = vec![(None, Key::Any)];
            for scope in group.scopes() {
                keys.extend([exact, Key::Shape(shape), Key::Route(route)].map(|key| (scope, key)));
                keys.extend(
                    (!shapes.contains(&(scope, shape))).then_some((scope, Key::Altered(route))),
                );
            }
            for key in &keys {
                waiting.entry(*key).or_default().insert(index);
            }
            all_keys.push(keys);
        }
        Self {
            old,
            new,
            translation: Translation::new(&old.ids, &new.ids),
            waiting,
            keys: all_keys,
            differences: Vec::new(),
        }
    }

    fn finish(mut self) -> Vec<Difference> {
        let (old, new) = (self.old, self.new);
        let mut unpaired = Vec::new();
        for group in &new.groups {
            match group.scopes().find_map(|scope| self.partner(scope, group)) {
                Some(partner) => self.pair(partner, group),
                None => unpaired.push(group),
            }
        }
        for group in unpaired {
            let route = Key::Route(new.shape(&group.call).1);
            match group
                .scopes()
                .find_map(|scope| self.closest((scope, route), group))
            {
                Some(partner) => self.pair(partner, group),
                None => self.list_unpaired(&[], distinct(group)),
            }
        }
        for index in self.waiting.remove(&(None, Key::Any)).unwrap_or_default() {
            self.list_unpaired(distinct(&old.groups[index]), &[]);
        }
        self.differences.sort_by_key(|d| (d.new.or(d.old), d.old));
        self.differences
    }

    fn partner(&self, scope: ResourceHash, group: &RequestGroup) -> Option<(usize, Sifted)> {
        let call = &group.call;
        let translated = Call {
            parts: self.translation.translate(call.parts.clone()),
            ..call.clone()
        };
        let (shape, route) = self.new.shape(call);
        let keys = [Key::Exact(translated.fingerprint()), Key::Shape(shape)];
        let mut alike = keys
            .into_iter()
            .flat_map(|key| self.candidates((scope, key), group));
        let equal = alike.find(|(_, sifted)| sifted.changes.is_empty());
        let is_altered = !self.waiting.contains_key(&(scope, Key::Shape(shape)));
        equal.or_else(|| is_altered.then(|| self.closest((scope, Key::Altered(route)), group))?)
    }

    fn closest(&self, key: (ResourceHash, Key), group: &RequestGroup) -> Option<(usize, Sifted)> {
        let candidates = self.candidates(key, group);
        candidates.min_by_key(|(_, sifted)| sifted.changes.len())
    }

    /// A write never pairs with that of another resource. A read may, since resources share look-ups.
    fn candidates(
        &self,
        key: (ResourceHash, Key),
        new: &RequestGroup,
    ) -> impl Iterator<Item = (usize, Sifted)> {
        let waiting = self.waiting.get(&key).into_iter().flatten().take(WINDOW);
        waiting.filter_map(|&at| {
            let old = &self.old.groups[at];
            let is_foreign = old.owner.zip(new.owner).is_some_and(|(a, b)| a != b);
            (!is_foreign || new.call.is_read())
                .then(|| (at, self.translation.requests(&old.call, &new.call)))
        })
    }

    fn pair(&mut self, (index, request): (usize, Sifted), new: &RequestGroup) {
        for key in &self.keys[index] {
            self.waiting.entry(*key).or_default().remove(&index);
        }
        let old = &self.old.groups[index];
        let sent = self.translation.learn(request).into_iter();
        let mut fields: Vec<_> = sent.map(|change| (Side::Request, change)).collect();
        let mut told = HashSet::default();
        for (was, is) in self.answers_to_compare(old, new) {
            let sifted = match self.is_same_answer(was, is) {
                true => Sifted::default(),
                false => (self.translation).answers(&self.old.answer(was), &self.new.answer(is)),
            };
            let returned = self.translation.learn(sifted).into_iter();
            let untold = returned.filter(|change| told.insert(change.pointer.clone()));
            fields.extend(untold.map(|change| (Side::Response, change)));
            if !fields.is_empty() {
                self.differences.push(Difference {
                    old: Some(was),
                    new: Some(is),
                    fields: std::mem::take(&mut fields),
                });
            }
        }
        let [old, new] = [old, new].map(distinct);
        let both = old.len().min(new.len());
        self.list_unpaired(&old[both..], &new[both..]);
    }

    fn is_same_answer(&self, was: ExchangeId, is: ExchangeId) -> bool {
        self.old.contents.get(&was) == self.new.contents.get(&is)
    }

    /// How often a client polls, and what it sees on the way, depends on timing. So of reads, the
    /// last answers are compared, and earlier ones if they are as many and one is without a like.
    fn answers_to_compare(
        &self,
        old: &RequestGroup,
        new: &RequestGroup,
    ) -> Vec<(ExchangeId, ExchangeId)> {
        let (was, is) = (&old.members, &new.members);
        let mut pairs: Vec<_> = was.iter().copied().zip(is.iter().copied()).collect();
        if new.call.is_read() {
            if was.len() != is.len() {
                pairs.clear();
            } else if pairs.pop().is_some()
                && pairs
                    .iter()
                    .any(|(was, is)| !self.is_same_answer(*was, *is))
            {
                let (before, after) = (states(self.old, was), states(self.new, is));
                let [seen_before, seen_after] = [&before, &after].map(HashSet::<_>::from_iter);
                let mut states = before.iter().zip(&after);
                let known = |(was, is)| seen_after.contains(was) && seen_before.contains(is);
                pairs.retain(|_| !states.next().is_some_and(known));
            }
            pairs.extend(was.last().copied().zip(is.last().copied()));
        }
        pairs
    }

    fn list_unpaired(&mut self, gone: &[ExchangeId], added: &[ExchangeId]) {
        let gone = gone.iter().map(|id| (Some(*id), None));
        let sides = gone.chain(added.iter().map(|id| (None, Some(*id))));
        self.differences.extend(sides.map(|(old, new)| Difference {
            old,
            new,
            fields: Vec::new(),
        }));
    }
}

/// Each write counts; a read counts once.
fn distinct(group: &RequestGroup) -> &[ExchangeId] {
    let count = if group.call.is_read() { 1 } else { usize::MAX };
    &group.members[..count.min(group.members.len())]
}

/// A hash of each answer, without its ids and times.
fn states(run: &ComparedRun, members: &[ExchangeId]) -> Vec<u64> {
    let mut known = HashMap::default();
    let state = |id: &ExchangeId| {
        *known.entry(run.contents.get(id)).or_insert_with(|| {
            let mut answer = run.answer(*id);
            noise::blank(&mut answer, &run.ids);
            tree_diff::fingerprint(&answer.parts)
        })
    };
    members.iter().map(state).collect()
}
