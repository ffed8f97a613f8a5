//! Turns traffic into findings. Live and offline runs use the same checks on the same events.

mod breaches;
mod detect;
mod interference;
mod reconcile;
mod remarks;
mod removals;
mod suite;
mod table;
mod totals;

use std::collections::{BTreeMap, BTreeSet};

pub use reconcile::Acceptance;
pub use removals::RemovalReason;
pub use suite::{Suite, SuiteReport};
pub use table::{AttributeRow, ResourceReport};
pub use totals::{CallCount, Totals};

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::conformance::{Conformance, Coverage};
use crate::diagnosis::evidence::run::{Configuration, Run, SchemaResults};
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Phase, ResourceChange, combine, has_several_units, in_unit};
use crate::model::traffic::Traffic;
use crate::wire::decoded::DecodedExchange;
use remarks::Remarks;
use table::Table;

pub struct Checker {
    pub conformance: Conformance,
    planned: Vec<ResourceChange>,
    /// One for each exchange that was read, sorted by id.
    digests: Vec<Digest>,
    /// Whether the digests hold what it takes to tie them to resources.
    has_clues: bool,
    /// The text of the configuration, where that is at hand.
    pub configuration: Option<Box<dyn Configuration>>,
    /// Fills in each resource's `reasons`.
    pub with_reasons: bool,
    /// Fills in the report's `totals`.
    pub with_totals: bool,
    /// The traffic is one file of a test suite.
    pub is_of_suite: bool,
}

impl Checker {
    /// `planned` is what `--plan` and `--state` say. What the plugin tap saw of an apply goes first.
    pub fn new(conformance: Conformance, planned: Vec<ResourceChange>) -> Self {
        Self {
            conformance,
            planned,
            digests: Vec::new(),
            has_clues: false,
            configuration: None,
            with_reasons: false,
            with_totals: false,
            is_of_suite: false,
        }
    }

    /// Reports on the traffic so far. Called again on more of it, it decodes only what is new.
    /// Once the traffic has `ended`, exchanges without an answer are checked too.
    pub fn report(&mut self, traffic: &dyn Traffic, ended: bool) -> Report {
        let changes = changes(&self.planned, traffic);
        let has_units = has_several_units(&changes);
        self.read_exchanges(traffic, !changes.is_empty(), ended);
        if let Some(configuration) = &mut self.configuration {
            configuration.follow(traffic.providers());
        }
        let breaches = self.conformance.findings();
        let schemas = SchemaResults {
            breaches: &breaches,
            checked_refusals: self.conformance.checked_refusals().clone(),
            is_of_suite: self.is_of_suite,
        };
        let (configuration, in_flight) = (
            self.configuration.as_deref(),
            traffic.calls_in_flight().len(),
        );
        let run = Run::new(
            &self.digests,
            &changes,
            in_flight,
            traffic,
            configuration,
            schemas,
        );
        let (mut calls, mut table, mut remarks) =
            (Vec::new(), Table::default(), Remarks::default());
        table.with_reasons = self.with_reasons;
        run.examine(ended, &mut |evidence| {
            let candidates = detect::candidates(evidence);
            table.add(evidence, &candidates);
            remarks.add(evidence);
            calls.extend((!candidates.is_empty()).then_some(candidates));
        });
        let acceptable = reconcile::acceptable(&calls, self.conformance.policy());
        let findings = reconcile::reconcile(calls, self.conformance.policy(), configuration);
        let mut coverage = self.conformance.coverage();
        coverage.remarks.extend(remarks.finish(&run, &findings));
        let (resources, owners) = table.finish();
        Report {
            exchanges: traffic.summaries().len(),
            has_unseen_provider: !run.unseen.is_empty(),
            has_units,
            removals: removals::reasons(&run),
            totals: if self.with_totals {
                Totals::of(&run)
            } else {
                Totals::default()
            },
            suite: None,
            acceptable,
            coverage,
            findings,
            resources,
            owners,
        }
    }

    fn read_exchanges(&mut self, traffic: &dyn Traffic, has_resources: bool, ended: bool) {
        let decoded = |id| traffic.exchange(id).map(DecodedExchange::new);
        if has_resources && !std::mem::replace(&mut self.has_clues, true) {
            for digest in self
                .digests
                .iter_mut()
                .filter(|digest| digest.clues.is_none())
            {
                if let Some(exchange) = decoded(digest.id) {
                    *digest = Digest::new(&exchange, true);
                }
            }
        }
        let known = self.digests.len();
        self.digests
            .reserve(traffic.summaries().len().saturating_sub(known));
        for summary in traffic
            .summaries()
            .iter()
            .filter(|summary| ended || summary.ended.is_some())
        {
            if self.digests[..known]
                .binary_search_by_key(&summary.id, |digest| digest.id)
                .is_err()
                && let Some(exchange) = decoded(summary.id)
            {
                self.digests.push(Digest::new(&exchange, self.has_clues));
                self.conformance.observe(&exchange);
            }
        }
        self.digests.sort_unstable_by_key(|digest| digest.id);
    }
}

/// What the recording and the given plan say of the resources, and after that the calls in flight.
fn changes(planned: &[ResourceChange], traffic: &dyn Traffic) -> Vec<ResourceChange> {
    let recorded = traffic.resources();
    let has_plan = recorded
        .iter()
        .any(|change| matches!(change.phase, Phase::Apply | Phase::Plan));
    let mut changes =
        if !recorded.is_empty() && !recorded.iter().any(|change| change.source.is_tap()) {
            combine(planned, recorded)
        } else if planned.is_empty() || has_plan {
            recorded.to_vec()
        } else {
            planned.to_vec()
        };
    changes.extend_from_slice(traffic.calls_in_flight());
    changes
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub exchanges: usize,
    /// Some provider worked, and none of its traffic came through.
    pub has_unseen_provider: bool,
    /// Terraform worked in several folders, so a resource goes by its unit and its address.
    pub has_units: bool,
    pub coverage: Coverage,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub removals: Vec<RemovalReason>,
    pub totals: Totals,
    /// It is about the files of a folder, each checked alone.
    pub suite: Option<SuiteReport>,
    /// What would have to be ignored for no error or warning to remain.
    pub acceptable: BTreeSet<Acceptance>,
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

    /// What the report calls the change's resource.
    pub fn label(&self, change: &ResourceChange) -> String {
        in_unit(
            change.unit.as_deref().filter(|_| self.has_units),
            &change.label(),
        )
    }

    pub fn resource_of(&self, exchange: ExchangeId) -> Option<&ResourceReport> {
        self.resources.get(*self.owners.get(&exchange)?)
    }
}
