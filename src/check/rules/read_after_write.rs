use serde_json::Value;

use super::Explanation;
use crate::correlate::field::Field;
use crate::correlate::message::Message;
use crate::correlate::story::Story;
use crate::correlate::triage::Incident;
use crate::finding::{Blame, Finding, Rule, Severity, Step, TrailEntry};
use crate::operation::Effect;
use crate::resource::Action;

pub const EXPLANATION: Explanation = Explanation {
    summary: "an object is not found right after it was created",
    detail: "\
A create succeeded, and a call for the same object then got \"not found\". Usually the API is eventually \
consistent, and the provider did not wait. Probes for parts of an object that was found, and reads after \
a delete, are not reported. It is an error, or a note if a retry found the object. A lookup \
that returns an empty list, for a resource that then has no state, is a warning.",
    example: "\
sent     #2  POST /groups
returned #3  GET /groups/00g4   404: No group with id 00g4",
    next_step: "\
The object probably exists, though the state may not have it: import it before you apply again. Ask the \
provider to retry this read.",
};

/// The provider looks its new object up in a list, gets an empty one, and ends without a state.
pub fn detect_in_list(story: &Story) -> Option<Finding> {
    let is_lost = story
        .change()
        .is_some_and(|change| change.action == Action::Create && change.new.is_absent());
    let create = story
        .writes
        .iter()
        .find(|write| write.fact.effect == Effect::Create)?;
    let is_empty = |read: &Message| {
        read.fields.iter().all(Field::is_zero)
            && read
                .fields
                .iter()
                .any(|field| field.values().any(Value::is_array))
    };
    let read = story
        .reads
        .last()
        .filter(|_| is_lost && story.failure.is_none() && story.reads.iter().all(is_empty))?;
    let message = format!(
        "{} lists nothing, though {} had just created the object",
        read.label, create.label
    );
    let mut finding = Finding::new(Rule::ReadAfterWrite, Severity::Warning, Blame::Api, message);
    finding.exchanges = vec![create.fact.id, read.fact.id];
    let entry = |step, message: &Message| TrailEntry {
        step,
        exchange: Some(message.fact.id),
        text: message.label.clone(),
    };
    finding.trail = vec![entry(Step::Sent, create), entry(Step::Returned, read)];
    Some(finding)
}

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
