use super::violations;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::{contract, named};
use crate::diagnosis::finding::{Blame, Finding, Step, TrailEntry};
use crate::diagnosis::rules::definition::Definition;
use crate::model::resource::Diagnostic;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "unexplained-failure",
    summary: "a resource failed, and no other rule says why",
    detail: "\
The provider returned an error, and none of the resource's requests was refused. Most often the provider \
could not use an answer, or checked something itself after a look-up. The finding has Terraform's error \
and the last exchanges. It is an error. The provider is to blame if the error is Go's, a decoder's or the \
plugin library's, if Terraform refuses its plan or its result, if a refresh or a delete fails because the object is gone, or if a data source misses \
the one object that fits. Otherwise the blame is unknown.",
    example: "\
the read failed: decoding response: json: cannot unmarshal object into Go value of type string
returned #4  GET /pools/7   200",
    next_step: "\
Read the error beside the last answer: `tfwire show ID` prints it.",
    of_call: Some(detect),
    is_fallback: true,
    ..Definition::BLANK
};

const LAST_EXCHANGES: usize = 3;

fn detect(evidence: &Evidence) -> Option<Finding> {
    let (call, error) = (evidence.call?, evidence.error()?);
    let last = &evidence.digests[evidence.digests.len().saturating_sub(LAST_EXCHANGES)..];
    let violation = contract::violation(evidence);
    // With no error of the provider's, it is Terraform that refuses its result.
    let is_bad_result = call.errors().next().is_none() && !call.has(Diagnostic::INTERRUPTED);
    let blame = if violation.is_some() || is_bad_result {
        Blame::Provider
    } else {
        Blame::Unknown
    };
    let kind_of_error = call.errors().next().map(|error| match call.change.address {
        Some(_) => error.summary.split(['(', '"', ':']).next(),
        None => Some(&*error.summary),
    });
    let no_evidence = || {
        last.is_empty().then(|| "None of the recorded requests is known to be its own, so there is only the error to go by.".into())
    };
    let finding = Finding {
        attribute: named::attribute(evidence),
        cause: Some(fingerprint((call.block(), kind_of_error))),
        help: violation.map(violations::help).or_else(no_evidence),
        ..RULE.finding(
            evidence.severity_of_failure(),
            blame,
            format!("{} failed: {error}", call.step()),
        )
    };
    Some(
        finding
            .with_trail(last.iter().filter_map(|digest| entry(evidence, digest)))
            .with_note(super::rejected_success::orphan_note(evidence)),
    )
}

fn entry(evidence: &Evidence, digest: &Digest) -> Option<TrailEntry> {
    let summary = evidence.run.traffic.summary(digest.id)?;
    let outcome = match (&digest.problem, summary.status) {
        (Some(problem), _) => problem.to_string(),
        (None, Some(status)) => status.to_string(),
        (None, None) => "(no answer)".to_owned(),
    };
    let text = format!("{}   {outcome}", summary.label());
    let pointer = digest
        .problem
        .as_ref()
        .and_then(|own| own.pointer.as_deref());
    Some(TrailEntry::new(Step::Returned, Some(digest.id), text).quoting_answer(pointer))
}
