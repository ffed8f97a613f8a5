//! Turns traffic into findings. Live and offline runs use the same checks on the same events.

pub mod conformance;
mod diagnosis;
pub mod rules;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use diagnosis::{AttributeRow, ResourceReport};

use crate::correlate::call::Call;
use crate::correlate::fact::Fact;
use crate::exchange::ExchangeId;
use crate::finding::{Finding, Severity};
use crate::resource::{Phase, ResourceChange};
use crate::traffic::Traffic;
use conformance::{Conformance, Coverage};

pub struct Checker {
    conformance: Conformance,
    planned: Vec<ResourceChange>,
    /// One for each exchange that was read, sorted by id.
    facts: Vec<Fact>,
    /// Whether the facts hold what it takes to tie them to resources.
    has_clues: bool,
}

impl Checker {
    /// `planned` is what `--plan` and `--state` say. What the plugin tap saw of an apply goes first.
    pub fn new(conformance: Conformance, planned: Vec<ResourceChange>) -> Self {
        Self {
            conformance,
            planned,
            facts: Vec::new(),
            has_clues: false,
        }
    }

    /// Reports on the traffic so far. Called again on more of it, it decodes only what is new.
    /// Once the traffic has `ended`, exchanges without an answer are checked too.
    pub fn report(&mut self, traffic: &dyn Traffic, ended: bool) -> Report {
        let tapped = traffic.resources();
        let combined;
        let changes = if !tapped.is_empty() && tapped.iter().all(|change| change.call.is_none()) {
            combined = crate::resource::combine(&self.planned, tapped);
            &combined
        } else if self.planned.is_empty()
            || tapped.iter().any(|change| change.phase == Phase::Apply)
        {
            tapped
        } else {
            &self.planned
        };
        if !changes.is_empty() && !std::mem::replace(&mut self.has_clues, true) {
            for fact in self.facts.iter_mut().filter(|fact| fact.clues.is_none()) {
                traffic
                    .exchange(fact.id)
                    .into_iter()
                    .for_each(|exchange| *fact = Fact::new(&Call::new(exchange), true));
            }
        }
        let known = self.facts.len();
        self.facts
            .reserve(traffic.summaries().len().saturating_sub(known));
        for summary in traffic
            .summaries()
            .iter()
            .filter(|summary| ended || summary.ended.is_some())
        {
            if self.facts[..known]
                .binary_search_by_key(&summary.id, |fact| fact.id)
                .is_err()
                && let Some(call) = traffic.exchange(summary.id).map(Call::new)
            {
                self.facts.push(Fact::new(&call, self.has_clues));
                self.conformance.observe(&call);
            }
        }
        self.facts.sort_unstable_by_key(|fact| fact.id);

        let diagnosis = diagnosis::run(&self.facts, changes, self.conformance.findings(), traffic);
        let mut findings = diagnosis.findings;
        findings.retain(|finding| !self.conformance.policy().silences(finding));
        for finding in &mut findings {
            finding.exchanges.sort_unstable();
            finding.exchanges.dedup();
            finding
                .help
                .get_or_insert_with(|| rules::next_step(finding.rule, finding.blame).to_owned());
        }
        findings.sort_by_key(|finding| {
            (
                Reverse(finding.severity),
                finding.rule,
                finding.exchanges.first().copied(),
            )
        });
        let mut coverage = self.conformance.coverage();
        coverage.remarks.extend(diagnosis.remarks);
        Report {
            exchanges: traffic.summaries().len(),
            coverage,
            findings,
            resources: diagnosis.resources,
            owners: diagnosis.owners,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub exchanges: usize,
    pub coverage: Coverage,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub resources: Vec<ResourceReport>,
    /// The index in `resources` of each exchange's resource, where that is known.
    pub owners: BTreeMap<ExchangeId, usize>,
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        let findings = self.findings.iter();
        findings.filter(|f| f.severity == severity).count()
    }

    /// One sentence on whether the configuration took part in the checks.
    pub fn basis(&self) -> String {
        match self.resources.len() {
            0 => "The configuration is not known, so the calls were compared only with each other."
                .into(),
            count => format!(
                "{} of the exchanges were tied to the {count} known resources, and compared with their configuration and state.",
                self.owners.len()
            ),
        }
    }

    pub fn resource_of(&self, exchange: ExchangeId) -> Option<&ResourceReport> {
        self.resources.get(*self.owners.get(&exchange)?)
    }
}
