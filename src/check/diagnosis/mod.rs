//! Checks that read exchanges together, and beside what Terraform configured and stored.

mod breaches;
mod incidents;
mod provider_calls;
mod table;
mod values;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

pub use table::{AttributeRow, ResourceReport};

use super::rules::{api_error, read_after_write};
use crate::correlate::fact::Fact;
use crate::correlate::listings::Listings;
use crate::correlate::profile::Profile;
use crate::correlate::references::Directory;
use crate::correlate::story::Story;
use crate::correlate::triage::Hindsight;
use crate::correlate::{journey, owners, threads};
use crate::exchange::ExchangeId;
use crate::finding::{Blame, Finding, Rule, Severity};
use crate::resource::ResourceChange;
use crate::traffic::Traffic;
use incidents::Incidents;
use table::Table;

#[derive(Default)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    pub resources: Vec<ResourceReport>,
    pub owners: BTreeMap<ExchangeId, usize>,
    pub remarks: Vec<String>,
}

/// `facts` are sorted by id, and `breaches` are what schemas say of single exchanges.
pub fn run(
    facts: &[Fact],
    changes: &[ResourceChange],
    mut breaches: Vec<Finding>,
    traffic: &dyn Traffic,
) -> Diagnosis {
    let profiles: Vec<_> = changes.iter().map(Profile::new).collect();
    let ownership = owners::assign(facts, &Vec::from_iter(changes), &Vec::from_iter(&profiles));
    let labels = table::labels(changes);
    let mut order: Vec<_> = threads::group(facts, &ownership.owners, changes.len())
        .into_iter()
        .zip(facts)
        .collect();
    order.sort_by_key(|(group, _)| *group);
    // A refused request is read beside those of its kind that went through.
    let mut groups: Vec<_> = order.chunk_by(|a, b| a.0 == b.0).collect();
    groups.sort_by_cached_key(|group| {
        group
            .iter()
            .any(|(_, fact)| !fact.is_read() && !fact.succeeded())
    });

    let (hindsight, directory) = (
        Hindsight::new(facts),
        LazyCell::new(|| Directory::new(facts)),
    );
    let mut listings = Listings::new(facts);
    let breaches_in = breaches::by_exchange(&breaches);
    let (mut table, mut incidents) = (Table::new(changes, &labels), Incidents::default());
    let (mut findings, mut sent_attributes) = (Vec::new(), HashSet::default());
    for group in groups {
        let index = group[0].0;
        let (change, label) = (changes.get(index), labels.get(index));
        let facts: Vec<_> = group.iter().map(|(_, fact)| *fact).collect();
        let own_incidents = hindsight.incidents(&facts, change);
        let failure = own_incidents
            .iter()
            .rfind(|incident| incident.matters())
            .map(|incident| incident.fact);
        let mut explained = HashMap::default();
        if change.is_some() || is_worth_loading(&facts, failure) {
            let story = Story::load(
                &facts,
                change.zip(profiles.get(index)),
                failure,
                &mut listings,
                traffic,
            );
            let journeys = journey::journeys(&story);
            let own_breaches: Vec<_> = facts
                .iter()
                .filter_map(|fact| breaches_in.get(&fact.id))
                .flatten()
                .copied()
                .collect();
            let cited: Vec<_> = own_breaches.iter().map(|&at| &breaches[at]).collect();
            let mut found = values::check(&story, &journeys, &cited, &mut sent_attributes);
            table.fill(index, &facts, &journeys, &found);
            for &at in &own_breaches {
                breaches::explain(&mut breaches[at], &journeys, label, &mut found);
            }
            if let Some(failure) = failure {
                let mut context = Finding::new(Rule::ApiError, Severity::Error, Blame::Unknown, "");
                let references = story
                    .refusal()
                    .map(|(write, problem)| directory.references(write, problem, traffic));
                api_error::explain(
                    &mut context,
                    &story,
                    &journeys,
                    &references.unwrap_or_default(),
                );
                let is_cause = |cause: &Finding| {
                    cause.severity == Severity::Error && cause.exchanges.contains(&failure.id)
                };
                let cause = match own_breaches.iter().find(|&&at| is_cause(&breaches[at])) {
                    Some(&at) => Some(&mut breaches[at]),
                    None => found
                        .iter_mut()
                        .map(|(_, finding)| finding)
                        .find(|finding| is_cause(finding)),
                };
                if let Some(cause) = cause {
                    api_error::fold_into(cause, &mut context, failure);
                }
                explained.insert(failure.id, context);
            }
            let found = found
                .into_iter()
                .map(|(_, finding)| finding)
                .chain(read_after_write::detect_in_list(&story));
            findings.extend(found.map(|finding| Finding {
                resource: label.cloned(),
                ..finding
            }));
        }
        incidents.add(&own_incidents, label, &mut explained, traffic);
    }
    let mut findings = values::without_repeats(findings);
    findings.extend(breaches);
    findings.extend(incidents.finish());
    let remarks = provider_calls::check(changes, &labels, &ownership, facts, &mut findings);
    let (resources, owners) = table.finish();
    Diagnosis {
        findings,
        resources,
        owners,
        remarks,
    }
}

/// Whether exchanges that belong to no known resource can contradict each other.
fn is_worth_loading(facts: &[&Fact], failure: Option<&Fact>) -> bool {
    let mut from_write = facts.iter().skip_while(|fact| fact.is_read());
    failure.is_some()
        || from_write.any(|fact| fact.succeeded() && (fact.is_read() || fact.partly_echoed))
}
