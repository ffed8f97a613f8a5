use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::links::Sighting;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::pairing::Fit;
use crate::diagnosis::vocabulary::SERVER_OWNED;
use crate::model::resource::{Action, Mode};
use crate::wire::value::{self, Comparison, name};

pub const RULE: Definition = Definition {
    name: "misread-value",
    summary: "the API returned one value and the state holds another",
    detail: "\
The last read of the resource has the value, and the provider stored something else: after an apply, a \
refresh or an import. Hashes of secrets, other units and other spellings are not reported. It is an \
error if an apply leaves the API with what was configured and the state without it. It is a warning if a \
plan shows a change for that reason, or if the state keeps an old value so that no plan shows the \
difference.",
    example: "\
configured   max_page_size = 200
returned #2  GET /settings   \"max_page_size\": 200
stored       max_page_size = 0",
    next_step: "Report it to the provider: the fault is in the resource's read function.",
    of_value: Some(detect),
    step: Step::Stored,
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let call = case.of.call.filter(|call| {
        call.change.action != Action::Delete && call.change.mode != Mode::Provider
    })?;
    let attribute = case
        .attribute()
        .filter(|attribute| attribute.has_state && !case.of.ended_badly())?;
    if is_left_joined(&attribute) {
        let message = format!(
            "the provider joins the items of `{}`, and stores them as one: {}",
            case.name(),
            case.show(attribute.stored)
        );
        let severity = if case.is_review() {
            Severity::Warning
        } else {
            Severity::Error
        };
        return Some(RULE.about_value(case, severity, Blame::Provider, message));
    }
    let returned = case
        .trace
        .returned
        .filter(|seen| seen.fit > Fit::Guess && case.trace.omitted_by.is_none())?;
    let has_wanted = attribute.wanted.is_some_and(|wanted| {
        wanted.survives_in(returned.field)
            && (case.is_applied() || returned.field.survives_in(wanted))
    });
    let is_different = attribute
        .symptom
        .is_some_and(|symptom| symptom.comparison == Comparison::Different);
    // Where the API has more than was wanted, the state that has it too is right.
    let is_stored = attribute.stored.is_some_and(|stored| {
        !stored.is_zero()
            && returned.field.survives_in(stored)
            && stored.survives_in(returned.field)
    });
    let is_asked = attribute.configured || (returned.fit >= Fit::Words && attribute.changes());
    let severity = if has_wanted
        && is_different
        && is_asked
        && !is_stored
        && (case.is_applied() || returned.fit >= Fit::Words)
    {
        if case.is_review() {
            Severity::Warning
        } else {
            Severity::Error
        }
    } else if attribute.symptom.is_none()
        && (attribute.unknown || !call.is_applied() || call.change.planned.is_absent())
    {
        // After a write, the other rules say why the API does not have what was wanted.
        differs_unnoticed(case, &attribute, returned).then_some(Severity::Warning)?
    } else {
        return None;
    };
    let message = format!(
        "the API returned `{}` as {}, but the state holds {}",
        case.name(),
        case.show(returned.field),
        case.show(attribute.stored)
    );
    // The API returned both, as it does for two objects of one name.
    let is_ambiguous = returned.field.leaves.len() > 1
        && attribute
            .stored
            .and_then(Field::only)
            .is_some_and(|stored| returned.field.holds(stored))
        && attribute
            .wanted
            .is_some_and(|wanted| wanted.only().is_some());
    let finding = RULE.about_value(
        case,
        severity,
        if is_ambiguous {
            Blame::Unknown
        } else {
            Blame::Provider
        },
        message,
    );
    let is_hidden = case.is_review() && attribute.symptom.is_none() && !call.is_import;
    Some(finding.with_note(is_hidden.then(|| "So no plan shows this difference.".to_owned())))
}

/// The state has one item that is made of all the wanted ones.
fn is_left_joined(attribute: &Attribute) -> bool {
    let (Some(wanted), Some(stored), Some(_)) =
        (attribute.wanted, attribute.stored, attribute.symptom)
    else {
        return false;
    };
    let joined = stored
        .only()
        .and_then(|only| only.as_str())
        .filter(|_| stored.is_listed());
    let items = Vec::from_iter(
        joined
            .into_iter()
            .flat_map(|text| text.split([',', ';', ' ']))
            .filter(|item| !item.is_empty()),
    );
    items.len() > 1
        && items.len() == wanted.leaves.len()
        && items.iter().all(|item| wanted.holds(&(*item).into()))
}

/// The object's own answer has the field under the same name, with a value that cannot be the stored one.
fn differs_unnoticed(case: &ValueEvidence, attribute: &Attribute, returned: Sighting) -> bool {
    let Some(stored) = attribute
        .stored
        .filter(|stored| !stored.values().any(value::is_hash))
    else {
        return false;
    };
    let (answer, field) = (returned.message, returned.field);
    if returned.fit != Fit::Name
        || !answer.digest.is_read()
        || !answer.is_identified
        || stored.survives_in(field)
    {
        return false;
    }
    // A zero in the state of an attribute that nobody set is how some providers say "not managed".
    if !attribute.configured
        && !attribute.unknown
        && stored.is_zero()
        && case.of.call.is_some_and(|call| !call.is_import)
    {
        return false;
    }
    let is_lost = attribute.unknown
        && stored.is_blank()
        && field.is_distinctive()
        && field.only().is_some()
        && stored.name.word_count > 1;
    let is_old_text = case.is_review()
        && stored.has_other_words(field)
        && !field.is_blank()
        && !name::ends_with(&stored.name.text, SERVER_OWNED);
    let is_comparable = stored.origin != Origin::Query
        && (stored.is_plainly_comparable(field) || is_lost || is_old_text);
    is_comparable && !has_source(case, stored)
}

/// Another answer has the stored value under that name. Unless that is a zero, it is no accident.
fn has_source(case: &ValueEvidence, stored: &Field) -> bool {
    let mut fields = case.of.traffic.answers().flat_map(|answer| &answer.fields);
    // A secret may be any short value, which is no sign that it is this one.
    let is_hidden = stored.values().any(value::is_hidden);
    let is_source = |field: &Field| {
        let is_telling = stored.is_distinctive()
            && !stored.is_numeric()
            && (!is_hidden || field.values().any(value::is_hidden));
        (field.name.key == stored.name.key || is_telling)
            && stored.survives_in(field)
            && !field.values().any(value::is_masked)
    };
    !stored.is_zero() && fields.any(is_source)
}
