//! Which resource each exchange was made for. Unassigned is better than wrong.

pub mod objects;
pub mod profile;
mod search;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use super::digest::Digest;
use crate::diagnosis::vocabulary::OFFLINE;
use crate::model::resource::ResourceChange;
use crate::wire::value::fingerprint;
use profile::Profile;
use search::OwnerSearch;

pub struct Ownership {
    /// One for each digest.
    pub owners: Vec<Option<Owner>>,
    /// For each change, whether any request was made while its provider call lasted.
    pub overlapped: Vec<bool>,
    /// For each change, whether a write with no owner fits it as well as it fits another.
    pub may_own_more: Vec<bool>,
}

#[derive(Clone)]
pub struct Owner {
    /// The index of the change.
    pub call: usize,
    pub reasons: Box<[Reason]>,
}

/// Something that speaks for or against an exchange being a resource's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Logged,
    OnlyCall,
    Named,
    Mentioned,
    GivenItsId,
    SameUrl,
    FollowsUp,
    ErrorQuotesIt,
    OnlyResource,
    Values(i32),
    TypeFit(i32),
    TooEarly,
    TooLate,
}

impl Reason {
    pub fn weight(self) -> i32 {
        match self {
            Self::Logged | Self::OnlyCall | Self::Named | Self::GivenItsId | Self::SameUrl => 6,
            Self::OnlyResource | Self::ErrorQuotesIt => 4,
            // Enough to outweigh a job's URL, which is unlike the resource's type.
            Self::FollowsUp => 3,
            // The create of another resource that refers to this one does the same.
            Self::Mentioned => 2,
            Self::Values(weight) | Self::TypeFit(weight) => weight,
            Self::TooEarly => -4,
            Self::TooLate => -6,
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Logged => "the log ties it to the resource's error",
            Self::OnlyCall => "the provider was working on nothing else",
            Self::Named => "it asks for the resource's id or name",
            Self::Mentioned => "it mentions the resource's id or name",
            Self::GivenItsId => "its answer has the resource's id",
            Self::SameUrl => "the resource wrote to this URL",
            Self::FollowsUp => "it asks for an id that the resource was given",
            Self::ErrorQuotesIt => "the resource's error quotes its answer",
            Self::OnlyResource => "there is no other resource",
            Self::Values(_) => "it has the resource's values",
            Self::TypeFit(1..) => "its URL has words of the resource's type",
            Self::TypeFit(_) => "its URL lacks the words of the resource's type",
            Self::TooEarly => "it came before the resource's first write",
            Self::TooLate => "it came after a dependent resource had been started on",
        }
    }
}

/// `profiles` are those of `changes`, and `digests` are in order of arrival. The changes after the
/// first so many `finished` ones are still in flight.
pub fn assign(
    digests: &[Digest],
    changes: &[ResourceChange],
    finished: usize,
    profiles: &[Profile],
) -> Ownership {
    let mut ownership = Ownership {
        owners: vec![None; digests.len()],
        overlapped: vec![false; changes.len()],
        may_own_more: vec![false; changes.len()],
    };
    if changes.is_empty() {
        return ownership;
    }
    let in_flight = calls_in_flight(digests, changes, finished);
    for &change in in_flight.iter().flatten().flatten() {
        ownership.overlapped[change] = true;
    }
    for (call, change) in changes.iter().enumerate() {
        let logged = change.source.logged_exchanges().iter();
        for index in logged.flat_map(|id| digests.binary_search_by_key(id, |digest| digest.id)) {
            ownership.owners[index] = Some(Owner {
                call,
                reasons: Box::new([Reason::Logged]),
            });
        }
    }
    let mut search = OwnerSearch::new(changes, profiles);
    // The second round places the reads that came before the write that gives their URL away.
    for is_last_round in [false, true] {
        for (index, digest) in digests.iter().enumerate() {
            if digest.is_backend || ownership.owners[index].is_some() {
                continue;
            }
            match <[Owner; 1]>::try_from(search.likeliest(
                index,
                digest,
                in_flight[index].as_deref(),
            )) {
                Ok([owner]) => {
                    search.learn(index, digest, owner.call);
                    ownership.owners[index] = Some(owner);
                }
                Err(tied) if is_last_round && !digest.is_read() => {
                    for owner in tied {
                        ownership.may_own_more[owner.call] = true;
                    }
                }
                Err(_) => {}
            }
        }
    }
    ownership
}

/// For each request of a tapped provider, the calls to that provider that were under way.
fn calls_in_flight(
    digests: &[Digest],
    changes: &[ResourceChange],
    finished: usize,
) -> Vec<Option<Vec<usize>>> {
    let mut requests = HashMap::<_, Vec<_>>::default();
    let mut in_flight = vec![None; digests.len()];
    for (index, digest) in digests.iter().enumerate() {
        if let Some(instance) = digest.instance() {
            requests
                .entry(instance)
                .or_default()
                .push((digest.started, index));
            in_flight[index] = Some(Vec::new());
        }
    }
    requests
        .values_mut()
        .for_each(|requests| requests.sort_unstable());
    for (change, call) in changes
        .iter()
        .enumerate()
        .filter_map(|(i, c)| Some((i, c.call()?)))
    {
        let requests = requests
            .get(&fingerprint(&call.instance))
            .map_or(&[][..], Vec::as_slice);
        let first = requests.partition_point(|(time, _)| *time < call.started);
        for (_, index) in requests[first..]
            .iter()
            .take_while(|(time, _)| change >= finished || *time <= call.ended)
        {
            in_flight[*index].get_or_insert_default().push(change);
        }
    }
    in_flight
}

pub fn is_offline(change: &ResourceChange) -> bool {
    OFFLINE.has(change.type_name.split('_').next().unwrap_or_default())
}
