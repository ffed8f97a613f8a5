//! From the answer to the state: did the provider store what the API returned, as it was configured?

use super::{Break, Fault, Proof, spelling};
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::symptom::Symptom;
use crate::diagnosis::links::{Basis, Link, Trace};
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
        Some(_) if is_empty_block(value, &attribute) => None,
        Some(symptom) if symptom.comparison.is_same() => respelled(value, &attribute, symptom),
        Some(_) if is_default_unread(value, &attribute) => Fault::DefaultUnread.by(Proof::Symptom),
        Some(_) if is_replaced_for_import(value, &attribute) => {
            Fault::NotImported.by(Proof::Symptom)
        }
        Some(_) if is_known_from_url(value, &attribute) => Fault::Misread.by(Proof::Symptom),
        Some(_) => {
            misread(&attribute, returned?).filter(|_| !is_stored_elsewhere(value, &attribute))
        }
        // After a write, an earlier step says why the API does not have what was wanted.
        None if value.is_applied() && !attribute.unknown && !change.planned.is_absent() => None,
        None => differs_unnoticed(value, &attribute, returned?)
            .then(|| Fault::Misread.by(Proof::Contradiction))?,
    }
}

/// The plan has a block with nothing set, and the state has none. No spelling mends that.
fn is_empty_block(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let planned = value
        .of
        .call
        .and_then(|call| call.change.planned.value.pointer(&attribute.field.pointer));
    attribute.wanted.is_none() && planned.is_some_and(|blocks| blocks[0].is_object())
}

/// Nobody edits an empty text into the default: a read has put it there, for want of a field in the answer.
fn is_default_unread(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let is_emptied =
        attribute.stored.is_some_and(|stored| stored.value == "") && value.trace.returned.is_none();
    let has_default =
        !attribute.configured && attribute.wanted.is_some_and(|wanted| !wanted.is_zero());
    value.is_review() && is_emptied && has_default && value.of.own_read().is_some()
}

/// Nobody imports an object in order to destroy it, so it is the import that lacks the value.
fn is_replaced_for_import(value: &ValueEvidence, attribute: &Attribute) -> bool {
    value.is_review()
        && value.is_imported()
        && attribute.written.is_some()
        && attribute.stored.is_none_or(|own| own.value.is_null())
        && value.trace.returned.is_none()
        && value
            .of
            .call
            .is_some_and(|call| call.change.is_replaced_over(&attribute.field.pointer))
}

/// An import leaves empty what the provider has just used to find the object.
fn is_known_from_url(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let wanted = attribute
        .written
        .filter(|own| own.is_distinctive() && attribute.stored.is_none_or(Field::is_blank));
    let has_it = |wanted: &Field| {
        value.of.with_refresh().any(|read| {
            read.succeeded() && value.of.run.has_in_path(read, &value::text(&wanted.value))
        })
    };
    value.is_review() && wanted.is_some_and(has_it) && !is_stored_elsewhere(value, attribute)
}

/// A resource may hold what the user wrote in one attribute, and what the API has in a computed copy of it.
fn is_stored_elsewhere(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let Some((call, wanted)) = value.of.call.zip(attribute.wanted) else {
        return false;
    };
    let (state, top) = (&call.change.prior.value, &wanted.top().text);
    let below_top = wanted.pointer[1..]
        .find('/')
        .map(|end| &wanted.pointer[1 + end..]);
    let mut others = state.as_object().into_iter().flatten();
    value.is_review()
        && state[top].is_null()
        && below_top
            .is_some_and(|at| others.any(|(_, other)| other.pointer(at) == Some(&wanted.value)))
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
        || value.past().is_some()
        || value.is_imported()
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
    // A singleton has no id to know its answer by. Many things have a `status`, and few a `backup_window`.
    let is_of_object =
        returned.message.is_identified || (attribute.configured && stored.name().word_count > 1);
    let is_own_answer = returned.basis == Basis::Name && returned.is_read() && is_of_object;
    // A zero in the state of an attribute that nobody set is how some providers say "not managed".
    let is_unmanaged =
        stored.is_zero() && !attribute.configured && !attribute.unknown && !call.is_import();
    if !is_own_answer || is_unmanaged {
        return false;
    }
    let is_plain = match stored.value.as_str() {
        _ if stored.is_blank() => {
            attribute.unknown
                && stored.origin != Origin::Embedded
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
    let has_its_name = |field: &Field| {
        let (own, other) = (stored.name(), field.name());
        own.key() == other.key()
            || (!own.core.is_empty() && own.core.iter().all(|word| other.core.contains(word)))
    };
    // An answer may have what was asked for beside what is in effect, and an attribute for each.
    let is_of_twin = |field: &Field| {
        let is_its_field = |other: &Trace| {
            other
                .returned
                .is_some_and(|link| std::ptr::eq(link.field, field))
        };
        stored.row.is_some()
            && field.name().key() == stored.name().key()
            && value.of.traces.iter().any(is_its_field)
    };
    let is_source = |field: &Field| {
        (is_telling || has_its_name(field)) && stored.compare(field).is_same() && !is_of_twin(field)
    };
    !stored.is_zero()
        && value
            .of
            .traffic
            .answers()
            .any(|answer| answer.fields.iter().any(is_source))
}
