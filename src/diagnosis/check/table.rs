//! Each resource with its exchanges, and its attributes across the four steps.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::detect::Candidate;
use crate::diagnosis::calls::timeline::Role;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Severity, Step};
use crate::diagnosis::links::{Certainty, Link, Trace};
use crate::diagnosis::rules;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Action, Mode, Phase};

#[derive(Clone, Debug, Default)]
pub struct ResourceReport {
    /// As in a finding's `resource`.
    pub label: String,
    pub action: Action,
    pub exchanges: Vec<ExchangeId>,
    pub attributes: Vec<AttributeRow>,
    /// Why each exchange went to it and each field to an attribute, if that was asked for.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct AttributeRow {
    /// A dotted Terraform path.
    pub attribute: String,
    /// The value at each of `Step::ALL` as one line of text, with secrets masked.
    pub values: [Option<String>; 4],
    pub broken: Option<Step>,
}

#[derive(Default)]
pub struct Table {
    pub with_reasons: bool,
    /// By label, each with the weight of the call whose attributes it shows.
    reports: IndexMap<String, (ResourceReport, (bool, bool))>,
}

impl Table {
    pub fn add(&mut self, evidence: &Evidence, found: &[Candidate]) {
        let Some(call) = evidence.call else { return };
        let is_changed = call.change.phase == Phase::Apply && call.change.action != Action::NoOp;
        let will_change = call.role == Role::Review
            && evidence
                .traces
                .iter()
                .any(|trace| trace.attribute.is_some_and(|a| a.symptom.is_some()));
        let has_failed = call.errors().next().is_some();
        if !is_changed
            && !will_change
            && !has_failed
            && found.is_empty()
            && evidence.with_refresh().next().is_none()
        {
            return;
        }
        let (report, shown) = self.reports.entry(call.label()).or_default();
        report.label = call.label();
        report
            .exchanges
            .extend(evidence.digests.iter().map(|digest| digest.id));
        if is_changed || has_failed {
            report.action = call.change.action;
        } else if will_change && report.action == Action::NoOp {
            report.action = if call.change.forces_replacement.is_empty() {
                Action::Update
            } else {
                Action::Replace
            };
        }
        if self.with_reasons {
            report.reasons.extend(reasons(evidence));
        }
        let loud = found
            .iter()
            .filter(|candidate| candidate.finding.severity > Severity::Note);
        let broken = loud.filter_map(|candidate| {
            Some((
                candidate.about.subject()?.trace,
                rules::definition(candidate.finding.rule).step,
            ))
        });
        let broken: HashMap<_, _> = broken.collect();
        let weight = (!broken.is_empty(), call.is_applied());
        if call.change.mode != Mode::Provider && !evidence.traces.is_empty() && weight >= *shown {
            let rows = evidence
                .traces
                .iter()
                .enumerate()
                .filter_map(|(index, trace)| row(trace, broken.get(&index).copied()));
            (report.attributes, *shown) = (rows.collect(), weight);
        }
    }

    /// The reports, and for each exchange the index of its own.
    pub fn finish(self) -> (Vec<ResourceReport>, BTreeMap<ExchangeId, usize>) {
        let mut reports: Vec<_> = self
            .reports
            .into_values()
            .map(|(report, _)| report)
            .collect();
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

fn row(trace: &Trace, broken: Option<Step>) -> Option<AttributeRow> {
    let attribute = trace.attribute?;
    // Any two zeros look alike.
    let is_credible = |seen: &Link| seen.certainty > Certainty::Guessed || !seen.field.is_zero();
    let [sent, returned] =
        [trace.sent, trace.returned].map(|seen| Some(seen.filter(is_credible)?.field));
    let fields = [
        attribute.wanted.filter(|_| attribute.configured),
        sent,
        returned,
        attribute.stored,
    ];
    let has_content = fields.iter().flatten().any(|field| !field.is_blank()) || broken.is_some();
    has_content.then(|| AttributeRow {
        attribute: attribute.name(),
        values: fields.map(|field| field.map(|field| field.show(attribute.sensitive))),
        broken,
    })
}

fn reasons(evidence: &Evidence) -> Vec<String> {
    let run = evidence.run;
    let exchanges = evidence.digests.iter().filter_map(|digest| {
        let index = run
            .digests
            .binary_search_by_key(&digest.id, |other| other.id)
            .ok()?;
        let reasons = run.ownership.owners[index].as_ref()?.reasons.iter();
        let reasons = Vec::from_iter(
            reasons.map(|reason| format!("{} ({:+})", reason.in_words(), reason.weight())),
        );
        Some(format!(
            "{} {}: {}",
            digest.id,
            run.label(digest.id),
            reasons.join("; ")
        ))
    });
    let links = evidence.traces.iter().flat_map(|trace| {
        let steps = [(Step::Sent, trace.sent), (Step::Returned, trace.returned)];
        steps.into_iter().filter_map(|(step, link)| {
            let (name, link) = (trace.attribute?.name(), link?);
            let place = if link.field.is_in_body() {
                &*link.field.pointer
            } else {
                &link.field.name().text
            };
            let (id, certainty, basis) = (
                link.message.digest.id,
                link.certainty.name(),
                link.basis.in_words(),
            );
            Some(format!(
                "{name} is {step} in {id} as {place}: {certainty}, {basis}"
            ))
        })
    });
    exchanges.chain(links).collect()
}
