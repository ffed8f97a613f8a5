//! What a replay of a reproduction showed, as `replay` hands it to `export`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Reproduction;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Finding;
use crate::model::exchange::ExchangeId;
use crate::model::traffic::Traffic;
use crate::rerun::replay::{Fate, MissCause, ReplayOutcome};

#[derive(Default, Serialize, Deserialize)]
pub struct TrialResult {
    /// Of the findings in the reproduction's own recording.
    fates: Vec<(Fate, FindingKey)>,
    /// The recorded exchanges that were asked for.
    pub served: BTreeSet<ExchangeId>,
    /// Each request that had no answer, with the fields in which the nearest one differs.
    pub misses: Vec<String>,
    pub has_succeeded: bool,
    /// The first error that Terraform printed.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct FindingKey {
    rule: String,
    resources: Vec<String>,
    attribute: Option<String>,
}

impl TrialResult {
    pub fn new(
        fates: &[(Fate, &Finding)],
        outcome: &ReplayOutcome,
        live: &dyn Traffic,
        has_succeeded: bool,
    ) -> Self {
        let recorded = fates.iter().filter(|(fate, _)| *fate != Fate::New);
        let misses = outcome.misses.iter().filter_map(|miss| {
            let request = live.summary(miss.request)?.label();
            Some(match &miss.nearest {
                Some((_, MissCause::Differs(fields))) => {
                    let fields =
                        Vec::from_iter(fields.iter().take(3).map(|(_, pointer)| &**pointer));
                    format!("{request}, with another {}", fields.join(", "))
                }
                _ => request,
            })
        });
        Self {
            fates: recorded
                .map(|(fate, finding)| (*fate, FindingKey::of(finding)))
                .collect(),
            served: outcome.served.values().copied().collect(),
            misses: misses.collect(),
            has_succeeded,
            error: None,
        }
    }

    /// Of a finding in the whole recording. `None` if the reproduction's own does not give it.
    pub fn fate(&self, finding: &Finding, reproduction: &Reproduction) -> Option<Fate> {
        let own = self
            .fates
            .iter()
            .filter(|(_, key)| key.stands_for(finding, reproduction));
        own.map(|(fate, _)| *fate)
            .min_by_key(|fate| *fate != Fate::Remains)
    }
}

impl Reproduction {
    /// `finding` is of the whole recording, and `own` is the report on the reproduction's.
    pub fn counterpart<'a>(&self, finding: &Finding, own: &'a Report) -> Option<&'a Finding> {
        let mut all = own.findings.iter();
        all.find(|other| FindingKey::of(other).stands_for(finding, self))
    }
}

impl FindingKey {
    fn of(finding: &Finding) -> Self {
        Self {
            rule: finding.rule.name().into(),
            resources: finding.resources.clone(),
            attribute: finding.attribute.clone(),
        }
    }

    fn stands_for(&self, finding: &Finding, reproduction: &Reproduction) -> bool {
        let mut renamed = (finding.labels().zip(&finding.resources))
            .map(|(label, address)| reproduction.addresses.get(&label).unwrap_or(address));
        let is_same_resource =
            finding.resources.is_empty() || renamed.any(|own| self.resources.contains(own));
        self.rule == finding.rule.name() && self.attribute == finding.attribute && is_same_resource
    }
}
