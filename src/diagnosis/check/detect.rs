//! Asks the rules about one call or object, and keeps the best answer on each thing in it.

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::diagnosis::calls::triage::Incident;
use crate::diagnosis::check::breaches;
use crate::diagnosis::check::interference;
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::{api_warning, corrections, wrong_account};
use crate::diagnosis::verdict::{Proof, first_break};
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
    Breach(Option<Subject>),
    Value(Subject),
    /// An exchange that failed or warns. It is a symptom if it is a part of how the call failed.
    Incident {
        is_symptom: bool,
    },
    Call,
}

impl About {
    pub fn subject(self) -> Option<Subject> {
        match self {
            Self::Breach(subject) => subject,
            Self::Value(subject) => Some(subject),
            Self::Incident { .. } | Self::Call => None,
        }
    }
}

/// The value that a finding is about.
#[derive(Clone, Copy, PartialEq)]
pub struct Subject {
    /// Its index among the traces.
    pub trace: usize,
    /// The same for an attribute in every call about its resource.
    pub attribute: Option<Fingerprint>,
}

pub fn candidates(evidence: &Evidence) -> Vec<Candidate> {
    let found = match evidence
        .call
        .and_then(|call| evidence.run.workplaces().displacement(call))
    {
        // In another account, nothing that a refresh finds is about the resource.
        Some(displacement) => Vec::from_iter(
            wrong_account::describe(evidence, displacement).map(|finding| (finding, About::Call)),
        ),
        None => of_all_rules(evidence),
    };
    let found = found.into_iter().filter_map(|(finding, about)| {
        let finding = interference::on_substituted_answers(finding, about, evidence)?;
        let finding = placed(
            interference::under_experiment(finding, about, evidence),
            about,
            evidence,
        );
        Some(Candidate { finding, about })
    });
    found.collect()
}

fn of_all_rules(evidence: &Evidence) -> Vec<(Finding, About)> {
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
        found.push((
            finding,
            About::Breach(trace.map(|trace| Subject::at(trace, evidence))),
        ));
    }
    found.extend(of_values(evidence));
    found.extend(of_incidents(evidence));
    if evidence.call.is_some_and(|call| call.is_finished) {
        found.extend(best(|rule| rule.of_call?(evidence)).map(|finding| (finding, About::Call)));
    }
    let warnings = api_warning::detect(
        evidence,
        &Vec::from_iter(found.iter().map(|(finding, _)| finding)),
    );
    found.extend(
        warnings
            .into_iter()
            .map(|finding| (finding, About::Incident { is_symptom: false })),
    );
    found
}

impl Subject {
    fn at(trace: usize, evidence: &Evidence) -> Self {
        let attribute = evidence.call.zip(evidence.traces[trace].attribute);
        Self {
            trace,
            attribute: attribute.map(|(call, own)| fingerprint((call.resource, own.id()))),
        }
    }
}

/// With its resource, and what Terraform said of that.
fn placed(finding: Finding, about: About, evidence: &Evidence) -> Finding {
    let is_of_failure = finding.explains_failure
        || matches!(about, About::Call | About::Incident { is_symptom: true });
    let address = evidence.call.map(|call| call.address.clone());
    let field = finding.attribute.as_deref().or(finding.pointer.as_deref());
    let what = field.map_or_else(|| finding.message.clone(), without_indexes);
    Finding {
        resources: address.iter().chain(&finding.resources).cloned().collect(),
        resource: address,
        unit: evidence.call.and_then(|call| call.unit).map(str::to_owned),
        edits: Vec::from_iter(corrections::edit(
            &finding,
            about.subject().map(|own| &evidence.traces[own.trace]),
            evidence,
        )),
        cause: finding.cause.or(Some(fingerprint((
            evidence.call.map(|call| call.block()),
            what,
        )))),
        terraform_error: finding
            .terraform_error
            .or_else(|| is_of_failure.then(|| evidence.error())?),
        ..finding
    }
}

/// One finding stands for a whole column, and for all the values of a block that is missing or extra.
fn of_values(evidence: &Evidence) -> Vec<(Finding, About)> {
    let (mut found, mut judged) = (Vec::new(), HashMap::default());
    for (index, value) in evidence.values().enumerate() {
        let Some(group) = value
            .trace
            .attribute
            .map(|own| own.group)
            .or(value.trace.sent.map(|link| link.field.column()))
        else {
            continue;
        };
        let known = judged.get(&group).copied();
        if known > Some(Proof::Suspicion) {
            continue;
        }
        if let Some(first) = first_break(&value).filter(|first| Some(first.proof) > known) {
            judged.insert(group, first.proof);
            found.push((
                rules::table::finding(first, &value),
                About::Value(Subject::at(index, evidence)),
            ));
        }
    }
    found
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
