//! From the plan to the request: did the provider send what Terraform asked for?

use serde_json::Value;

use super::{Break, Fault, Proof, spelling, unrequested};
use crate::diagnosis::calls::problem::ProblemKind;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::{Certainty, Link};
use crate::wire::value::{self, Comparison, Respelling};

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let by_name = || misspelled(value);
    let by_value = || {
        uncleared(value)
            .or_else(|| unrequested::check(value))
            .or_else(|| not_as_wanted(value))
    };
    by_name().or_else(|| value.is_applied().then(by_value)?)
}

fn not_as_wanted<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let attribute = value
        .attribute()
        .filter(|own| own.configured || (own.is_lost() && own.changes()))?;
    let wanted = attribute
        .wanted
        .filter(|wanted| !wanted.is_document || value.trace.sent.is_some())?;
    let sent = value
        .trace
        .sent
        .filter(|sent| sent.certainty > Certainty::Guessed || !attribute.is_lost());
    match sent {
        // An update that sends nothing leaves the old spelling, which is no normalization.
        None if spelling::is_unsent_edit(value) => Fault::Dropped(None).by(Proof::Symptom),
        // Some APIs want a text in quotes, and then the provider has to take them off again.
        Some(sent) if is_left_quoted(&attribute, sent) => {
            Fault::Altered(slip(value, wanted, sent.field)).by(Proof::Symptom)
        }
        // Whatever the request shows was a translation.
        _ if value.has_arrived() => None,
        None => Fault::Dropped(None).by(proof_of_dropping(value, &attribute, wanted)?),
        Some(sent) if sent.is_sure() && sent.comparison.is_different() => {
            altered(value, wanted, sent)
        }
        Some(_) => None,
    }
}

fn is_left_quoted(attribute: &Attribute, sent: Link) -> bool {
    attribute
        .symptom
        .is_some_and(|own| own.comparison == Comparison::Respelled(Respelling::Quotes))
        && attribute
            .stored
            .is_some_and(|stored| stored.is_written_like(sent.field))
}

/// An attribute that is not sent may only steer the provider, or equal the API's default.
fn proof_of_dropping(
    value: &ValueEvidence,
    attribute: &Attribute,
    wanted: &Field,
) -> Option<Proof> {
    let (evidence, traffic) = (value.of, value.of.traffic);
    if !traffic.whole || evidence.has_swallowed() {
        return None;
    }
    let proof = match value.returned() {
        Some(returned) if !wanted.compare(returned.field).is_different() => None,
        Some(_) if attribute.is_lost() => return Some(Proof::Symptom),
        Some(_) if evidence.ended_badly() => None,
        // A state that kept the value may know a translation that the wire does not show.
        Some(returned) => {
            let is_plain = returned.is_by_name()
                && !traffic.writes.is_empty()
                && attribute.changes()
                && (wanted.is_plainly_other(returned.field) || returned.field.is_blank());
            (!attribute.has_state || is_plain).then_some(Proof::Contradiction)
        }
        None if evidence.objection().is_some() => {
            (attribute.changes() && is_missed(value, attribute)).then_some(Proof::Failure)
        }
        // A masked value may have gone out in pieces.
        None => {
            let is_certain =
                attribute.symptom.is_some_and(|own| own.is_confirmed) || !traffic.writes.is_empty();
            (attribute.configured && attribute.is_lost() && is_certain && !wanted.is_hidden())
                .then_some(Proof::Symptom)
        }
    };
    proof.filter(|_| !traffic.mentions(wanted))
}

/// Whether the API refused the call for want of the value.
fn is_missed(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let (evidence, field) = (value.of, attribute.field);
    let Some((call, (write, _))) = evidence.call.zip(evidence.refusal()) else {
        return false;
    };
    let is_empty_parent =
        |sent: &Field| Some(sent.name().key()) == field.parent_key() && sent.is_blank();
    let is_blank_namesake = |sent: &Field| {
        sent.name().key() == field.name().key() && sent.is_blank() && !field.is_blank()
    };
    let names_nothing = || {
        evidence
            .failure
            .is_some_and(|failure| evidence.subject_of(failure).is_none())
    };
    value.is_objected_to(field)
        || write.fields.iter().any(is_empty_parent)
        || (write.fields.iter().any(is_blank_namesake) && names_nothing())
        || (evidence
            .run
            .history
            .borrow()
            .is_sent_by_peer(call, attribute)
            && names_nothing())
}

fn altered<'a>(value: &ValueEvidence<'a>, wanted: &'a Field, sent: Link<'a>) -> Option<Break<'a>> {
    let attribute = value.attribute()?;
    let lost = wanted.lost_in(sent.field);
    let is_part =
        wanted.is_list() && !sent.field.is_zero() && sent.field.lost_in(wanted).is_empty();
    if let Some(&item) = lost.first().filter(|_| is_part && value.of.traffic.whole) {
        let lacks_it = |link: Link| !wanted.lost_in(link.field).is_empty();
        let proof = match attribute.is_lost() {
            true => Some(Proof::Symptom),
            false => value
                .returned()
                .is_some_and(lacks_it)
                .then_some(Proof::Contradiction),
        };
        return Fault::Dropped(Some(item))
            .by(proof.filter(|_| !value.of.traffic.mentions_item(item))?);
    }
    let slip = slip(value, wanted, sent.field);
    // A word may be translated, as `small` into `S1`, and then the state has the configured one.
    let is_plain =
        wanted.is_plainly_other(sent.field) && !wanted.value.as_str().is_some_and(value::is_words);
    let proof = if attribute.is_lost() {
        Proof::Symptom
    } else if (value.is_objected_to(sent.field) && !lost.is_empty())
        || is_refused_blank(value, sent)
    {
        Proof::Failure
    } else if slip.is_some()
        || (is_plain && sent.is_by_name())
        || (sent.field.is_zero() && (!attribute.has_state || is_never_seen(value, wanted, sent)))
    {
        Proof::Contradiction
    } else {
        return None;
    };
    if sent.field.value.is_null() {
        Fault::Dropped(None)
    } else {
        Fault::Altered(slip)
    }
    .by(proof)
}

/// The state keeps a new value that no request and no answer has, so it is only the plan's copy.
fn is_never_seen(value: &ValueEvidence, wanted: &Field, sent: Link) -> bool {
    let (traffic, is_new) = (
        value.of.traffic,
        value
            .attribute()
            .is_some_and(|own| own.configured && own.changes()),
    );
    let is_unanswered = value.returned().is_none_or(|link| link.field.is_zero());
    is_new
        && is_unanswered
        && sent.is_by_name()
        && traffic.whole
        && wanted.is_distinctive()
        && !wanted.is_hidden()
        && !wanted.is_document
        && !traffic.mentions(wanted)
        && !super::answering::leaves_choice(wanted)
}

/// The API refused the request in which the value is blank, and speaks of no other.
fn is_refused_blank(value: &ValueEvidence, sent: Link) -> bool {
    let failure = value.of.failure.filter(|own| {
        own.digest.id == sent.message.digest.id && own.problem.kind == ProblemKind::Invalid
    });
    sent.field.is_blank()
        && failure.is_some_and(|own| {
            value
                .of
                .subject_of(own)
                .is_none_or(|subject| std::ptr::eq(subject.trace, value.trace))
        })
}

/// How the sent value was spoiled, if it bears the mark of a known mistake.
fn slip(value: &ValueEvidence, wanted: &Field, sent: &Field) -> Option<&'static str> {
    // Single precision keeps about seven digits.
    let is_rounded = |a: f64, b: f64| a.abs() >= 1e6 && (a - b).abs() <= a.abs() * 1e-6;
    match wanted.number().zip(sent.number()) {
        Some((a, b)) if a == b && wanted.name().unit != sent.name().unit => {
            Some("the number is not converted to the field's unit")
        }
        Some((a, b)) if is_rounded(a, b) => Some("it has been through a floating-point number"),
        Some((a, b)) if a.fract() != 0.0 && a.trunc() == b => Some("its fraction is cut off"),
        _ if is_of_another_block(value, wanted, sent) => Some("that is another block's value"),
        _ => {
            let mut items = wanted.items().iter().zip(sent.items());
            items.find_map(|(before, after)| value::damage(before.as_str()?, after.as_str()?))
        }
    }
}

fn is_of_another_block(value: &ValueEvidence, wanted: &Field, sent: &Field) -> bool {
    let mut others = value
        .of
        .traces
        .iter()
        .filter_map(|trace| trace.attribute?.wanted);
    wanted.row.is_some()
        && !sent.is_zero()
        && others.any(|other| other.path.id == wanted.path.id && other.is_written_like(sent))
}

/// The plan removes a value or some items of a list, and no request says so.
fn uncleared<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let (attribute, traffic) = (value.attribute()?, value.of.traffic);
    let prior = taken_away(&attribute, value.returned())
        .filter(|_| traffic.whole && !value.of.ended_badly())?;
    let removed = prior.beyond(attribute.wanted);
    let still_has = |field: &Field| {
        let gone = value::unmatched(prior.items(), field.items()).unwrap_or_default();
        removed.iter().any(|item| !gone.contains(item))
            || (!prior.is_list() && prior.compare(field).is_same())
    };
    // Sending the old value again does not clear it either.
    let is_cleared = value.sent().is_some_and(|sent| !still_has(sent.field));
    if is_cleared
        || traffic
            .writes
            .iter()
            .any(|write| asks_removal(write, prior, &removed))
    {
        return None;
    }
    // A field that lacked the value before the update too is not where the API keeps it.
    let is_its_field = value
        .trace
        .earlier
        .is_none_or(|before| still_has(before.field));
    let on_api = value
        .returned()
        .filter(|link| is_its_field && !value.is_outdated(link))
        .map(|link| still_has(link.field));
    let in_state = attribute
        .has_state
        .then(|| attribute.stored.is_some_and(still_has));
    let is_wanted_elsewhere = || {
        let mut others = value
            .of
            .traces
            .iter()
            .filter_map(|other| other.attribute?.wanted);
        others.any(|other| {
            other.name().key() == prior.name().key()
                && (still_has(other) || other.column() != prior.column())
        })
    };
    let has_written = !traffic.writes.is_empty();
    Fault::Uncleared.by(match (on_api, in_state) {
        (Some(true), Some(true)) => Proof::Symptom,
        (None, Some(true)) if has_written => Proof::Symptom,
        (Some(true), None) => Proof::Contradiction,
        // A flag or a small number may be the API's default.
        (Some(true), Some(false))
            if has_written && prior.is_distinctive() && !is_wanted_elsewhere() =>
        {
            Proof::Contradiction
        }
        _ => return None,
    })
}

/// The earlier value, if the plan removes it or some of its items.
fn taken_away<'a>(attribute: &Attribute<'a>, returned: Option<Link>) -> Option<&'a Field> {
    let prior = attribute
        .prior
        .filter(|prior| !prior.is_zero() && !prior.is_document)?;
    let is_removal = match attribute.wanted {
        None => !attribute.unknown,
        Some(wanted) if wanted.is_zero() => !attribute.configured || wanted.is_list(),
        Some(wanted) => {
            // If the new items did not arrive either, the whole change was dropped.
            let has_new_items = |own: &Field| wanted.beyond(Some(own)).is_empty();
            prior.is_list()
                && !prior.beyond(Some(wanted)).is_empty()
                && (has_new_items(prior) || returned.is_some_and(|link| has_new_items(link.field)))
        }
    };
    is_removal.then_some(prior)
}

/// A request that takes something away names the attribute, one of the items, or its block.
fn asks_removal(write: &Message, prior: &Field, removed: &[&Value]) -> bool {
    let name = Value::from(prior.name().text.as_str());
    let names_it =
        |field: &Field| field.holds(&name) || removed.iter().any(|item| field.holds(item));
    write.digest.removes
        && (prior.row.is_some()
            || write
                .fields
                .iter()
                .any(|field| names_it(field) || field.name().key() == prior.name().key()))
}

/// The API's own answer has the field under a name that is nearly the one sent.
fn misspelled<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let (sent, known) = spelling::known_field(value)?;
    let is_lost = !sent.field.may_survive_in(known) || !sent.message.digest.succeeded();
    let is_objected_to = || value.is_objected_to(sent.field) || value.is_objected_to(known);
    // Some APIs answer in another style than they are asked in, and then most names differ.
    let is_a_slip =
        sent.field.name().key() != known.name().key() || spelling::is_odd_style(value, sent);
    Fault::Misspelled(known).by(match is_lost {
        _ if !is_a_slip => return None,
        true if is_objected_to() => Proof::Failure,
        true if value.is_lost() => Proof::Symptom,
        true => Proof::Contradiction,
        false if !sent.field.is_zero() && !sent.field.is_flag() => Proof::Suspicion,
        false => return None,
    })
}
