use super::Explanation;
use crate::correlate::triage::Incident;
use crate::finding::{Blame, Finding, Rule};

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API limits the rate of calls",
    detail: "\
The API answered 429, or with a code such as `Throttling`. All of one host's refusals are one finding. It \
is an error if a call never went through, and the provider is to blame for giving up. It is a note if \
every call was retried with success.",
    example: "PUT /clients/7 was rate limited: 429: Too many requests",
    next_step: "Apply again with a lower `-parallelism`, or raise the provider's retry limit if it has one.",
};

pub fn judge(incident: &Incident, call: &str) -> Finding {
    let blame = if incident.matters() {
        Blame::Provider
    } else {
        Blame::Api
    };
    let message = format!("{call} was rate limited: {}", incident.problem);
    let mut finding = incident.finding(Rule::Throttled, blame, message);
    finding.help = incident
        .matters()
        .then(|| "It gave up before the call went through. Try a lower -parallelism.".into());
    finding
}
