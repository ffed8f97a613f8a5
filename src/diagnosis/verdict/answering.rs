//! From the request to the answer: does the API have what it accepted?

use serde_json::Value;

use super::{Break, Fault, Proof};
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::links::{Basis, Link, Trace};
use crate::diagnosis::vocabulary::{ASKS_FOR_TYPE, NO_CHOICE, SERVER_OWNED, WRONG_TYPE};
use crate::wire::value::{self, name};

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let sent = value
        .sent()
        .filter(|sent| sent.comparison.is_same() && sent.message.digest.succeeded())?;
    let returned = value
        .returned()
        .filter(|link| link.message.digest.id >= sent.message.digest.id);
    if let Some(found) = returned.and_then(|returned| retyped(value, sent, returned)) {
        return Some(found);
    }
    let is_asked_for = value
        .attribute()
        .is_none_or(|own| own.wanted.is_some() || own.configured || own.changes());
    if value.of.failure.is_some() || value.of.lost_race.is_some() || !is_asked_for {
        return None;
    }
    let proof = match value.trace.omitted_by {
        Some(_) => proof_of_omission(value, sent.field)?,
        None => proof_of_difference(value, sent.field, returned?)?,
    };
    // An API returns a secret hashed or blanked.
    let is_unsure =
        value.of.call.is_none() && (sent.message.digest.is_of_test || sent.field.is_hidden());
    Fault::Ignored.by(if is_unsure { Proof::Suspicion } else { proof })
}

fn proof_of_difference(value: &ValueEvidence, sent: &Field, returned: Link) -> Option<Proof> {
    if !sent.compare(returned.field).is_different() {
        return None;
    }
    if value.is_lost() {
        return Some(Proof::Symptom);
    }
    let prior = value.attribute().and_then(|attribute| attribute.prior);
    let is_unchanged = prior.is_some_and(|prior| prior.is_written_like(returned.field));
    let is_plain = returned.basis >= Basis::Name && sent.is_plainly_other(returned.field);
    let is_contradiction = match value.attribute() {
        Some(own) if own.has_state => {
            own.configured && (is_unchanged || is_plain) && returned.is_read()
        }
        Some(own) if own.configured => !value.has_state() && !sent.may_survive_in(returned.field),
        // With no configuration to go by, a description may have been written by the API.
        _ => {
            is_plain
                && returned.is_read()
                && !value.has_state()
                && !value::text(&returned.field.value).contains(' ')
                && !sent.is_list()
        }
    };
    let is_servers =
        !value.trace.is_configured() && name::ends_with(&sent.name().text, SERVER_OWNED);
    let is_settled = !returned.message.is_in_transition() || is_setting(value, returned);
    (is_contradiction && !is_servers && is_settled && (is_unchanged || !leaves_choice(sent)))
        .then_some(Proof::Contradiction)
}

/// The answer's `state` or `status` is one that the request set, so it tells of no progress.
fn is_setting(value: &ValueEvidence, returned: Link) -> bool {
    let status = returned.message.status().map(|(field, _)| field.path.id);
    let is_status = |trace: &Trace| {
        trace.sent.is_some() && trace.returned.map(|link| link.field.path.id) == status
    };
    value.of.traces.iter().any(is_status)
}

/// A zero, an empty value or an enum's `unspecified` asks for the default.
pub fn leaves_choice(sent: &Field) -> bool {
    let is_no_choice = |item: &Value| {
        name::words(&value::text(item))
            .iter()
            .any(|word| NO_CHOICE.has(word))
    };
    (sent.is_zero() && !sent.is_flag()) || sent.items().iter().all(is_no_choice)
}

/// An API may keep quiet about a zero, a secret, or a field that only steers the call.
fn proof_of_omission(value: &ValueEvidence, sent: &Field) -> Option<Proof> {
    if sent.is_zero() || sent.is_hidden() || value.trace.is_sensitive() {
        return None;
    }
    if value.is_lost() {
        // Terraform need not see a difference in an attribute that the provider computes.
        let is_shown =
            value.trace.is_configured() || value.symptom().is_some_and(|own| own.is_confirmed);
        return Some(if is_shown {
            Proof::Symptom
        } else {
            Proof::Suspicion
        });
    }
    if value.has_state() || !sent.is_flag() {
        return None;
    }
    let is_like = |other: &Field| {
        other.home() == sent.home() && other.is_flag() && other.path.id != sent.path.id
    };
    let traces = value.of.traces.iter();
    let like =
        Vec::from_iter(traces.filter(|trace| trace.sent.is_some_and(|link| is_like(link.field))));
    let is_alone = like.len() > 1
        && like
            .iter()
            .all(|trace| trace.omitted_by.is_none() && trace.returned.is_some());
    is_alone.then_some(Proof::Contradiction)
}

/// The same value in another type. Many APIs do that by design, and their providers know it.
fn retyped<'a>(value: &ValueEvidence<'a>, sent: Link<'a>, returned: Link<'a>) -> Option<Break<'a>> {
    let (a, b) = (sent.field, returned.field);
    let is_typed = |link: Link| link.message.typed && link.field.origin == Origin::Tree;
    // As in `{"type": "Domain", "value": "a.test"}`, which only matters if the provider does not unwrap it.
    let is_wrapped = value.attribute().is_some_and(|own| {
        own.stored.is_some_and(|stored| stored.is_document) && !own.field.is_document
    });
    let (from, to) = (
        type_of(a)?,
        if is_wrapped {
            "object around"
        } else {
            type_of(b)?
        },
    );
    let is_same = a.compare(b).is_same();
    let is_embellished = a.value.is_number()
        && b.value
            .as_str()
            .is_some_and(|text| value::contains_word(text, &value::text(&a.value)));
    if from == to
        || !is_typed(sent)
        || !is_typed(returned)
        || a.name().key() != b.name().key()
        || !(is_same || is_embellished)
    {
        return None;
    }
    let evidence = value.of;
    let has_failed_over_it = match evidence.failure {
        Some(failure) => {
            failure.digest.id > sent.message.digest.id
                && (failure.problem.names(&a.name().text) || failure.problem.says(ASKS_FOR_TYPE))
        }
        None => evidence
            .error()
            .is_some_and(|error| WRONG_TYPE.occur_in(&error)),
    };
    // The API has parsed a text, or converted a number.
    let is_by_design = !b.is_list()
        && (a.value.is_string() || (a.value.is_number() && is_same && !a.is_written_like(b)));
    Fault::Retyped(from, to).by(
        if has_failed_over_it && (evidence.failure.is_some() || !is_by_design) {
            Proof::Failure
        } else if value.is_lost() {
            Proof::Symptom
        } else if value.has_state() || is_by_design || (is_same && evidence.ended_badly()) {
            return None;
        } else if evidence.call.is_some() {
            Proof::Contradiction
        } else {
            Proof::Suspicion
        },
    )
}

fn type_of(field: &Field) -> Option<&'static str> {
    match &field.value {
        Value::Array(_) => Some("list"),
        Value::Object(_) => Some("object"),
        // To most APIs, an empty text is as good as an empty value of any type.
        _ if field.is_blank() || field.is_hidden() => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        _ => Some("string"),
    }
}
