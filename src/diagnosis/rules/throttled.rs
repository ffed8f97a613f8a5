use crate::diagnosis::calls::problem::ProblemKind;
use crate::diagnosis::calls::triage::Incident;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding};
use crate::diagnosis::rules::definition::Definition;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "throttled",
    summary: "the API limits the rate of calls",
    detail: "\
The API answered 429, or with a code such as `Throttling`. All of one host's refusals are one finding. It \
is an error if a call never went through, and the provider is to blame for giving up. It is a note if \
every call was retried with success.",
    example: "PUT /clients/7 was rate limited: 429: Too many requests",
    next_step: "Apply again with a lower `-parallelism`, or raise the provider's retry limit if it has one.",
    of_incident: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence, incident: &Incident) -> Option<Finding> {
    if incident.problem.kind != ProblemKind::Throttled {
        return None;
    }
    let blame = if incident.matters() {
        Blame::Provider
    } else {
        Blame::Api
    };
    let message = format!(
        "{} was rate limited: {}",
        evidence.run.label(incident.digest.id),
        incident.problem
    );
    Some(Finding {
        cause: Some(fingerprint(incident.digest.host)),
        help: incident
            .matters()
            .then(|| "It gave up before the call went through. Try a lower -parallelism.".into()),
        ..RULE.about_incident(evidence, incident, blame, message)
    })
}
