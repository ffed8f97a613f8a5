//! Which resource each exchange was made for. Unassigned is better than wrong.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::fact::Fact;
use super::profile::Profile;
use super::{Token, token};
use crate::operation::Effect;
use crate::resource::{Action, Mode, Phase, ResourceChange};

/// A value that more resources share than this singles none of them out.
const CROWD: usize = 12;
/// The least evidence that ties an exchange to a resource when no provider call vouches for it.
const THRESHOLD: i32 = 7;
/// The weight of being asked for by name, and of a URL that the resource has written to.
const NAMED: i32 = 6;
/// Providers that call no API, though their values turn up in other providers' calls.
const OFFLINE: &[&str] = &[
    "random",
    "null",
    "local",
    "time",
    "tls",
    "terraform",
    "archive",
    "cloudinit",
];

pub struct Ownership {
    /// For each fact, the index of its change.
    pub owners: Vec<Option<usize>>,
    /// For each change, whether a request was made while its provider call lasted.
    pub overlapped: Vec<bool>,
}

/// `profiles` are those of `changes`, and `facts` are in order of arrival.
pub fn assign(facts: &[Fact], changes: &[&ResourceChange], profiles: &[&Profile]) -> Ownership {
    let mut owners = vec![None; facts.len()];
    let mut overlapped = vec![false; changes.len()];
    if changes.is_empty() {
        return Ownership { owners, overlapped };
    }
    let mut search = Search::new(changes, profiles);
    let in_flight = calls_in_flight(facts, changes);
    in_flight
        .iter()
        .flatten()
        .flatten()
        .for_each(|&change| overlapped[change] = true);
    // The second round places the reads that came before the write that gives their URL away.
    for _ in 0..2 {
        for (index, fact) in facts.iter().enumerate() {
            if owners[index].is_none() {
                owners[index] = search.owner(index, fact, in_flight[index].as_deref());
                owners[index]
                    .into_iter()
                    .for_each(|owner| search.learn(index, fact, owner));
            }
        }
    }
    Ownership { owners, overlapped }
}

/// For each request of a tapped provider, the calls to that provider that were under way.
fn calls_in_flight(facts: &[Fact], changes: &[&ResourceChange]) -> Vec<Option<Vec<usize>>> {
    let mut requests = HashMap::<_, Vec<_>>::default();
    let mut in_flight = vec![None; facts.len()];
    for (index, fact) in facts.iter().enumerate() {
        if let Some(instance) = fact.clues.as_ref().and_then(|clues| clues.instance) {
            requests
                .entry(instance)
                .or_default()
                .push((fact.started, index));
            in_flight[index] = Some(Vec::new());
        }
    }
    requests
        .values_mut()
        .for_each(|requests| requests.sort_unstable());
    for (change, call) in changes
        .iter()
        .enumerate()
        .filter_map(|(i, c)| Some((i, c.call.as_ref()?)))
    {
        let requests = requests
            .get(&token(&call.instance))
            .map_or(&[][..], Vec::as_slice);
        let first = requests.partition_point(|(time, _)| *time < call.started);
        for (_, index) in requests[first..]
            .iter()
            .take_while(|(time, _)| *time <= call.ended)
        {
            in_flight[*index].get_or_insert_default().push(change);
        }
    }
    in_flight
}

struct Search<'a> {
    changes: &'a [&'a ResourceChange],
    profiles: &'a [&'a Profile],
    by_key: HashMap<Token, Vec<usize>>,
    by_value: HashMap<Token, Vec<usize>>,
    /// Ids that the API gave out and URLs that were written to; `None` once two resources share one.
    learnt: HashMap<Token, Option<usize>>,
    /// The index of each resource's first write.
    begun: Vec<Option<usize>>,
    /// The index of the first write by a resource that depends on it.
    finished: Vec<Option<usize>>,
}

impl<'a> Search<'a> {
    fn new(changes: &'a [&'a ResourceChange], profiles: &'a [&'a Profile]) -> Self {
        let (mut by_key, mut by_value) = (
            HashMap::<_, Vec<_>>::default(),
            HashMap::<_, Vec<_>>::default(),
        );
        for (index, profile) in profiles
            .iter()
            .enumerate()
            .filter(|(index, _)| is_planned(changes[*index]))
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
            by_key,
            by_value,
            learnt: HashMap::default(),
            begun: never.clone(),
            finished: never,
        }
    }

    fn owner(&self, index: usize, fact: &Fact, in_flight: Option<&[usize]>) -> Option<usize> {
        let candidates = match in_flight {
            Some([only]) => return Some(*only),
            Some(calls) if !calls.is_empty() => calls.to_vec(),
            _ => self.candidates(fact),
        };
        let tapped = in_flight.is_some_and(|calls| !calls.is_empty());
        let able = candidates
            .into_iter()
            .filter(|&change| can_make(self.changes[change], fact));
        let mut scores: Vec<_> = able
            .filter_map(|change| Some((self.score(index, fact, change, tapped)?, change)))
            .collect();
        scores.sort_unstable_by_key(|&(score, _)| Reverse(score));
        let (threshold, margin) = if tapped { (3, 2) } else { (THRESHOLD, 1) };
        let &(best, change) = scores.first()?;
        let clear = scores
            .get(1)
            .is_none_or(|(second, _)| best >= second + margin);
        (best >= threshold && clear).then_some(change)
    }

    fn candidates(&self, fact: &Fact) -> Vec<usize> {
        if self.changes.len() <= CROWD {
            return (0..self.changes.len())
                .filter(|&change| is_planned(self.changes[change]))
                .collect();
        }
        let values = fact.clues.iter().flat_map(|clues| &clues.values);
        let tokens = || {
            values
                .clone()
                .chain(&fact.asked)
                .chain(&fact.given)
                .chain(&fact.place)
        };
        let holders = tokens()
            .flat_map(|token| [self.by_key.get(token), self.by_value.get(token)])
            .flatten();
        let mut candidates: Vec<_> = holders
            .filter(|holders| holders.len() <= CROWD)
            .flatten()
            .copied()
            .collect();
        candidates.extend(tokens().filter_map(|token| *self.learnt.get(token)?));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// `None` if nothing but a likeness speaks for the resource where more is needed.
    fn score(&self, index: usize, fact: &Fact, change: usize, tapped: bool) -> Option<i32> {
        let (profile, clues) = (self.profiles[change], fact.clues.as_ref()?);
        let learnt = |token: &Token| self.learnt.get(token) == Some(&Some(change));
        let is_key = |token: &Token| profile.keys.contains(token);
        let creates = matches!(
            self.changes[change].action,
            Action::Create | Action::Replace
        );
        let before = |mark: Option<usize>| mark.is_some_and(|mark| mark < index);
        let begun = before(self.begun[change]);

        let named = fact
            .asked
            .iter()
            .any(|token| is_key(token) || learnt(token));
        let minted = !fact.is_read() && creates && !begun && fact.given.iter().any(is_key);
        let at_home =
            fact.place.iter().any(learnt) && (fact.is_read() || fact.effect != Effect::Create);
        let values: i32 = clues
            .values
            .iter()
            .filter_map(|value| profile.values.get(value))
            .sum();
        let identified = named || at_home || clues.values.iter().any(is_key);
        let refers = begun
            && fact
                .asked
                .iter()
                .any(|token| profile.values.get(token) > Some(&2));
        if fact.is_read() && !tapped && !identified && !refers {
            return None;
        }
        // A request that refers to a thing names it as surely as that thing's own requests do.
        let naming = if named && fact.effect == Effect::Create && begun {
            2
        } else {
            NAMED * i32::from(named)
        };
        // An id that only this resource was given, such as its job's, outweighs a URL that is unlike its type.
        let follows_up = fact.asked.first().is_some_and(learnt) && fact.effect != Effect::Create;
        let evidence = values
            + 3 * i32::from(follows_up)
            + naming
            + NAMED * (i32::from(minted) + i32::from(at_home));
        let too_early = creates && !begun && fact.is_read();
        let too_late = before(self.finished[change]) && !at_home;
        let untimely = if tapped {
            0
        } else {
            4 * i32::from(too_early) + NAMED * i32::from(too_late)
        };
        let kinship = profile.kinship(fact);
        let alone = self.changes.len() == 1 && !fact.is_read() && values > 0;
        Some(evidence + kinship - untimely + if alone { 4 } else { 0 })
    }

    fn learn(&mut self, index: usize, fact: &Fact, owner: usize) {
        let polls = fact
            .asked
            .first()
            .is_some_and(|id| self.learnt.contains_key(id));
        let ids = fact
            .given
            .iter()
            .filter(|_| fact.answered && (!fact.is_read() || polls));
        let unclaimed = ids.filter(|id| !self.by_key.contains_key(id));
        let place = fact.place.iter().filter(|_| !fact.is_read());
        for token in unclaimed.chain(place) {
            let known = self.learnt.entry(*token).or_insert(Some(owner));
            *known = known.filter(|known| *known == owner);
        }
        if fact.is_read() || self.begun[owner].is_some() {
            return;
        }
        self.begun[owner] = Some(index);
        // Terraform starts on a resource only when those that it refers to are done.
        let references = fact.clues.iter().flat_map(|clues| &clues.values);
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

/// Whether it comes from a plan or a state, and can have made requests.
fn is_planned(change: &ResourceChange) -> bool {
    change.call.is_none() && !is_offline(change)
}

pub fn is_offline(change: &ResourceChange) -> bool {
    OFFLINE.contains(&change.type_name.split('_').next().unwrap_or_default())
}

fn can_make(change: &ResourceChange, fact: &Fact) -> bool {
    let only_state =
        change.call.is_none() && change.planned.is_absent() && change.prior.is_absent();
    let applies =
        change.phase == Phase::Apply && !matches!(change.action, Action::NoOp | Action::Read);
    let undoes =
        change.action == Action::Delete && fact.effect == Effect::Create && fact.noun.is_some();
    fact.is_read() || only_state || change.mode == Mode::Provider || (applies && !undoes)
}
