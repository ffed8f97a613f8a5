use super::Explanation;
use crate::correlate::triage::Incident;
use crate::finding::{Blame, Finding, Rule};

pub const EXPLANATION: Explanation = Explanation {
    summary: "DNS, TCP or TLS failed, on either side",
    detail: "\
A call got no whole answer: the name did not resolve, the connection was refused or broke, a certificate \
was not trusted, or the client gave up. The client saw the same kind of failure, and tfwire never repeats \
a request. It is an error, a warning if the client ended it, and a note if a retry went through.",
    example: "POST /clusters on api.test got no whole answer: the connection was refused",
    next_step: "\
Check the endpoint and the network. If a write broke off after it was sent, it may have taken effect: \
look before you apply again.",
};

pub fn judge(incident: &Incident, call: &str, host: &str) -> Finding {
    let message = format!(
        "{call} on {host} got no whole answer: {}",
        incident.problem.message
    );
    Finding {
        // What came of the body gives no reason.
        marks: Vec::new(),
        ..incident.finding(Rule::ConnectionFailed, Blame::Unknown, message)
    }
}
