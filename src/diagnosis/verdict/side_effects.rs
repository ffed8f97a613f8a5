//! What an update did beyond the change that was planned.

use super::{Break, Fault, Proof};
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::links::Link;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::vocabulary::SERVER_OWNED;
use crate::wire::value::{self, name, text_fingerprint};

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    value.of.call.filter(|call| call.updates())?;
    let attribute = value.attribute()?;
    if value.of.ended_badly() {
        Fault::KeptAfterFailure.by(proof_of_keeping(value, &attribute)?)
    } else if is_wiped(value, &attribute) {
        Fault::Wiped.by(Proof::Contradiction)
    } else {
        leaves_old_object(value)?.then(|| Fault::Readdressed.by(Proof::Contradiction))?
    }
}

pub fn check_race<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let (race, wanted) = value.of.lost_race.as_ref().zip(value.attribute()?.wanted)?;
    let proof = if value.of.error().is_some() {
        Proof::Failure
    } else {
        Proof::Contradiction
    };
    std::ptr::eq(wanted, race.value).then(|| Fault::Raced.by(proof))?
}

/// The next refresh mends that, unless the API does not tell of the value.
fn proof_of_keeping(value: &ValueEvidence, attribute: &Attribute) -> Option<Proof> {
    let is_stored = attribute
        .wanted
        .zip(attribute.stored)
        .is_some_and(|(wanted, stored)| wanted.is_written_like(stored));
    let was_refused = match value.sent() {
        Some(sent) => !sent.message.digest.succeeded(),
        None => {
            value.of.traffic.whole
                && !value
                    .of
                    .traffic
                    .writes
                    .iter()
                    .any(|own| own.digest.succeeded())
        }
    };
    if value.of.has_swallowed()
        || !(attribute.configured && attribute.changes() && is_stored && was_refused)
    {
        return None;
    }
    let is_never_read = value.trace.earlier.is_none()
        && value
            .of
            .traffic
            .earlier
            .iter()
            .any(|read| read.is_identified && read.whole);
    Some(if is_never_read {
        Proof::Contradiction
    } else {
        Proof::Suspicion
    })
}

/// The plan keeps a value that nobody configured, no request has it, and afterwards the API has none.
fn is_wiped(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let is_kept_by_plan =
        !attribute.configured && attribute.wanted.is_some() && !attribute.changes();
    let had_it = |link: &Link| {
        link.is_sure() && !link.field.is_zero() && attribute.field.compare(link.field).is_same()
    };
    let Some(before) = value
        .trace
        .earlier
        .filter(|link| is_kept_by_plan && had_it(link))
    else {
        return false;
    };
    let is_there = |message: &Message| {
        message.digest.place.is_some() && message.digest.place == before.message.digest.place
    };
    let is_gone = match value.returned() {
        Some(after) => after.field.is_zero() && is_there(after.message),
        None => value.of.own_read().is_some_and(is_there),
    };
    // A zero that is sent has a rule of its own, unless it is another resource that loses its value.
    let is_left_out = |sent: Link| {
        sent.field.value.is_null() || (sent.field.is_zero() && value.other_setter().is_some())
    };
    is_gone
        && value.of.traffic.writes.iter().any(is_there)
        && value.sent().is_none_or(is_left_out)
        && !is_servers_own(value, attribute)
        && !may_follow_a_change(value, attribute)
}

fn is_servers_own(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let is_computed = value
        .of
        .call
        .is_some_and(|call| call.change.is_computed_only(&attribute.field.top().text));
    is_computed && name::ends_with(&attribute.field.name().text, SERVER_OWNED)
}

/// As an old name does when its successor is changed.
fn may_follow_a_change(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let mut others = value.of.traces.iter().filter_map(|trace| trace.attribute);
    others.any(|other| {
        other.changes()
            && other
                .field
                .name()
                .core
                .iter()
                .any(|word| attribute.field.name().core.contains(word))
    })
}

/// No request of the update speaks of the value that the object was known by.
fn leaves_old_object(value: &ValueEvidence) -> Option<bool> {
    let evidence = value.of;
    let write = evidence
        .digests
        .iter()
        .find(|digest| !digest.is_read() && value.is_new_address_in(digest))?;
    let old = value::text(&value.attribute()?.prior?.value);
    let mut clues = evidence
        .digests
        .iter()
        .filter_map(|digest| digest.clues.as_ref());
    let is_mentioned = clues.any(|clues| clues.values.contains(&text_fingerprint(&old)));
    let is_named_by_it = write.asked.first()
        == Some(&text_fingerprint(&value::text(
            &value.attribute()?.wanted?.value,
        )));
    Some(write.succeeded() && is_named_by_it && !is_mentioned && evidence.traffic.whole)
}
