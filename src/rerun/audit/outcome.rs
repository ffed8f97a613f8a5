//! What an audit found, asks and covered. One mistake in ten attributes is one conclusion.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::Audit;
use super::scene::Scene;
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::finding::{Finding, Rule};
use crate::diagnosis::rules;
use crate::model::resource::ResourceChange;
use crate::rerun::repro::block::Block;

#[derive(Default)]
pub struct AuditOutcome {
    pub findings: Vec<Conclusion>,
    pub questions: Vec<Conclusion>,
    pub coverage: Vec<TypeCoverage>,
    /// To providers.
    pub calls: usize,
    pub is_interrupted: bool,
    /// Why a provider could not be audited, or not to the end.
    pub failures: Vec<String>,
}

/// A finding or a question, with the observations that it stands for.
pub struct Conclusion {
    pub type_name: String,
    pub attributes: Vec<String>,
    /// That of the first observation. A question's is what would be found if the answer is yes.
    pub finding: Finding,
    pub question: Option<String>,
    pub observations: Vec<Observation>,
    /// The provider's source, its version and its block.
    pub(super) provider: (String, Option<String>, Block),
}

/// What one trial showed.
pub struct Observation {
    pub attribute: Option<String>,
    /// The first call with each configuration of the trial.
    pub steps: Vec<ResourceChange>,
    /// What happened to the object beside those.
    pub interference: Option<Interference>,
    pub(super) finding: Finding,
    /// Observations that share this and the question are one mistake.
    pub(super) cause: String,
    /// What no recording shows, and the finding depends on.
    pub(super) question: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Interference {
    /// The answer to a read was changed.
    Changed {
        read: String,
        pointer: String,
        value: Value,
    },
    Deleted,
    /// It was taken out of the state, and imported by its id.
    Imported,
    /// The update was refused.
    Refused,
}

#[derive(Default, Serialize)]
pub struct TypeCoverage {
    /// With `data.` before that of a data source.
    #[serde(rename = "type")]
    pub type_name: String,
    /// How far it was validated with unknown values.
    pub validated: &'static str,
    /// How many recorded objects it has.
    pub objects: usize,
    /// The attributes that those set.
    pub recorded: Vec<String>,
    /// To the wire and back. A data source's only go out.
    pub followed: Vec<String>,
    pub unfollowed: Vec<UnfollowedAttribute>,
    /// Why it was only validated, or not taken to the end.
    pub skipped: Option<String>,
}

#[derive(Serialize)]
pub struct UnfollowedAttribute {
    pub attribute: String,
    pub reason: String,
}

/// What is known so far of the type in hand.
pub(super) struct TypeNotes {
    pub observations: Vec<Observation>,
    pub coverage: TypeCoverage,
    /// Whether a refresh has stored any change that the audit made in an answer.
    pub has_seen_change: bool,
}

impl TypeNotes {
    pub fn new(label: &str) -> Self {
        let coverage = TypeCoverage {
            type_name: label.to_owned(),
            validated: "until the audit was cut short",
            ..TypeCoverage::default()
        };
        Self {
            observations: Vec::new(),
            coverage,
            has_seen_change: false,
        }
    }

    /// Those of a call that is as it was recorded.
    pub fn add_all(&mut self, findings: impl IntoIterator<Item = Finding>, scene: &Scene) {
        for finding in findings {
            let attribute = finding.attribute.as_deref().map(without_indexes);
            if !attribute.as_ref().is_some_and(|own| self.has_accused(own)) {
                let cause = if attribute.is_some() { "create" } else { "" };
                self.observations.push(Observation::new(
                    finding,
                    attribute.as_deref(),
                    cause,
                    scene,
                ));
            }
        }
    }

    /// If no change is ever read, the audit may have changed an answer that the provider does not go by.
    pub fn doubt_blind_reads(&mut self) {
        if self.has_seen_change {
            return;
        }
        let changed = self
            .observations
            .iter_mut()
            .filter(|own| matches!(own.interference, Some(Interference::Changed { .. })));
        for own in changed {
            own.question.get_or_insert("A refresh stores no change of these, nor of any other attribute. Does the API keep them where the audit changed them?".into());
        }
    }

    /// Whether the attribute has a finding already. What else goes wrong with it follows from that.
    pub fn has_accused(&self, attribute: &str) -> bool {
        let mut findings = self
            .observations
            .iter()
            .filter(|own| own.question.is_none());
        findings.any(|own| {
            own.attribute.as_deref() == Some(attribute)
                && own.finding.rule != rules::rejected_unknown::RULE.rule()
        })
    }
}

impl Observation {
    pub(super) fn new(
        finding: Finding,
        attribute: Option<&str>,
        cause: &str,
        scene: &Scene,
    ) -> Self {
        let mut steps = scene.calls.clone();
        steps.retain(|own| !own.configured.is_absent());
        steps.dedup_by(|later, earlier| later.configured.value == earlier.configured.value);
        // A crash is told by where it happened, whichever trial led there.
        let is_crash = finding.rule == rules::provider_crash::RULE.rule();
        Self {
            attribute: attribute.map(str::to_owned),
            steps,
            interference: None,
            cause: if is_crash {
                finding.notes.first().cloned().unwrap_or_default()
            } else {
                format!("{} {cause}", finding.rule)
            },
            finding,
            question: None,
        }
    }

    pub fn rule(&self) -> Rule {
        self.finding.rule
    }

    pub(super) fn asking(self, question: impl Into<Option<String>>) -> Self {
        Self {
            question: question.into(),
            ..self
        }
    }

    pub(super) fn after(self, interference: Interference) -> Self {
        Self {
            interference: Some(interference),
            ..self
        }
    }
}

impl AuditOutcome {
    pub(super) fn add(&mut self, notes: TypeNotes, audit: &Audit, block: &Block) {
        let type_name = &notes.coverage.type_name;
        let mut groups = IndexMap::<_, Vec<Observation>>::new();
        for mut own in notes.observations {
            detach(&mut own.finding, type_name, own.attribute.clone());
            if !audit.policy.silences(&own.finding) {
                let group = groups
                    .entry((own.cause.clone(), own.question.clone()))
                    .or_default();
                if group.iter().all(|other| other.attribute != own.attribute) {
                    group.push(own);
                }
            }
        }
        // A crash that is certain needs no question about another way to it.
        let crashes = groups.iter().filter(|((_, question), all)| {
            question.is_none() && all[0].rule() == rules::provider_crash::RULE.rule()
        });
        let crashes = Vec::from_iter(crashes.map(|((cause, _), _)| cause.clone()));
        groups.retain(|(cause, question), _| question.is_none() || !crashes.contains(cause));
        for ((_, question), observations) in groups {
            let attributes =
                Vec::from_iter(observations.iter().filter_map(|own| own.attribute.clone()));
            let mut finding = observations[0].finding.clone();
            let others = attributes
                .iter()
                .filter(|own| finding.attribute.as_ref() != Some(own));
            let others = Vec::from_iter(others.map(|own| format!("`{own}`")));
            if !others.is_empty() {
                finding
                    .notes
                    .push(format!("The same goes for {}.", others.join(", ")));
            }
            let list = if question.is_some() {
                &mut self.questions
            } else {
                &mut self.findings
            };
            list.push(Conclusion {
                type_name: type_name.clone(),
                attributes,
                finding,
                question,
                observations,
                provider: (
                    audit.source.to_owned(),
                    audit.version.map(str::to_owned),
                    block.clone(),
                ),
            });
        }
        self.findings
            .sort_by_key(|own| std::cmp::Reverse(own.finding.severity));
        self.coverage.push(notes.coverage);
    }
}

/// Takes out what points into a scene, which the user cannot open.
fn detach(finding: &mut Finding, type_name: &str, attribute: Option<String>) {
    // Such as the advice to import an object that only the mock has.
    if let Some(address) = finding.resource.replace(type_name.to_owned()) {
        finding.notes.retain(|note| !note.contains(&address));
    }
    finding.resources = vec![type_name.to_owned()];
    finding.attribute = attribute;
    finding.exchanges.clear();
    finding.marks.clear();
    for entry in &mut finding.trail {
        entry.exchange = None;
    }
    finding.help =
        Some("`--output DIR` writes a configuration that shows it on a test account.".into());
}
