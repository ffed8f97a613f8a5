use crate::diagnosis::calls::problem::ProblemSource;
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::Severity;
use crate::diagnosis::finding::{Blame, Finding};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::GAVE_UP;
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
    of_call: Some(detect_silence),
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

/// A log has no line for an answer that never came: only the same request again, until the provider gives up.
fn detect_silence(evidence: &Evidence) -> Option<Finding> {
    evidence
        .error()
        .filter(|error| GAVE_UP.occur_in(error) && evidence.failure.is_none())?;
    let (run, last) = (evidence.run, evidence.digests.last()?);
    let is_unanswered = |id| {
        run.traffic
            .summary(id)
            .is_some_and(|own| own.ended.is_none())
    };
    let attempts = evidence
        .digests
        .iter()
        .rev()
        .take_while(|own| own.route == last.route && is_unanswered(own.id));
    let attempts = Vec::from_iter(attempts.map(|own| own.id));
    let host = run
        .traffic
        .summary(last.id)
        .filter(|_| attempts.len() > 1)?
        .url
        .authority();
    let message = format!(
        "{host} never answered {}, which was sent {} times",
        run.label(last.id),
        attempts.len()
    );
    let finding = Finding {
        exchanges: attempts,
        cause: Some(last.host),
        ..RULE.finding(Severity::Error, Blame::Unknown, message)
    };
    Some(finding.with_help("Check that this host can be reached: a firewall, a proxy or a private network may let only others through."))
}
