//! Asks the rules about one call or object, and keeps the best answer on each thing in it.

use indexmap::IndexMap;

use super::definition::Definition;
use crate::diagnosis::check::breaches;
use crate::diagnosis::check::corrections;
use crate::diagnosis::check::interference;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::failures::triage::Incident;
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules;
use crate::wire::body::pointer;
use crate::wire::value::{Fingerprint, fingerprint};

/// A finding, with what `reconcile` needs to relate it to the others.
pub struct Candidate {
    pub finding: Finding,
    pub about: About,
}

#[derive(Clone, Copy, PartialEq)]
pub enum About {
    /// What a schema says, of a value if that is known.
    Breach(Option<Value>),
    Value(Value),
    /// An exchange that failed. It is a symptom if it is a part of how the call failed.
    Incident {
        is_symptom: bool,
    },
    Call,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    /// Its index among the traces.
    pub trace: usize,
    /// The same for an attribute in every call about its resource.
    pub attribute: Option<Fingerprint>,
}

pub fn candidates(evidence: &Evidence) -> Vec<Candidate> {
    let value_at = |trace: usize| {
        let attribute = evidence.call.zip(evidence.traces[trace].attribute);
        Value {
            trace,
            attribute: attribute
                .map(|(call, attribute)| fingerprint((call.resource, attribute.field.path()))),
        }
    };
    let mut found = Vec::new();
    // Those that the refusal names come first, to stand for the rest.
    let is_named = |breach: &&Finding| {
        let key = breach.pointer.as_deref().and_then(pointer::split_last);
        key.zip(evidence.objection())
            .is_some_and(|((_, key), problem)| problem.names(&key))
    };
    let (named, others): (Vec<_>, Vec<_>) = evidence.breaches.iter().copied().partition(is_named);
    for breach in named.into_iter().chain(others) {
        let (finding, trace) = breaches::in_setting(breach, evidence);
        found.push((finding, About::Breach(trace.map(value_at))));
    }
    for (index, value) in evidence.values().enumerate() {
        found.extend(of_value(&value).map(|finding| (finding, About::Value(value_at(index)))));
    }
    found.extend(of_incidents(evidence));
    found.extend(
        best(|rule| rule.of_call.filter(|_| evidence.call.is_some())?(evidence))
            .map(|finding| (finding, About::Call)),
    );

    let error = evidence.error();
    let found = found.into_iter().filter_map(|(finding, about)| {
        let finding = interference::on_borrowed_answers(finding, about, evidence)?;
        Some((
            interference::under_experiment(finding, about, evidence),
            about,
        ))
    });
    let placed = found.map(|(finding, about)| {
        let is_of_failure = finding.explains_failure
            || matches!(about, About::Call | About::Incident { is_symptom: true });
        let label = evidence.call.map(|call| call.label.clone());
        let block = evidence.call.map(|call| call.block());
        let field = finding.attribute.as_deref().or(finding.pointer.as_deref());
        let what = field.map_or_else(
            || finding.message.clone(),
            crate::diagnosis::conformance::without_indexes,
        );
        let finding = Finding {
            resources: label.iter().chain(&finding.resources).cloned().collect(),
            resource: label,
            edits: Vec::from_iter(corrections::edit(&finding, about, evidence)),
            cause: finding.cause.or(Some(fingerprint((block, what)))),
            terraform_error: finding
                .terraform_error
                .or_else(|| error.clone().filter(|_| is_of_failure)),
            ..finding
        };
        Candidate { finding, about }
    });
    placed.collect()
}

fn of_value(value: &ValueEvidence) -> Option<Finding> {
    // Most values arrive as they set out, and no rule has anything to say of an attribute that was never set.
    let trace = value.trace;
    if trace.sent.is_none()
        && trace.returned.is_none()
        && trace
            .attribute
            .is_none_or(|a| a.symptom.is_none() && !a.configured && !a.changes())
    {
        return None;
    }
    best(|rule| rule.of_value?(value))
}

/// One finding for each call that failed, however often it was tried.
fn of_incidents(evidence: &Evidence) -> Vec<(Finding, About)> {
    let mut attempts = IndexMap::<_, Vec<&Incident>>::new();
    for incident in evidence.incidents {
        let (digest, problem) = (incident.digest, incident.problem);
        attempts
            .entry((
                digest.route,
                digest.subject,
                problem.source,
                &problem.code,
                incident.matters(),
            ))
            .or_default()
            .push(incident);
    }
    let has_failed = evidence.error().is_some();
    let found = attempts.into_values().filter_map(|attempts| {
        let is_decisive = |incident: &&&Incident| {
            evidence
                .failure
                .is_some_and(|failure| std::ptr::eq(failure, **incident))
        };
        let decisive = attempts.iter().find(is_decisive);
        let incident = *decisive.or(attempts.last())?;
        let finding = best(|rule| rule.of_incident?(evidence, incident))?;
        let exchanges = attempts
            .iter()
            .map(|attempt| attempt.digest.id)
            .chain(finding.exchanges.iter().copied())
            .collect();
        let finding = Finding {
            exchanges,
            ..finding
        }
        .with_note((attempts.len() > 1).then(|| format!("It happened {} times.", attempts.len())));
        Some((
            decisive.is_none(),
            finding,
            About::Incident {
                is_symptom: decisive.is_some() || (has_failed && incident.matters()),
            },
        ))
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|(is_secondary, ..)| *is_secondary);
    found
        .into_iter()
        .map(|(_, finding, about)| (finding, about))
        .collect()
}

/// The first error or warning in the order of the registry, or else the first note.
fn best(detect: impl Fn(&Definition) -> Option<Finding>) -> Option<Finding> {
    let mut findings = rules::ALL.iter().filter_map(|rule| detect(rule));
    let first = findings.next()?;
    match first.severity {
        Severity::Note => findings
            .find(|finding| finding.severity > Severity::Note)
            .or(Some(first)),
        _ => Some(first),
    }
}
