//! What changed on the wire between two runs.
//!
//! The new run is followed from its start. Each pair of exchanges shows which of its ids are
//! which in the old run, and that decides the later pairs.

mod ids;
mod noise;
mod partners;
mod run;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::bindings::Bindings;
use super::call::Call;
use super::variables::Lexicon;
use crate::model::exchange::{ExchangeId, Side};
use crate::model::traffic::Traffic;
use crate::wire::hash::hash;
use crate::wire::tree_diff::{self, TreeChange};
use ids::{Ids, WordSplitter};
use noise::{Sifted, Translation};
use partners::Partners;
use run::{ComparedRun, RequestGroup};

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
    let (words, recorded) = (WordSplitter::new(generated)?, old);
    let bindings = Bindings::new(Lexicon::new(generated, old.resources())?);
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
    let pairing = Pairing {
        old: &old,
        new: &new,
        translation: Translation::new(&old.ids, &new.ids),
        partners: Partners::new(recorded, &old, &new, bindings),
        differences: Vec::new(),
    };
    Ok(pairing.finish())
}

struct Pairing<'a, T> {
    old: &'a ComparedRun<'a>,
    new: &'a ComparedRun<'a>,
    translation: Translation<'a>,
    partners: Partners<'a, T>,
    differences: Vec<Difference>,
}

impl<T: Traffic> Pairing<'_, T> {
    fn finish(mut self) -> Vec<Difference> {
        let (old, mut unpaired) = (self.old, Vec::from_iter(&self.new.groups));
        for is_last_chance in [false, true] {
            unpaired.retain(|group| match self.partner(group, is_last_chance) {
                Some(partner) => {
                    self.pair(partner, group);
                    false
                }
                None => true,
            });
        }
        for group in unpaired {
            self.list_unpaired(&[], distinct(group));
        }
        for index in self.partners.unpaired() {
            self.list_unpaired(distinct(&old.groups[index]), &[]);
        }
        self.differences.sort_by_key(|d| (d.new.or(d.old), d.old));
        self.differences
    }

    fn partner(&self, group: &RequestGroup, is_last_chance: bool) -> Option<(usize, Sifted)> {
        let call = Call {
            parts: self.translation.translate(group.call.parts.clone()),
            ..group.call.clone()
        };
        let compared = |at: usize| {
            (
                at,
                self.translation
                    .requests(&self.old.groups[at].call, &group.call),
            )
        };
        group.scopes().find_map(|scope| {
            let equal = self.partners.equal(&call, group, scope).map(compared);
            equal
                .filter(|(_, sifted)| sifted.changes.is_empty())
                .or_else(|| {
                    let (shape, route) = self.new.shape(&group.call);
                    let (at, sifted) = compared(self.partners.nearest(
                        &call,
                        group,
                        scope,
                        (shape, route),
                        is_last_chance,
                    )?);
                    // It differs only in naming another known object, whose own request may yet come.
                    let is_about_another =
                        self.partners.has_shape(at, shape) && !sifted.changes.is_empty();
                    (is_last_chance || !is_about_another).then_some((at, sifted))
                })
        })
    }

    fn pair(&mut self, (index, request): (usize, Sifted), new: &RequestGroup) {
        self.partners.take(index);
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
