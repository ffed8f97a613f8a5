//! The earlier exchanges that described the things which a refused request refers to.

use foldhash::HashMap;

use super::call::Call;
use super::fact::{self, Fact, text_token};
use super::field::Field;
use super::flatten::Flattener;
use super::message::{self, Message};
use super::problem::Problem;
use super::{Token, case, name, token, value};
use crate::exchange::ExchangeId;
use crate::traffic::Traffic;

const MAX_REFERENCES: usize = 4;
const MAX_FIELDS: usize = 3;

pub struct Reference {
    /// The field of the refused request that holds the id.
    pub name: String,
    pub exchange: ExchangeId,
    pub label: String,
    /// The fields there that the error's message speaks of: pointer, name and value.
    pub fields: Vec<(String, String, String)>,
}

/// The exchanges that asked for or were given each id, in order.
pub struct Directory(HashMap<Token, Vec<ExchangeId>>);

impl Directory {
    pub fn new(facts: &[Fact]) -> Self {
        let mut exchanges = HashMap::<_, Vec<_>>::default();
        for fact in facts.iter().filter(|fact| fact.succeeded()) {
            let own = fact.asked.iter().take(usize::from(fact.is_read()));
            own.chain(fact.given.iter().take(4))
                .for_each(|id| exchanges.entry(*id).or_default().push(fact.id));
        }
        Self(exchanges)
    }

    /// Those that the message speaks of come first.
    pub fn references(
        &self,
        refused: &Message,
        problem: &Problem,
        traffic: &dyn Traffic,
    ) -> Vec<Reference> {
        let mut references: Vec<Reference> = Vec::new();
        let ids = refused.fields.iter().filter(|field| {
            fact::is_id(&field.name.text) || field.values().any(|v| value::text(v).len() >= 16)
        });
        for field in ids
            .filter(|field| field.origin == super::field::Origin::Tree && field.is_distinctive())
            .take(32)
        {
            let known = field
                .values()
                .take(4)
                .find_map(|id| self.0.get(&text_token(fact::tail(&value::text(id)))));
            let earlier =
                known.and_then(|all| all[..all.partition_point(|id| *id < refused.fact.id)].last());
            let Some(exchange) = earlier
                .filter(|id| references.iter().all(|r| r.exchange != **id))
                .and_then(|id| traffic.exchange(*id))
            else {
                continue;
            };
            let call = Call::new(exchange);
            let described = call
                .returned()
                .and_then(|body| body.value.as_ref())
                .map(Flattener::fields_of)
                .unwrap_or_default();
            let fields = spoken_of(&described, problem)
                .into_iter()
                .filter_map(|field| {
                    Some((
                        field.leaves.first()?.pointer.clone(),
                        field.name.text.clone(),
                        case::show(field, false),
                    ))
                });
            let path: Vec<_> = field
                .parents
                .last()
                .into_iter()
                .chain([&field.name])
                .map(|name| &*name.text)
                .collect();
            references.push(Reference {
                name: path.join("."),
                exchange: call.exchange.id(),
                label: message::label(&call.exchange),
                fields: fields.collect(),
            });
        }
        references.sort_by_key(|reference| reference.fields.is_empty());
        references.truncate(MAX_REFERENCES);
        references
    }
}

/// The fields whose every word is in the message, those with the most words first.
pub fn spoken_of<'f>(fields: &'f [Field], problem: &Problem) -> Vec<&'f Field> {
    let said: Vec<_> = name::words(&problem.message)
        .iter()
        .map(|word| token(word.as_str()))
        .collect();
    let is_named = |field: &&Field| {
        let words = &field.name.core;
        field.origin != super::field::Origin::Nameless
            && !words.is_empty()
            && words.iter().all(|word| said.contains(word))
    };
    let mut named: Vec<_> = fields.iter().filter(is_named).collect();
    named.sort_by_key(|field| std::cmp::Reverse(field.name.core.len()));
    named.truncate(MAX_FIELDS);
    named
}
