use crate::diagnosis::calls::problem::ProblemSource;
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding};
use crate::diagnosis::rules::definition::Definition;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "connection-failed",
    summary: "DNS, TCP or TLS failed, on either side",
    detail: "\
A call got no whole answer: the name did not resolve, the connection was refused or broke, a certificate \
was not trusted, or the client gave up. The client saw the same kind of failure, and tfwire never repeats \
a request. It is an error, a warning if the client ended it, and a note if a retry went through.",
    example: "POST /clusters on api.test got no whole answer: the connection was refused",
    next_step: "\
Check the endpoint and the network. If a write broke off after it was sent, it may have taken effect: \
look before you apply again.",
    of_incident: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence, incident: &Incident) -> Option<Finding> {
    let problem = incident.problem;
    if !matches!(problem.source, ProblemSource::Connection(_))
        || incident.consequence == Consequence::Expected
    {
        return None;
    }
    let summary = evidence.run.traffic.summary(incident.digest.id)?;
    let host = summary.url.authority();
    let message = format!(
        "{} on {host} got no whole answer: {}",
        summary.label(),
        problem.message
    );
    // Sizes and times aside, the message tells a reset from a stall.
    let words: Vec<_> = problem
        .message
        .split(' ')
        .filter(|word| !word.contains(char::is_numeric))
        .collect();
    Some(Finding {
        // What came of the body gives no reason.
        marks: Vec::new(),
        cause: Some(fingerprint((host, problem.source, words))),
        ..RULE.about_incident(evidence, incident, Blame::Unknown, message)
    })
}
