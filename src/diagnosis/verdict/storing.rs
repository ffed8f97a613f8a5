//! From the answer to the state: did the provider store what the API returned, as it was configured?

use super::{Break, Fault, Proof, spelling};
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::symptom::Symptom;
use crate::diagnosis::links::{Basis, Link};
use crate::diagnosis::vocabulary::SERVER_OWNED;
use crate::model::resource::{Action, Mode};
use crate::wire::value::{self, name};

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let change = value.of.call?.change;
    let attribute = value.attribute().filter(|own| own.has_state)?;
    if change.action == Action::Delete || change.mode == Mode::Provider {
        return None;
    }
    let returned = value
        .returned()
        .filter(|_| value.trace.omitted_by.is_none() && !value.of.ended_badly());
    match attribute.symptom {
        Some(_) if is_joined(&attribute) => Fault::Joined.by(Proof::Symptom),
        Some(symptom) if symptom.comparison.is_same() => respelled(value, &attribute, symptom),
        Some(_) => misread(&attribute, returned?),
        // After a write, an earlier step says why the API does not have what was wanted.
        None if value.is_applied() && !attribute.unknown && !change.planned.is_absent() => None,
        None => differs_unnoticed(value, &attribute, returned?)
            .then(|| Fault::Misread.by(Proof::Contradiction))?,
    }
}

/// The state has one item that is made of all the wanted ones.
fn is_joined(attribute: &Attribute) -> bool {
    let Some((wanted, stored)) = attribute.wanted.zip(attribute.stored) else {
        return false;
    };
    let is_all =
        |joined: &str| value::compare_items(wanted.items(), &value::joined_items(joined)).is_same();
    wanted.items().len() > 1
        && matches!(stored.items(), [only] if only.as_str().is_some_and(is_all))
}

fn respelled<'a>(
    value: &ValueEvidence<'a>,
    attribute: &Attribute,
    symptom: Symptom,
) -> Option<Break<'a>> {
    if !value.is_review() {
        return Fault::Respelled.by(if symptom.is_confirmed {
            Proof::Symptom
        } else {
            Proof::Suspicion
        });
    }
    let is_no_edit = value.is_changed_by_refresh()
        || value.applied_before().is_some()
        || !spelling::may_be_edit(attribute, symptom.comparison);
    is_no_edit.then(|| Fault::Respelled.by(Proof::Symptom))?
}

/// The API has what is wanted, and the state has not.
fn misread<'a>(attribute: &Attribute<'a>, returned: Link<'a>) -> Option<Break<'a>> {
    let wanted = attribute
        .wanted
        .filter(|_| attribute.is_lost() && (attribute.configured || attribute.changes()))?;
    if !wanted.compare(returned.field).is_same()
        || attribute
            .stored
            .is_some_and(|stored| !stored.is_zero() && stored.compare(returned.field).is_same())
    {
        return None;
    }
    let is_of_other_object = |other: &Field| {
        wanted.row.is_none()
            && other.column() == returned.field.column()
            && attribute
                .stored
                .is_some_and(|stored| stored.is_written_like(other))
    };
    match returned.field.row.is_some() && returned.message.fields.iter().any(is_of_other_object) {
        true => Fault::Confused.by(Proof::Symptom),
        false => Fault::Misread.by(Proof::Symptom),
    }
}

/// The object's own answer has the field under the same name, with a value that cannot be the stored one.
fn differs_unnoticed(value: &ValueEvidence, attribute: &Attribute, returned: Link) -> bool {
    let Some((stored, call)) = attribute.stored.zip(value.of.call) else {
        return false;
    };
    let is_own_answer =
        returned.basis == Basis::Name && returned.is_read() && returned.message.is_identified;
    // A zero in the state of an attribute that nobody set is how some providers say "not managed".
    let is_unmanaged =
        stored.is_zero() && !attribute.configured && !attribute.unknown && !call.is_import;
    if !is_own_answer || is_unmanaged {
        return false;
    }
    let is_plain = match stored.value.as_str() {
        _ if stored.is_blank() => {
            attribute.unknown
                && returned.field.is_distinctive()
                && !returned.field.is_list()
                && stored.name().word_count > 1
        }
        Some(text) if value::is_words(text) && !stored.is_flag() => {
            value.is_review()
                && !name::ends_with(&stored.name().text, SERVER_OWNED)
                && stored.is_plainly_other(returned.field)
        }
        _ => stored.is_plainly_other(returned.field) && !stored.is_list(),
    };
    is_plain && !has_source(value, stored)
}

/// Another answer has the stored value under that name, or has it at all if it is distinctive.
fn has_source(value: &ValueEvidence, stored: &Field) -> bool {
    let is_telling = stored.is_distinctive() && stored.number().is_none();
    let is_source = |field: &Field| {
        (is_telling || field.name().key() == stored.name().key()) && stored.compare(field).is_same()
    };
    !stored.is_zero()
        && value
            .of
            .traffic
            .answers()
            .any(|answer| answer.fields.iter().any(is_source))
}
