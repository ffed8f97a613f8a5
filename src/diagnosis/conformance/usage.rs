//! How much of a description some traffic uses: its operations, and the fields of their requests.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::without_indexes;
use crate::diagnosis::rules::breach::Breach;
use crate::spec::api::Contract;
use crate::spec::schema::{NodeId, Schemas};
use crate::wire::body::outline;
use crate::wire::value::{Fingerprint, fingerprint};
use foldhash::HashMap;

/// Descriptions refer to themselves, and fields below this say little of what a suite covers.
const DEPTH: usize = 4;
/// Of a list in a request.
const SAMPLED_ITEMS: usize = 20;
/// The keys of a map may differ in every test.
const COUNTED_FIELDS: usize = 2000;

/// By the operation's name. It has those that were called, and the others on their paths.
#[derive(Clone, Debug, Default)]
pub struct Usage(BTreeMap<String, OperationUsage>);

#[derive(Clone, Debug, Default)]
struct OperationUsage {
    /// How many files call it.
    callers: usize,
    /// By dotted path, whether it was sent. A field's own fields count once it has been sent.
    fields: BTreeMap<String, bool>,
    /// How many files send each field, whether the description lists it or not.
    senders: HashMap<Fingerprint, usize>,
}

/// The serialised fields are a contract with scripts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct UsageReport {
    pub called: usize,
    pub uncalled: Vec<String>,
    pub sent: usize,
    pub unsent: BTreeMap<String, BTreeSet<String>>,
}

impl Usage {
    pub fn add(&mut self, contract: &Contract, body: Option<&Value>) {
        if self
            .0
            .get(&contract.name)
            .is_none_or(|own| own.callers == 0)
        {
            for neighbour in &contract.neighbours {
                self.0.entry(neighbour.clone()).or_default();
            }
        }
        let own = self.0.entry(contract.name.clone()).or_default();
        own.callers = 1;
        let lines = body.map(outline::lines).unwrap_or_default();
        own.senders
            .extend(lines.iter().take(COUNTED_FIELDS).map(|line| {
                (
                    fingerprint(without_indexes(&Breach::dotted(&line.pointer))),
                    1,
                )
            }));
        if let Some((content, body)) = contract.request.first().zip(body) {
            own.add_fields(&contract.schemas, content.schema, body, "", 0);
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (name, usage) in other.0 {
            let own = self.0.entry(name).or_default();
            own.callers += usage.callers;
            for (field, count) in usage.senders {
                if own.senders.len() < COUNTED_FIELDS || own.senders.contains_key(&field) {
                    *own.senders.entry(field).or_default() += count;
                }
            }
            for (field, was_sent) in usage.fields {
                *own.fields.entry(field).or_default() |= was_sent;
            }
        }
    }

    /// How many files send the field, by its dotted path, to the operation.
    pub fn senders(&self, operation: &str, field: &str) -> usize {
        self.0
            .get(operation)
            .and_then(|own| own.senders.get(&fingerprint(field)))
            .copied()
            .unwrap_or(0)
    }

    pub fn report(&self) -> UsageReport {
        let mut report = UsageReport::default();
        for (name, usage) in &self.0 {
            match usage.callers {
                0 => report.uncalled.push(name.clone()),
                _ => report.called += 1,
            }
            for (field, was_sent) in &usage.fields {
                match was_sent {
                    true => report.sent += 1,
                    false => report
                        .unsent
                        .entry(name.clone())
                        .or_default()
                        .extend([field.clone()]),
                }
            }
        }
        report
    }
}

impl OperationUsage {
    fn add_fields(
        &mut self,
        schemas: &Schemas,
        node: NodeId,
        value: &Value,
        prefix: &str,
        depth: usize,
    ) {
        match value {
            _ if depth > DEPTH => {}
            Value::Array(items) => {
                for (item, node) in items
                    .iter()
                    .take(SAMPLED_ITEMS)
                    .zip(schemas.items(node).iter().cycle())
                {
                    self.add_fields(schemas, *node, item, prefix, depth + 1);
                }
            }
            Value::Object(fields) => {
                for (name, node) in schemas.writable_fields(node) {
                    let (path, sent) = (
                        format!("{prefix}{name}"),
                        fields.get(name).filter(|own| !own.is_null()),
                    );
                    if let Some(sent) = sent.filter(|own| own.is_object() || own.is_array()) {
                        self.add_fields(schemas, node, sent, &format!("{path}."), depth + 1);
                    }
                    *self.fields.entry(path).or_default() |= sent.is_some();
                }
            }
            _ => {}
        }
    }
}
