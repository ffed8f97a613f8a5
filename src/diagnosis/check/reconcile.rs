//! The one pass over all findings. It ignores, folds symptoms into their causes, and groups, in that
//! order: so a refusal comes back into view when the finding that explains it is ignored.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::detect::{About, Candidate};
use crate::diagnosis::conformance::Policy;
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::evidence::run::Configuration;
use crate::diagnosis::finding::{Blame, Finding, Place, Severity, Verdict};
use crate::diagnosis::rules;
use crate::model::exchange::Side;
use crate::wire::value::{Fingerprint, fingerprint};

/// A finding lists the first and the last exchanges that show it, up to so many.
const LISTED_EXCHANGES: usize = 50;

/// More breaches of one rule in a refused request have one cause, such as an answer sent back whole.
const FEW_BREACHES: usize = 3;

/// `calls` has the candidates of each call or object. The findings come worst first.
pub fn reconcile(
    mut calls: Vec<Vec<Candidate>>,
    policy: &Policy,
    configuration: Option<&dyn Configuration>,
) -> Vec<Finding> {
    for candidates in &mut calls {
        candidates.retain(|candidate| !policy.silences(&candidate.finding));
        fold_values(candidates);
        fold_failure(candidates);
    }
    let findings = group(fold_timeline(calls.into_iter().flatten()), |finding| {
        finding.cause
    });
    // The same words about the same attribute are one finding, whichever blocks have it.
    let findings = group(findings, |finding| match &finding.attribute {
        Some(attribute) => Some(fingerprint((attribute, &finding.message))),
        None => finding.cause,
    });
    let mut findings = Vec::from_iter(
        findings
            .into_iter()
            .map(|finding| completed(finding, configuration)),
    );
    findings.sort_by_key(|finding| {
        (
            Reverse(finding.severity),
            rules::rank(finding.rule),
            finding.exchanges.first().copied(),
        )
    });
    findings
}

/// The `rule`, `resource` and `field` of an `[[ignore]]` table.
pub type Acceptance = (&'static str, Option<String>, Option<String>);

/// It lists the symptoms too, since they come into view when their cause is ignored.
pub fn acceptable(calls: &[Vec<Candidate>], policy: &Policy) -> BTreeSet<Acceptance> {
    let findings = calls.iter().flatten().map(|candidate| &candidate.finding);
    let loud = findings.filter(|own| own.severity > Severity::Note && !policy.silences(own));
    loud.map(|own| {
        let field = own
            .attribute
            .as_deref()
            .map(without_indexes)
            .or(own.pointer.clone());
        (
            own.rule.name(),
            own.resource.clone(),
            field.filter(|field| !field.is_empty()),
        )
    })
    .collect()
}

/// A breach of the schema explains what became of its value, if it is about the name or nothing else does.
fn fold_values(candidates: &mut Vec<Candidate>) {
    for index in (0..candidates.len()).rev() {
        let About::Value(value) = candidates[index].about else {
            continue;
        };
        let is_fallback = rules::definition(candidates[index].finding.rule).is_fallback;
        let explains = |breach: &Candidate| {
            let is_cause = rules::definition(breach.finding.rule).is_about_name
                || (is_fallback && breach.finding.severity > Severity::Note);
            breach.about == About::Breach(Some(value)) && is_cause
        };
        if let Some(breach) = candidates[..index].iter().position(explains) {
            let effect = candidates.remove(index).finding;
            candidates[breach].finding = with_effect(&candidates[breach].finding, effect);
        }
    }
}

/// The one finding for a breach and what it did to the value.
fn with_effect(breach: &Finding, effect: Finding) -> Finding {
    let severity = match effect.severity {
        // The API's answer shows that it took the value under the wrong name.
        Severity::Note
            if rules::definition(effect.rule).is_about_name && !breach.explains_failure =>
        {
            Severity::Note
        }
        Severity::Note => return breach.clone(),
        severity => severity.max(breach.severity),
    };
    let in_answers = effect
        .marks
        .into_iter()
        .filter(|mark| matches!(mark.place, Place::Body(Side::Response, _)));
    Finding {
        verdict: Verdict {
            severity,
            ..breach.verdict
        },
        exchanges: [&breach.exchanges[..], &effect.exchanges].concat(),
        marks: breach.marks.iter().cloned().chain(in_answers).collect(),
        notes: [&breach.notes[..], &effect.notes].concat(),
        trail: effect.trail,
        terraform_error: breach.terraform_error.clone().or(effect.terraform_error),
        ..breach.clone()
    }
}

/// A call that failed has one explanation: a value, or else how the call ended, or else the refusal.
fn fold_failure(candidates: &mut Vec<Candidate>) {
    let depth = |candidate: &Candidate| match candidate.about {
        _ if candidate.finding.severity == Severity::Note => None,
        About::Breach(_) | About::Value(_) => candidate.finding.explains_failure.then_some(0),
        About::Call if rules::definition(candidate.finding.rule).is_fallback => Some(3),
        About::Call => Some(1),
        About::Incident { is_symptom } => is_symptom.then_some(2),
    };
    let deepest = candidates
        .iter()
        .enumerate()
        .filter_map(|(index, candidate)| Some((depth(candidate)?, index)))
        .min();
    let Some((_, index)) = deepest else { return };
    let mut cause = candidates.remove(index);
    let is_like_cause = |other: &Candidate| {
        matches!(other.about, About::Breach(_)) && other.finding.rule == cause.finding.rule
    };
    let is_crowd = candidates
        .iter()
        .filter(|other| is_like_cause(other) && depth(other).is_some())
        .count()
        >= FEW_BREACHES;
    let is_symptom = |other: &mut Candidate| {
        depth(other) > Some(0) || (is_crowd && is_like_cause(other) && depth(other).is_some())
    };
    let symptoms: Vec<_> = candidates.extract_if(.., is_symptom).collect();
    for Candidate {
        finding: symptom, ..
    } in symptoms
    {
        let is_told = |said: &String| {
            symptom.exchanges.iter().any(|id| {
                cause
                    .finding
                    .trail
                    .iter()
                    .any(|entry| entry.exchange == Some(*id) && said.ends_with(&entry.text))
            })
        };
        if !rules::definition(symptom.rule).is_fallback && !is_told(&symptom.message) {
            cause.finding.notes.push(format!(
                "{}.",
                sentence(symptom.message.trim_end_matches('.'))
            ));
        }
        cause.finding.exchanges.extend(symptom.exchanges);
    }
    candidates.push(cause);
}

fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}

/// An attribute that a plan, its apply and the next plan all speak of has one finding: the best.
fn fold_timeline(candidates: impl Iterator<Item = Candidate>) -> Vec<Finding> {
    let merit = |finding: &Finding| {
        let is_loud = finding.severity > Severity::Note;
        (
            is_loud,
            !rules::definition(finding.rule).is_fallback,
            Reverse(rules::rank(finding.rule)),
            finding.severity,
            finding.blame != Blame::Unknown,
        )
    };
    let (mut by_attribute, mut others) = (IndexMap::<_, Finding>::new(), Vec::new());
    for Candidate { finding, about } in candidates {
        match about {
            About::Value(value) if value.attribute.is_some() && !finding.explains_failure => {
                let known = by_attribute
                    .entry(value.attribute)
                    .or_insert_with(|| finding.clone());
                let forces_replacement = known.forces_replacement.max(finding.forces_replacement);
                if merit(&finding) > merit(known) {
                    *known = finding;
                }
                known.forces_replacement = forces_replacement;
            }
            _ => others.push(finding),
        }
    }
    others.extend(by_attribute.into_values());
    others
}

/// One finding for each cause. The first that says the most stands for the rest.
fn group(findings: Vec<Finding>, cause: fn(&Finding) -> Option<Fingerprint>) -> Vec<Finding> {
    let mut causes = IndexMap::<_, Vec<Finding>>::new();
    for finding in findings {
        causes
            .entry((
                finding.verdict,
                finding.unit.clone(),
                finding.provoked,
                cause(&finding),
            ))
            .or_default()
            .push(finding);
    }
    let merged = causes.into_values().filter_map(|mut all| {
        let fullest = (0..all.len())
            .min_by_key(|&index| all[index].trail.is_empty() && all[index].notes.is_empty())?;
        let mut finding = all.remove(fullest);
        let mut resources: IndexSet<_> = finding.resources.drain(..).collect();
        let mut exchanges: HashSet<_> = finding.exchanges.iter().copied().collect();
        for other in all {
            resources.extend(other.resources);
            exchanges.extend(other.exchanges);
            finding.edits.extend(other.edits);
            finding.forces_replacement = finding.forces_replacement.max(other.forces_replacement);
        }
        finding.resource = resources.first().cloned();
        finding.resources = resources.into_iter().collect();
        finding.exchanges = exchanges.into_iter().collect();
        finding.exchanges.sort_unstable();
        Some(finding)
    });
    merged.collect()
}

/// With its places in the configuration, and its next step.
fn completed(mut finding: Finding, configuration: Option<&dyn Configuration>) -> Finding {
    shorten_exchanges(&mut finding);
    if let Some((text, address)) = configuration.zip(finding.resource.as_ref()) {
        let (unit, attribute) = (finding.unit.as_deref(), finding.attribute.as_deref());
        finding.location = text.locate(unit, address, attribute.unwrap_or_default());
        finding.set_at = attribute.and_then(|attribute| {
            text.locate_source(unit, address, attribute, finding.value.as_deref())
        });
    }
    let next_step = rules::definition(finding.rule).next_step;
    let help = finding.help.get_or_insert_with(|| next_step.to_owned());
    if !finding.edits.is_empty() {
        *help += " To prove it, or work around it: `tfwire export --format experiment`.";
    }
    finding
}

fn shorten_exchanges(finding: &mut Finding) {
    let all = finding.exchanges.len();
    if all > LISTED_EXCHANGES {
        let cited = finding.trail.iter().filter_map(|entry| entry.exchange);
        let cited: HashSet<_> = cited
            .chain(finding.marks.iter().map(|mark| mark.exchange))
            .collect();
        let middle =
            finding.exchanges[LISTED_EXCHANGES / 2]..finding.exchanges[all - LISTED_EXCHANGES / 2];
        finding
            .exchanges
            .retain(|id| !middle.contains(id) || cited.contains(id));
        finding.notes.push(format!(
            "{} of the {all} exchanges that show it are listed.",
            finding.exchanges.len()
        ));
    }
}
