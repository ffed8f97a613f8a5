//! Groups the exchanges that belong to no known resource by the object that they are about.

use foldhash::HashMap;

use super::fact::Fact;
use super::{Token, token};
use crate::operation::Effect;

/// A group for each fact: its owner, or else a thread, numbered from `first_thread`.
pub fn group(facts: &[Fact], owners: &[Option<usize>], first_thread: usize) -> Vec<usize> {
    let mut threads = Threads::default();
    let numbered = facts.iter().zip(owners).zip(first_thread..);
    numbered
        .map(|((fact, owner), fresh)| owner.unwrap_or_else(|| threads.place(fact, fresh)))
        .collect()
}

#[derive(Default)]
struct Threads {
    /// By URL, and whether that URL is an object rather than a collection.
    places: HashMap<Token, (usize, bool)>,
    /// By host and id.
    keys: HashMap<Token, usize>,
}

impl Threads {
    fn place(&mut self, fact: &Fact, fresh: usize) -> usize {
        let creates = fact.effect == Effect::Create;
        let thread = if creates { None } else { self.known(fact) }.unwrap_or(fresh);
        if let Some(place) = fact.place {
            self.places.insert(place, (thread, !creates));
        }
        let on_host = |id: &Token| token((fact.host, id));
        // The first two of a URL's keys are its own segments.
        let in_body = fact
            .asked
            .iter()
            .skip(if fact.place.is_some() { 2 } else { 0 });
        if creates || (fact.place.is_none() && thread == fresh) {
            for id in in_body.take(3) {
                let known = self.keys.entry(on_host(id)).or_insert(thread);
                if creates && fact.place.is_some() {
                    *known = thread;
                }
            }
        }
        if fact.answered && !fact.is_read() {
            self.keys
                .extend(fact.given.iter().take(4).map(|id| (on_host(id), thread)));
        }
        thread
    }

    fn known(&self, fact: &Fact) -> Option<usize> {
        let at = |place: Option<Token>| self.places.get(&place?);
        let by_key = || {
            let ids = fact
                .asked
                .iter()
                .take(if fact.place.is_some() { 1 } else { usize::MAX });
            ids.filter_map(|id| self.keys.get(&token((fact.host, id))))
                .max()
        };
        let part_of = || {
            at(fact.above).filter(|(_, is_object)| {
                *is_object && !fact.is_read() && fact.effect != Effect::Delete
            })
        };
        let below_key = || self.keys.get(&token((fact.host, fact.asked.get(1)?)));
        let thread = at(fact.place).map(|(thread, _)| thread).or_else(by_key);
        thread
            .or_else(|| part_of().map(|(thread, _)| thread))
            .or_else(below_key)
            .copied()
    }
}
