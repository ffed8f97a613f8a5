//! Each resource with its exchanges, and its attributes across the four steps.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::correlate::Fit;
use crate::correlate::case::{attribute_name, show};
use crate::correlate::fact::Fact;
use crate::correlate::journey::{Journey, Sighting};
use crate::exchange::ExchangeId;
use crate::finding::{Finding, Rule, Severity, Step};
use crate::resource::{Action, Mode, Phase, ResourceChange};

#[derive(Clone, Debug, Default)]
pub struct ResourceReport {
    /// As in a finding's `resource`.
    pub label: String,
    pub action: Action,
    pub exchanges: Vec<ExchangeId>,
    pub attributes: Vec<AttributeRow>,
}

#[derive(Clone, Debug, Default)]
pub struct AttributeRow {
    /// A dotted Terraform path.
    pub attribute: String,
    /// The value at each of `Step::ALL` as one line of text, with secrets masked.
    pub values: [Option<String>; 4],
    pub broken: Option<Step>,
}

/// A label for each change. One without an address takes that of the only resource with its id.
pub fn labels(changes: &[ResourceChange]) -> Vec<String> {
    let mut addresses = HashMap::default();
    for change in changes {
        if let Some((address, id)) = change.address.as_ref().zip(change.id()) {
            let known = addresses
                .entry((&change.type_name, change.mode, id))
                .or_insert(Some(address));
            *known = known.filter(|known| *known == address);
        }
    }
    let by_id = |change: &ResourceChange| {
        (*addresses.get(&(&change.type_name, change.mode, change.id()?))?).cloned()
    };
    changes
        .iter()
        .map(|change| {
            change
                .address
                .clone()
                .or_else(|| by_id(change))
                .unwrap_or_else(|| change.label())
        })
        .collect()
}

pub struct Table<'a> {
    changes: &'a [ResourceChange],
    labels: &'a [String],
    reports: IndexMap<&'a str, ResourceReport>,
}

impl<'a> Table<'a> {
    pub fn new(changes: &'a [ResourceChange], labels: &'a [String]) -> Self {
        let mut table = Self {
            changes,
            labels,
            reports: IndexMap::new(),
        };
        for (index, change) in changes.iter().enumerate() {
            let is_applied = change.phase == Phase::Apply && change.action != Action::NoOp;
            if is_applied || change.diagnostics.iter().any(|diagnostic| diagnostic.error) {
                table.report(index).action = change.action;
            }
        }
        table
    }

    fn report(&mut self, index: usize) -> &mut ResourceReport {
        let label = &self.labels[index];
        self.reports.entry(label).or_insert_with(|| ResourceReport {
            label: label.clone(),
            ..ResourceReport::default()
        })
    }

    /// Does nothing unless `index` is that of a change.
    pub fn fill(
        &mut self,
        index: usize,
        facts: &[&Fact],
        journeys: &[Journey],
        found: &[(usize, Finding)],
    ) {
        let Some(change) = self.changes.get(index) else {
            return;
        };
        let report = self.report(index);
        report.exchanges.extend(facts.iter().map(|fact| fact.id));
        if change.mode != Mode::Provider
            && (change.phase == Phase::Apply || report.attributes.is_empty())
        {
            let loud = found
                .iter()
                .filter(|(_, finding)| finding.severity > Severity::Note);
            let broken: HashMap<_, _> = loud
                .map(|(at, finding)| (*at, broken_step(finding.rule)))
                .collect();
            report.attributes = journeys
                .iter()
                .enumerate()
                .filter_map(|(at, journey)| row(journey, broken.get(&at).copied()))
                .collect();
        }
    }

    /// The reports, and for each exchange the index of its own.
    pub fn finish(self) -> (Vec<ResourceReport>, BTreeMap<ExchangeId, usize>) {
        let mut reports: Vec<_> = self.reports.into_values().collect();
        reports
            .iter_mut()
            .for_each(|report| report.exchanges.sort_unstable());
        let owned = reports
            .iter()
            .enumerate()
            .flat_map(|(index, report)| report.exchanges.iter().map(move |id| (*id, index)));
        let owners = owned.collect();
        (reports, owners)
    }
}

fn row(journey: &Journey, broken: Option<Step>) -> Option<AttributeRow> {
    let attribute = journey.attribute?;
    // Any two zeros look alike.
    let is_credible = |seen: &Sighting| seen.fit > Fit::Guess || !seen.field.is_zero();
    let [sent, returned] =
        [journey.sent, journey.returned].map(|seen| Some(seen.filter(is_credible)?.field));
    let fields = [
        attribute.wanted.filter(|_| attribute.configured),
        sent,
        returned,
        attribute.stored,
    ];
    let has_content = fields.iter().flatten().any(|field| !field.is_blank()) || broken.is_some();
    has_content.then(|| AttributeRow {
        attribute: attribute_name(&attribute),
        values: fields.map(|field| field.map(|field| show(field, attribute.sensitive))),
        broken,
    })
}

fn broken_step(rule: Rule) -> Step {
    match rule {
        Rule::IgnoredValue | Rule::ChangedType => Step::Returned,
        Rule::MisreadValue => Step::Stored,
        _ => Step::Sent,
    }
}
