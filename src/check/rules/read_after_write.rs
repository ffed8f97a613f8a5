use super::Explanation;
use crate::correlate::triage::Incident;
use crate::finding::{Blame, Finding, Rule, Step, TrailEntry};

pub const EXPLANATION: Explanation = Explanation {
    summary: "an object is not found right after it was created",
    detail: "\
A create succeeded, and a call for the same object then got \"not found\". Usually the API is eventually \
consistent, and the provider did not wait. Probes for parts of an object that was found, and reads after \
a delete, are not reported. It is an error, or a note if a retry found the object.",
    example: "\
sent     #2  POST /groups
returned #3  GET /groups/00g4   404: No group with id 00g4",
    next_step: "\
The object probably exists, though the state may not have it: import it before you apply again. Ask the \
provider to retry this read.",
};

/// `create` and `call` name the two exchanges.
pub fn judge(incident: &Incident, create: &str, call: &str) -> Finding {
    let message = format!("{call} did not find what {create} had just created");
    let mut finding = incident.finding(Rule::ReadAfterWrite, Blame::Api, message);
    let created = incident.created_by.map(|fact| fact.id);
    finding.exchanges.extend(created);
    finding.trail = vec![
        TrailEntry {
            step: Step::Sent,
            exchange: created,
            text: create.to_owned(),
        },
        TrailEntry {
            step: Step::Returned,
            exchange: Some(incident.fact.id),
            text: format!("{call}   {}", incident.problem),
        },
    ];
    finding.help = incident.matters().then(|| {
        "The provider did not wait for it to appear. It may exist outside the state.".into()
    });
    finding
}
