//! Weighs the resources that an exchange may have been made for.

use foldhash::{HashMap, HashSet};

use super::profile::{Profile, TELLING_VALUE};
use super::{Owner, Reason, is_offline};
use crate::diagnosis::calls::digest::Digest;
use crate::model::resource::{Action, Mode, Phase, ResourceChange};
use crate::wire::operation::Effect;
use crate::wire::value::Fingerprint;

/// A value that more resources share than this singles none of them out.
const CROWD: usize = 12;
/// The least score, and the least lead over the next, among the calls that were in flight.
const AMONG_CALLS: (i32, i32) = (3, 2);
/// The same among all resources, where no provider call vouches for any.
const AMONG_ALL: (i32, i32) = (7, 1);

pub struct OwnerSearch<'a> {
    changes: &'a [ResourceChange],
    profiles: &'a [Profile],
    /// Which changes a request can go to when no provider call was in flight for it.
    is_candidate: Vec<bool>,
    by_key: HashMap<Fingerprint, Vec<usize>>,
    by_value: HashMap<Fingerprint, Vec<usize>>,
    /// Ids that the API gave out and URLs that were written to; `None` once two resources share one.
    learnt: HashMap<Fingerprint, Option<usize>>,
    /// The index of each resource's first write.
    begun: Vec<Option<usize>>,
    /// The index of the first write by a resource that depends on it.
    finished: Vec<Option<usize>>,
}

impl<'a> OwnerSearch<'a> {
    pub fn new(changes: &'a [ResourceChange], profiles: &'a [Profile]) -> Self {
        let is_candidate = candidates_from_files(changes);
        let (mut by_key, mut by_value) = (
            HashMap::<_, Vec<_>>::default(),
            HashMap::<_, Vec<_>>::default(),
        );
        for (index, profile) in profiles
            .iter()
            .enumerate()
            .filter(|(index, _)| is_candidate[*index])
        {
            profile
                .keys
                .iter()
                .for_each(|key| by_key.entry(*key).or_default().push(index));
            profile
                .values
                .keys()
                .for_each(|value| by_value.entry(*value).or_default().push(index));
        }
        let never = vec![None; changes.len()];
        Self {
            changes,
            profiles,
            is_candidate,
            by_key,
            by_value,
            learnt: HashMap::default(),
            begun: never.clone(),
            finished: never,
        }
    }

    /// The calls that the exchange fits well enough, and about equally well. It has an owner if that is one.
    pub fn likeliest(
        &self,
        index: usize,
        digest: &Digest,
        in_flight: Option<&[usize]>,
    ) -> Vec<Owner> {
        let (candidates, is_tapped) = match in_flight {
            Some(&[call]) => {
                return vec![Owner {
                    call,
                    reasons: Box::new([Reason::OnlyCall]),
                }];
            }
            Some(calls) if !calls.is_empty() => (calls.to_vec(), true),
            _ => (self.candidates(digest), false),
        };
        let is_url_shared = is_tapped && self.is_first_write_of_another(digest, &candidates);
        let able = candidates
            .into_iter()
            .filter(|&call| can_make(&self.changes[call], digest));
        let mut owners = Vec::from_iter(able.filter_map(|call| {
            let reasons = self
                .reasons(index, digest, call, is_tapped, is_url_shared)?
                .into();
            Some(Owner { call, reasons })
        }));
        let score = |owner: &Owner| {
            owner
                .reasons
                .iter()
                .map(|reason| reason.weight())
                .sum::<i32>()
        };
        let (threshold, margin) = if is_tapped { AMONG_CALLS } else { AMONG_ALL };
        let best = owners.iter().map(score).max().unwrap_or(0);
        owners.retain(|owner| best >= threshold && score(owner) + margin > best);
        owners
    }

    /// Several resources may write to one URL. This write has a value of one that has not written yet, and not of the first.
    fn is_first_write_of_another(&self, digest: &Digest, in_flight: &[usize]) -> bool {
        let first = digest.place.and_then(|place| *self.learnt.get(&place)?);
        let Some((first, clues)) = first
            .zip(digest.clues.as_ref())
            .filter(|_| !digest.is_read())
        else {
            return false;
        };
        let values = clues
            .values
            .iter()
            .filter(|own| !self.profiles[first].values.contains_key(own));
        let mut waiting = in_flight.iter().filter(|&&call| self.begun[call].is_none());
        waiting.any(|&call| {
            values
                .clone()
                .any(|own| self.profiles[call].values.get(own) >= Some(&TELLING_VALUE))
        })
    }

    fn candidates(&self, digest: &Digest) -> Vec<usize> {
        if self.changes.len() <= CROWD {
            return (0..self.changes.len())
                .filter(|&change| self.is_candidate[change])
                .collect();
        }
        let values = digest.clues.iter().flat_map(|clues| &clues.values);
        let ids = || {
            values
                .clone()
                .chain(&digest.asked)
                .chain(&digest.given)
                .chain(&digest.place)
        };
        let holders = ids()
            .flat_map(|id| [self.by_key.get(id), self.by_value.get(id)])
            .flatten();
        let mut candidates: Vec<_> = holders
            .filter(|holders| holders.len() <= CROWD)
            .flatten()
            .copied()
            .collect();
        candidates.extend(ids().filter_map(|id| *self.learnt.get(id)?));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// What speaks for and against the resource. `None` for a read that does not ask for it by
    /// any id or URL: without the tap, common values are too little to go by.
    ///
    /// Take `GET /zones/z-1/records/r-7`, after a create of `acme_record.www` was answered with
    /// `r-7`. For the record it is `Named` (6), `FollowsUp` (3) and a `TypeFit` of 4, which makes
    /// 13. For `acme_zone.main`, whose id is `z-1`, it is `Named`, `Values` of 3 and the same
    /// `TypeFit`, but `TooLate` (-6) because the record had been started on: 7. The record wins.
    fn reasons(
        &self,
        index: usize,
        digest: &Digest,
        call: usize,
        tapped: bool,
        is_url_shared: bool,
    ) -> Option<Vec<Reason>> {
        let (change, profile, clues) = (
            &self.changes[call],
            &self.profiles[call],
            digest.clues.as_ref()?,
        );
        let learnt = |id: &Fingerprint| self.learnt.get(id) == Some(&Some(call));
        let is_key = |id: &Fingerprint| profile.keys.contains(id);
        let creates = matches!(change.action, Action::Create | Action::Replace);
        let is_create = digest.effect == Effect::Create;
        let before = |mark: Option<usize>| mark.is_some_and(|mark| mark < index);
        let begun = before(self.begun[call]);

        let named = digest.asked.iter().any(|id| is_key(id) || learnt(id));
        let at_home = digest.place.iter().any(learnt) && !is_create && !is_url_shared;
        let values: i32 = clues
            .values
            .iter()
            .filter_map(|value| profile.values.get(value))
            .sum();
        let refers = begun
            && digest
                .asked
                .iter()
                .any(|id| profile.values.get(id) >= Some(&TELLING_VALUE));
        let identified = named || at_home || refers || clues.values.iter().any(is_key);
        if digest.is_read() && !tapped && !identified {
            return None;
        }
        let type_fit = profile.type_fit(digest);
        let is_new = creates && !begun;
        let is_write = !digest.is_read();
        #[rustfmt::skip]
        let all = [
            (Reason::Values(values),    values > 0),
            (Reason::Named,             named && !(is_create && begun)),
            (Reason::Mentioned,         named && is_create && begun),
            (Reason::GivenItsId,        is_write && is_new && digest.given.iter().any(is_key)),
            (Reason::SameUrl,           at_home),
            (Reason::FollowsUp,         digest.asked.first().is_some_and(learnt) && !is_create),
            (Reason::TypeFit(type_fit), type_fit != 0),
            (Reason::ErrorQuotesIt,     is_quoted_by(change, digest)),
            (Reason::OnlyResource,      self.changes.len() == 1 && is_write && values > 0),
            (Reason::TooEarly,          !tapped && is_new && !is_write),
            (Reason::TooLate,           !tapped && before(self.finished[call]) && !at_home),
        ];
        let holding = all.into_iter().filter(|(_, holds)| *holds);
        Some(holding.map(|(reason, _)| reason).collect())
    }

    pub fn learn(&mut self, index: usize, digest: &Digest, owner: usize) {
        let polls = digest
            .asked
            .first()
            .is_some_and(|id| self.learnt.contains_key(id));
        let ids = digest
            .given
            .iter()
            .filter(|_| digest.answered && (!digest.is_read() || polls));
        let unclaimed = ids.filter(|id| !self.by_key.contains_key(id));
        let place = digest.place.iter().filter(|_| !digest.is_read());
        for id in unclaimed.chain(place) {
            let known = self.learnt.entry(*id).or_insert(Some(owner));
            *known = known.filter(|known| *known == owner);
        }
        if digest.is_read() || self.begun[owner].is_some() {
            return;
        }
        self.begun[owner] = Some(index);
        // Terraform starts on a resource only when those that it refers to are done.
        let references = digest.clues.iter().flat_map(|clues| &clues.values);
        for reference in references.filter(|value| !self.profiles[owner].keys.contains(value)) {
            if let Some(&[other]) = self.by_key.get(reference).map(Vec::as_slice)
                && self.begun[other].is_some()
                && self.profiles[owner].values.contains_key(reference)
                && self.changes[other].action != Action::Delete
            {
                self.finished[other].get_or_insert(index);
            }
        }
    }
}

/// Those from a plan or a state that can have made requests. What a plan says of a resource's
/// refresh stands back for the resource itself, unless the refresh dropped it.
fn candidates_from_files(changes: &[ResourceChange]) -> Vec<bool> {
    let planned = changes.iter().filter(|change| change.phase == Phase::Apply);
    let planned: HashSet<_> = planned.map(|change| &change.address).collect();
    let stands_back = |change: &ResourceChange| {
        change.phase == Phase::Read && !change.new.is_absent() && planned.contains(&change.address)
    };
    let is_candidate = |change: &ResourceChange| {
        !change.source.is_tap() && !is_offline(change) && !stands_back(change)
    };
    changes.iter().map(is_candidate).collect()
}

fn is_quoted_by(change: &ResourceChange, digest: &Digest) -> bool {
    let mut errors = change.diagnostics.iter().filter(|own| own.error);
    let problem = digest.problem.as_ref();
    problem.is_some_and(|problem| errors.any(|error| problem.is_quoted_in(&error.on_one_line())))
}

fn can_make(change: &ResourceChange, digest: &Digest) -> bool {
    let only_state =
        !change.source.is_tap() && change.planned.is_absent() && change.prior.is_absent();
    let applies =
        change.phase == Phase::Apply && !matches!(change.action, Action::NoOp | Action::Read);
    let undoes =
        change.action == Action::Delete && digest.effect == Effect::Create && digest.noun.is_some();
    digest.is_read()
        || only_state
        || matches!(change.mode, Mode::Provider | Mode::Other)
        || (applies && !undoes)
}
