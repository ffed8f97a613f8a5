//! The recorded requests by meaning. Only hashes and ids are kept; requests are loaded on demand.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::bindings::{Bindings, Pairs};
use super::call::Call;
use super::clock;
use super::order::{Interest, Order, Turn};
use super::variables::Lexicon;
use crate::model::exchange::{Exchange, ExchangeId, Timestamp};
use crate::model::traffic::Traffic;
use crate::wire::hash::hash;
use crate::wire::tree_diff;
use crate::wire::walk;

#[derive(Default)]
pub struct RequestCatalog {
    classes: Vec<Class>,
    /// Classes by their fingerprint, as recorded and as it is once their variables are bound.
    exact: HashMap<u64, Vec<usize>>,
    /// Classes that no fingerprint can find yet, each under its rarest mark.
    open: HashMap<u64, BTreeSet<usize>>,
    /// The classes that use each variable.
    users: HashMap<String, Vec<usize>>,
    order: Order,
}

/// Recorded requests with one meaning.
pub struct Class {
    pub first: ExchangeId,
    turns: Vec<Turn>,
    /// Which of the turns was served last.
    served: Option<usize>,
    /// What it reads; `None` for a write.
    interest: Option<Interest>,
    pub marks: HashSet<u64>,
    rarest_mark: u64,
    unbound: usize,
    /// It holds a time or part of a body, so a live call that fits may have any fingerprint.
    loose: bool,
}

impl Class {
    pub fn is_used_up(&self) -> bool {
        self.unserved().is_empty()
    }

    pub fn is_read(&self) -> bool {
        self.interest.is_some()
    }

    pub fn answers(&self) -> impl Iterator<Item = ExchangeId> {
        self.turns.iter().map(|turn| turn.id)
    }

    /// The answer that was served last, or else the first.
    pub fn latest(&self) -> ExchangeId {
        self.answers()
            .nth(self.served.unwrap_or(0))
            .unwrap_or(self.first)
    }

    fn unserved(&self) -> &[Turn] {
        &self.turns[self.served.map_or(0, |served| served + 1)..]
    }
}

impl RequestCatalog {
    pub fn new(traffic: &impl Traffic, bindings: &mut Bindings) -> Self {
        let mut catalog = Self::default();
        for (position, exchange) in super::in_order(traffic).enumerate() {
            catalog.add(position, &exchange, bindings);
        }
        let mut holders: HashMap<u64, usize> = HashMap::new();
        for mark in catalog.classes.iter().flat_map(|class| &class.marks) {
            *holders.entry(*mark).or_default() += 1;
        }
        for (index, class) in catalog.classes.iter_mut().enumerate() {
            if class.unbound > 0 || class.loose {
                let marks = class.marks.iter().copied();
                let rarest = marks.min_by_key(|mark| (holders.get(mark), *mark));
                class.rarest_mark = rarest.unwrap_or_default();
                catalog
                    .open
                    .entry(class.rarest_mark)
                    .or_default()
                    .insert(index);
            }
        }
        catalog
    }

    fn add(&mut self, position: usize, exchange: &Exchange, bindings: &mut Bindings) {
        let call = Call::new(&exchange.request);
        let variables = bindings.declare(&call, exchange);
        let turn = self.order.record(position, &call, exchange);
        let equals = self.exact.entry(call.fingerprint()).or_default();
        if let Some(&index) = equals.first() {
            // A read that was still in flight when the recording ended has nothing to add.
            let ended = exchange.response.is_some() || exchange.failure.is_some();
            if ended || !call.is_read() {
                self.classes[index].turns.push(turn);
            }
            return;
        }
        let index = self.classes.len();
        equals.push(index);
        let mut loose = call.flaw.is_some();
        walk::each_leaf(&call.meaning(), &mut |_, leaf| {
            loose |= clock::parse(leaf).is_some();
        });
        self.classes.push(Class {
            first: exchange.id(),
            turns: vec![turn],
            served: None,
            interest: call.is_read().then(|| Interest::new(&call)),
            marks: marks(&call, bindings.lexicon(), &variables),
            rarest_mark: 0,
            unbound: variables.len(),
            loose,
        });
        for variable in variables {
            self.users.entry(variable).or_default().push(index);
        }
    }

    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The class of a live call, and the bindings that it takes.
    pub fn find(
        &self,
        live: &Call,
        traffic: &impl Traffic,
        bindings: &Bindings,
    ) -> Option<(usize, Pairs)> {
        let fit = |&index: &usize| {
            let recorded = load(traffic, self.classes[index].first)?;
            Some((index, bindings.fit(recorded, live).into_pairs()?))
        };
        let fresh = |index: &&usize| !self.classes[**index].is_used_up();
        let spent = |index: &&usize| !fresh(index);

        let exact = self.exact.get(&live.fingerprint());
        let exact = exact.map_or(&[][..], Vec::as_slice).iter();
        let mut exact = exact.clone().filter(fresh).chain(exact.rev().filter(spent));
        exact.find_map(fit).or_else(|| {
            let marks = marks(live, bindings.lexicon(), &HashSet::new());
            let groups: Vec<_> = marks.iter().filter_map(|m| self.open.get(m)).collect();
            let groups = groups.iter();
            let first = groups
                .clone()
                .filter_map(|g| g.iter().filter(fresh).find_map(fit));
            let last = groups.filter_map(|g| g.iter().rev().filter(spent).find_map(fit));
            // The class that takes the least on trust is the likeliest.
            let first = first.min_by_key(|(index, pairs)| (pairs.len(), *index));
            first.or_else(|| last.max_by_key(|(index, _)| *index))
        })
    }

    /// The exchange that answers the next request of a class.
    pub fn advance(
        &mut self,
        class: usize,
        now: Timestamp,
        skip_polls: bool,
    ) -> Option<ExchangeId> {
        let class = self.classes.get_mut(class)?;
        let (turns, served) = (&class.turns, class.served);
        let next = match &class.interest {
            Some(interest) => self.order.read(interest, turns, served, now, skip_polls),
            None => self.order.write(turns, served),
        };
        class.served = Some(next);
        turns.get(next).map(|turn| turn.id)
    }

    /// As if all of its answers had been served.
    pub fn use_up(&mut self, class: usize) {
        if let Some(class) = self.classes.get_mut(class) {
            class.served = class.turns.len().checked_sub(1);
        }
    }

    /// The class of a recorded call.
    pub fn class_of(&self, recorded: &Call) -> Option<usize> {
        self.exact.get(&recorded.fingerprint())?.first().copied()
    }

    /// Files the classes whose variables are now all bound under their live fingerprint.
    pub fn rekey(
        &mut self,
        changed: &[(String, bool)],
        traffic: &impl Traffic,
        bindings: &Bindings,
    ) {
        let mut touched = BTreeSet::new();
        for (variable, was_unbound) in changed {
            for &index in self.users.get(variable).into_iter().flatten() {
                let class = &mut self.classes[index];
                class.unbound = class.unbound.saturating_sub(usize::from(*was_unbound));
                touched.extend((class.unbound == 0).then_some(index));
            }
        }
        for index in touched {
            let class = &self.classes[index];
            if let Some(group) = self
                .open
                .get_mut(&class.rarest_mark)
                .filter(|_| !class.loose)
            {
                group.remove(&index);
            }
            if let Some(call) = load(traffic, class.first) {
                let fingerprint = bindings.resolve(call).fingerprint();
                let equals = self.exact.entry(fingerprint).or_default();
                if let Err(at) = equals.binary_search(&index) {
                    equals.insert(at, index);
                }
            }
        }
    }

    pub fn unplayed_writes(&self) -> Vec<ExchangeId> {
        let writes = self.classes.iter().filter(|class| class.interest.is_none());
        let mut ids: Vec<_> = writes.flat_map(Class::unserved).map(|t| t.id).collect();
        ids.sort_unstable();
        ids
    }
}

pub fn load(traffic: &impl Traffic, id: ExchangeId) -> Option<Call> {
    Some(Call::new(&traffic.exchange(id)?.request))
}

/// Hashes of the values in a call that every call that fits it has too.
pub fn marks(call: &Call, lexicon: &Lexicon, variables: &HashSet<String>) -> HashSet<u64> {
    let mut meaning = call.meaning();
    let route = (call.part("method"), call.part("operation"));
    meaning["path"] = call.part("path").split('/').collect();
    if call.flaw.is_some() {
        meaning["body"].take();
    }
    let mut marks = HashSet::new();
    walk::each_leaf(&meaning, &mut |name, leaf| {
        let text = leaf.as_str().unwrap_or_default();
        let varies = leaf.is_null()
            || clock::parse(leaf).is_some()
            || variables.contains(text)
            || lexicon.is_opaque(text)
            || lexicon.is_opaque(name);
        if !varies {
            let value = match leaf {
                Value::String(text) => hash(lexicon.blank(text)),
                _ => tree_diff::fingerprint(leaf),
            };
            marks.insert(hash((route, lexicon.blank(name), value)));
        }
    });
    marks
}
