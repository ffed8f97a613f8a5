use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::SCOPES;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::triage::Incident;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::contract;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, TrailEntry};
use crate::diagnosis::rules::trail;
use crate::wire::value::id::tail;
use crate::wire::value::{self, name, text_fingerprint};

pub const RULE: Definition = Definition {
    name: "read-after-write",
    summary: "an object is not found right after it was created",
    detail: "\
A create succeeded, and a call for the same object then got \"not found\", or a look-up got an empty \
list. Usually the API is eventually consistent, and the provider did not wait. If the provider asks for \
another id than it was given, or looks in another place by its query, it is to blame. It is an error. A retry that found the object, probes for \
parts of an object that was found, and reads after a delete are not reported.",
    example: "\
sent     #2  POST /groups
returned #3  GET /groups/00g4   404: No group with id 00g4",
    next_step: "\
The object probably exists, though the state may not have it: import it before you apply again. Ask the \
provider to retry this read.",
    of_incident: Some(detect),
    of_call: Some(detect_in_list),
    ..Definition::BLANK
};

const ELSEWHERE: &str = "The provider looks for it in another place than it put it. Report it.";

fn detect(evidence: &Evidence, incident: &Incident) -> Option<Finding> {
    let create = incident.created_by.filter(|_| {
        incident.matters()
            && contract::violation(evidence).is_none()
            && super::refusals::of_empty_segment(evidence, incident).is_none()
    })?;
    let (made, asked) = (
        evidence.run.label(create.id),
        evidence.run.label(incident.digest.id),
    );
    let (blame, message, help) = match right_id(evidence, create, incident.digest) {
        Some(id) => (
            Blame::Provider,
            format!("{asked} asks for another id than {id}, which {made} had just created"),
            "The provider stored the wrong id. Report it.",
        ),
        None if let Some(parameter) = lost_parameter(evidence, create, incident.digest) => (
            Blame::Provider,
            format!("{asked} lacks `{parameter}`, with which {made} had just created the object"),
            ELSEWHERE,
        ),
        None if let Some((name, [then, now])) =
            changed_parameter(evidence, create, incident.digest) =>
        {
            (
                Blame::Provider,
                format!(
                    "{asked} has `{name}={now}`, and {made} had just created the object with `{name}={then}`"
                ),
                ELSEWHERE,
            )
        }
        None => (
            Blame::Api,
            format!("{asked} did not find what {made} had just created"),
            "The provider did not wait for it to appear. Ask it to retry this read.",
        ),
    };
    let finding = Finding {
        exchanges: vec![create.id, incident.digest.id],
        trail: vec![
            TrailEntry::new(Step::Sent, Some(create.id), made),
            trail::refusal(evidence, incident),
        ],
        ..RULE.about_incident(evidence, incident, blame, message)
    };
    Some(
        finding
            .with_note(super::rejected_success::orphan_note(evidence))
            .with_help(help),
    )
}

/// A query parameter of the create that has a configured value, and that the read does not repeat.
fn lost_parameter<'a>(evidence: &Evidence<'a>, create: &Digest, read: &Digest) -> Option<&'a str> {
    let configured = evidence.traces.iter().filter(|trace| {
        trace.is_configured()
            && !trace
                .attribute
                .is_some_and(|own| evidence.is_own_name(own.field))
    });
    let mut in_query = configured
        .filter_map(|trace| trace.sent)
        .filter(|sent| sent.message.digest.id == create.id && sent.field.origin == Origin::Query);
    let clues = read.clues.as_ref()?;
    let lost = in_query.find(|sent| {
        sent.field.is_distinctive()
            && !clues
                .values
                .contains(&text_fingerprint(&value::text(&sent.field.value)))
    })?;
    // A create with no body has all its settings in the query.
    lost.message
        .fields
        .iter()
        .any(Field::is_in_body)
        .then_some(&lost.field.name().text)
}

/// A query parameter that both have, with the create's value and the read's.
fn changed_parameter(
    evidence: &Evidence,
    create: &Digest,
    read: &Digest,
) -> Option<(String, [String; 2])> {
    let [made, asked] = [create, read].map(|own| evidence.run.traffic.summary(own.id));
    let asked = &asked?.url;
    let mut places = made?
        .url
        .query_pairs()
        .filter(|(key, _)| name::ends_with(key, SCOPES));
    places.find_map(|(key, then)| {
        let (_, now) = asked
            .query_pairs()
            .find(|(own, now)| *own == key && *now != then)?;
        Some((key.into(), [then.into(), now.into()]))
    })
}

/// The new object's id, if the read asks for another: the object was found by it, or the read has none of its ids.
fn right_id<'a>(evidence: &Evidence, create: &'a Digest, read: &Digest) -> Option<&'a str> {
    let id = create.new_id.as_deref()?;
    let wanted = read.asked.first()?;
    let is_job = |id: &str| {
        evidence.digests.iter().any(|poll| {
            poll.succeeded()
                && poll.asked.first() == Some(&text_fingerprint(tail(id)))
                && poll.above != read.above
        })
    };
    let is_other_kind = evidence.digests.iter().any(|other| {
        other.succeeded()
            && other.is_read()
            && other.asked.first() == Some(wanted)
            && other.above != read.above
            && other.above.is_some()
    });
    let was_found = evidence.digests.iter().any(|other| {
        other.succeeded()
            && other.is_read()
            && other.above == read.above
            && other.above.is_some()
            && other.asked.first() != Some(wanted)
    });
    let is_unknown = !evidence
        .digests
        .iter()
        .any(|other| other.id < read.id && other.given.contains(wanted))
        && !create.asked.contains(wanted);
    let is_named = evidence.call.is_some_and(|call| {
        crate::wire::value::tree::scalars(Some(&call.change.configured.value))
            .iter()
            .any(|scalar| scalar.fingerprint() == *wanted)
    });
    let is_wrong = is_other_kind
        || (*wanted != text_fingerprint(tail(id))
            && (was_found || (is_unknown && !is_named && read.above == create.place)));
    is_wrong.then_some(if is_job(id) { "the new object's" } else { id })
}

/// The provider looks its new object up in a list, gets an empty one, and ends without a state.
fn detect_in_list(evidence: &Evidence) -> Option<Finding> {
    let call = evidence.call.filter(|call| {
        (call.change.new.is_absent() || call.error().is_some()) && evidence.failure.is_none()
    })?;
    let create = evidence.created()?;
    let severity = if call.left_no_state() || call.error().is_some() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let is_empty = |read: &Message| {
        read.fields.iter().all(Field::is_zero) && read.fields.iter().any(Field::is_list)
    };
    let reads = &evidence.traffic.reads;
    let read = reads.last().filter(|_| reads.iter().all(is_empty))?;
    let message = format!(
        "{} lists nothing, though {} had just created the object",
        read.label, create.label
    );
    let finding = Finding {
        exchanges: vec![create.digest.id, read.digest.id],
        trail: vec![
            TrailEntry::new(Step::Sent, Some(create.digest.id), create.label.clone()),
            trail::answer(read, ""),
        ],
        ..RULE.finding(severity, Blame::Api, message)
    };
    Some(finding.with_note(super::rejected_success::orphan_note(evidence)))
}
