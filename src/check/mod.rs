//! Turns traffic into findings. Live and offline runs use the same checks on the same events.

mod before_request;
pub mod call;
pub mod conformance;
pub mod rules;

use std::collections::{BTreeMap, HashSet};

use crate::exchange::ExchangeId;
use crate::finding::{Finding, Severity, Step};
use crate::resource::{Action, ResourceChange};
use crate::traffic::Traffic;
use call::Call;
use conformance::{Conformance, Coverage};

pub struct Checker {
    conformance: Conformance,
    planned: Vec<ResourceChange>,
    observed: HashSet<ExchangeId>,
}

impl Checker {
    /// `planned` is what `--plan` and `--state` say, beside the resources in the traffic itself.
    pub fn new(conformance: Conformance, planned: Vec<ResourceChange>) -> Self {
        Self {
            conformance,
            planned,
            observed: HashSet::new(),
        }
    }

    /// Reports on the traffic so far. Called again on more of it, it reads only what is new.
    /// Once the traffic has `ended`, exchanges without an answer are checked too.
    pub fn report(&mut self, traffic: &dyn Traffic, ended: bool) -> Report {
        for summary in traffic.summaries() {
            if (ended || summary.ended.is_some())
                && self.observed.insert(summary.id)
                && let Some(exchange) = traffic.exchange(summary.id)
            {
                self.conformance.observe(&Call::new(exchange));
            }
        }
        let mut findings = self.conformance.findings();
        findings.retain(|finding| !self.conformance.policy().silences(finding));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Report {
            exchanges: traffic.summaries().len(),
            coverage: self.conformance.coverage(),
            findings,
            ..Report::default()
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

    pub fn resource_of(&self, exchange: ExchangeId) -> Option<&ResourceReport> {
        self.resources.get(*self.owners.get(&exchange)?)
    }
}

/// One resource's exchanges, and its attributes across the four steps.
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
