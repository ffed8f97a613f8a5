//! Whose turn it is among the answers to equal requests.
//!
//! Parallel resources interleave differently in each run, so the recorded order binds a read only
//! to the writes about the same *subject*. Those writes cut its answers into stretches, and it is
//! answered from the stretch after the latest of them that has come.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use serde_json::Value;

use super::call::{Call, squeezed};
use crate::model::exchange::{Exchange, ExchangeId, Timestamp};
use crate::wire::body;
use crate::wire::hash::hash;
use crate::wire::walk;

/// When a client has only repeated held-back reads this often and for this long, it is polling,
/// and the write that holds them back belongs to a resource that waits for the poll to end.
const STALL: (u32, Duration) = (4, Duration::from_secs(10));

/// One exchange's place in the recording.
#[derive(Clone, Copy)]
pub struct Turn {
    pub id: ExchangeId,
    position: usize,
    started: Timestamp,
}

/// Paths are hashes of the host and the segments so far.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    /// Anything at or below a path.
    Within(u64),
    /// What a path names.
    Object(u64),
    /// Something with a name or id, in the collection at a path or in an RPC service.
    Named(u64, u64),
    /// Any `Queue` of a service, for `ListQueues`.
    Kind(u64),
}

/// The subjects that a read may be about.
pub struct Interest {
    /// For each value that it filters by. The one that the fewest writes share names its object.
    filters: Vec<[Subject; 2]>,
    /// If no write shares any of those.
    unfiltered: Option<Subject>,
    always: Vec<Subject>,
}

#[derive(Default)]
pub struct Order {
    /// The positions of the writes about each subject.
    recorded: HashMap<Subject, Vec<usize>>,
    played: HashMap<Subject, BTreeSet<usize>>,
    /// The subjects of the write at each position, and when it ended.
    writes: HashMap<usize, (HashSet<Subject>, Timestamp)>,
    /// Since when, and how often, nothing but held-back reads were asked.
    stalled: Option<(Timestamp, u32)>,
    /// The names in each POST and its answer, with the path that it went to.
    posted: HashSet<(u64, u64)>,
    /// The paths at which a POST adds a member.
    collections: HashSet<u64>,
}

impl Order {
    pub fn record(&mut self, position: usize, call: &Call, exchange: &Exchange) -> Turn {
        let place = Place::new(call);
        let of_members = place.steps.iter().filter(|step| self.posted.contains(step));
        self.collections.extend(of_members.map(|step| step.0));
        let accepted = exchange.response.as_ref().filter(|r| r.status < 400);
        if let Some(response) = accepted.filter(|_| !call.is_read()) {
            let returned = body::decode(&response.headers, &response.body)
                .value
                .unwrap_or_default();
            let location = response.headers.get("location").into();
            let names = names(&[
                &call.parts["query"],
                &call.parts["body"],
                &returned,
                &location,
            ])
            .concat();
            if call.part("method") == "POST" {
                self.posted
                    .extend(names.iter().map(|&name| (place.whole, name)));
                self.collections
                    .extend((response.status == 201).then_some(place.whole));
            }
            let subjects = written(call, &place, &names);
            for subject in &subjects {
                self.recorded.entry(*subject).or_default().push(position);
            }
            self.writes.insert(position, (subjects, response.time));
        }
        Turn {
            id: exchange.id(),
            position,
            started: call.time,
        }
    }

    /// Which of `turns` answers a write.
    pub fn write(&mut self, turns: &[Turn], served: Option<usize>) -> usize {
        let next = served.map_or(0, |served| served + 1);
        let Some(&Turn { position, .. }) = turns.get(next) else {
            return turns.len().saturating_sub(1);
        };
        for subject in self.writes.get(&position).iter().flat_map(|write| &write.0) {
            self.played.entry(*subject).or_default().insert(position);
        }
        self.stalled = None;
        next
    }

    /// Which of `turns` answers a read.
    pub fn read(
        &mut self,
        interest: &Interest,
        turns: &[Turn],
        served: Option<usize>,
        now: Timestamp,
        skip_polls: bool,
    ) -> usize {
        let subjects = &self.subjects(interest);
        let caught_up = self.after_played_write(subjects, turns);
        let next = match served {
            None => caught_up,
            Some(served) if caught_up > served => caught_up,
            Some(served) if served + 1 == turns.len() => return served,
            Some(served) if served < self.stretch_end(subjects, turns, served) => served + 1,
            Some(served) if self.is_stalled(now) => served + 1,
            Some(served) => return served,
        };
        self.stalled = None;
        if skip_polls {
            self.stretch_end(subjects, turns, next)
        } else {
            next
        }
    }

    fn is_stalled(&mut self, now: Timestamp) -> bool {
        let (since, count) = self.stalled.get_or_insert((now, 0));
        *count = count.saturating_add(1);
        *count >= STALL.0 && now.since(*since) >= STALL.1
    }

    fn subjects(&self, interest: &Interest) -> Vec<Subject> {
        let writes = |subjects: &[Subject; 2]| -> usize {
            let lists = subjects.iter().filter_map(|s| self.recorded.get(s));
            lists.map(Vec::len).sum()
        };
        let known = interest.filters.iter().filter(|filter| writes(filter) > 0);
        let rarest = known.min_by_key(|filter| writes(filter));
        let chosen = rarest.map_or(interest.unfiltered.as_slice(), |filter| filter);
        // Otherwise each new member would hold back the polls of all the others.
        let is_collection = |subject: &Subject| matches!(*subject, Subject::Named(path, name) if self.collections.contains(&hash((path, name))));
        let above = interest.always.iter().filter(|own| !is_collection(own));
        chosen.iter().chain(above).copied().collect()
    }

    /// The first turn that shows the latest played write.
    fn after_played_write(&self, subjects: &[Subject], turns: &[Turn]) -> usize {
        let last = turns.last().map_or(0, |turn| turn.position);
        let played = subjects.iter().filter_map(|s| self.played.get(s));
        let Some(write) = played.filter_map(|p| p.range(..last).next_back()).max() else {
            return 0;
        };
        let first = turns.partition_point(|turn| turn.position < *write);
        // A read that began while the write was in flight may not have seen it.
        let ended = self.writes.get(write).map(|write| write.1);
        let settled = turns.partition_point(|turn| Some(turn.started) < ended);
        if (first..=self.stretch_end(subjects, turns, first)).contains(&settled) {
            settled
        } else {
            first
        }
    }

    /// The last turn that no write separates from the one at `index`.
    fn stretch_end(&self, subjects: &[Subject], turns: &[Turn], index: usize) -> usize {
        let from = turns.get(index).map_or(0, |turn| turn.position);
        let lists = subjects.iter().filter_map(|s| self.recorded.get(s));
        let next = lists.filter_map(|list| list.get(list.partition_point(|&p| p < from)));
        let write = next.min().copied().unwrap_or(usize::MAX);
        let before = turns.partition_point(|turn| turn.position < write);
        before.saturating_sub(1)
    }
}

impl Interest {
    pub fn new(call: &Call) -> Self {
        let place = Place::new(call);
        let named = |name| Subject::Named(place.whole, name);
        let filters = names(&[&call.parts["query"], &call.parts["body"]]);
        let last = place.steps.last().map_or(0, |step| step.1);
        let above = place.steps.iter().flat_map(|&(path, next)| {
            let member = |name| Subject::Named(path, name);
            [Subject::Object(path), member(next), member(last)]
        });
        Self {
            always: above.chain([Subject::Object(place.whole)]).collect(),
            filters: filters.iter().map(|f| f.map(named)).collect(),
            unfiltered: match place.kind {
                Some(kind) => filters.is_empty().then_some(Subject::Kind(kind)),
                None => Some(Subject::Within(place.whole)),
            },
        }
    }
}

fn written(call: &Call, place: &Place, names: &[u64]) -> HashSet<Subject> {
    let mut subjects =
        HashSet::from_iter(names.iter().map(|&name| Subject::Named(place.whole, name)));
    match place.kind {
        Some(kind) => subjects.extend([Subject::Kind(kind)]),
        None => {
            let paths = place.steps.iter().map(|step| step.0).chain([place.whole]);
            subjects.extend(paths.map(Subject::Within));
            let last = place.steps.last();
            subjects.extend(last.map(|&(parent, name)| Subject::Named(parent, name)));
            // A POST to a collection leaves its other members alone.
            if call.part("method") != "POST" {
                subjects.insert(Subject::Object(place.whole));
            }
        }
    }
    subjects
}

/// Where a call is aimed.
struct Place {
    /// Each path above the whole one, with the segment that follows it.
    steps: Vec<(u64, u64)>,
    /// The path, or for an RPC the service.
    whole: u64,
    /// What an RPC's name says after its verb.
    kind: Option<u64>,
}

impl Place {
    fn new(call: &Call) -> Self {
        let mut place = Self {
            steps: Vec::new(),
            whole: hash(call.part("host")),
            kind: None,
        };
        let (operation, query) = (call.part("operation"), call.parts["query"].as_object());
        // S3 names some operations, yet has its objects in the path.
        if !operation.is_empty() && call.parts["query"].get("x-id").is_none() {
            let noun = operation.trim_start_matches(char::is_uppercase);
            let noun = noun.trim_start_matches(char::is_lowercase);
            place.kind = Some(hash((place.whole, noun.trim_end_matches('s'))));
            return place;
        }
        // A parameter without a value, as in `?versioning`, names a part of the object.
        let flags = query
            .into_iter()
            .flatten()
            .filter(|(_, value)| *value == "");
        let segments = call
            .part("path")
            .split(['/', ':'])
            .filter(|s| !s.is_empty());
        for segment in segments.chain(flags.map(|(name, _)| &**name)).map(hash) {
            place.steps.push((place.whole, segment));
            place.whole = hash((place.whole, segment));
        }
        place
    }
}

/// The values that may name an object, each whole and as the end of an ARN or URL.
fn names(values: &[&Value]) -> Vec<[u64; 2]> {
    const DESCRIBING: [&str; 6] = [
        "action",
        "alt",
        "attribute",
        "attributenames",
        "type",
        "version",
    ];
    let mut names = Vec::new();
    for value in values {
        walk::each_leaf(value, &mut |field, leaf| {
            let field = squeezed(field);
            let text = match leaf {
                Value::String(text) => text.clone(),
                Value::Number(number) if field.ends_with("id") => number.to_string(),
                _ => return,
            };
            let describes = DESCRIBING.iter().any(|end| field.ends_with(end));
            if !describes && !["", "true", "false"].contains(&&*text) {
                let end = text.rsplit(['/', ':']).next().unwrap_or_default();
                names.push([hash(&*text), hash(end)]);
            }
        });
    }
    names
}
