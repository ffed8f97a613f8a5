use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::links::Sighting;
use crate::diagnosis::links::pairing::Fit;
use crate::diagnosis::vocabulary::{NO_CHOICE, SERVER_OWNED};
use crate::wire::value::{self, name};

pub const RULE: Definition = Definition {
    name: "ignored-value",
    summary: "the API returns another value than it was sent, or none",
    detail: "\
The API accepted a write, and a later read of the same object contradicts it. Secrets that are never \
echoed, fields that the server moves on by itself, such as versions and statuses, an object that is \
still in transition, and other spellings of the same value are not reported. It is an error if the state \
then differs from the configuration, or if a configured flag or number came back changed. Without the \
state it is a warning: for a flag, a number or an enum that came back changed, and for a flag that alone \
is missing.",
    example: "\
sent     #1  PUT /logging   \"videoDeliveryEnabled\": true
returned #2  GET /logging   (not in the response)",
    next_step: "See whether the API supports the setting for this account, region or kind of object, and ask its owner.",
    of_value: Some(detect),
    step: Step::Returned,
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let finding = |severity, accepted: &Field, outcome: &str| {
        let message = format!(
            "the API accepted `{}` as {}, but {outcome}",
            case.name(),
            accepted.show(case.trace.is_sensitive())
        );
        RULE.about_value(case, severity, Blame::Api, message)
    };
    if let Some(applied) = case.applied_before() {
        let returned = case
            .trace
            .returned
            .filter(|_| applied.was_sent == Some(true) && !applied.was_returned)?;
        let wanted = case
            .attribute()?
            .wanted
            .filter(|wanted| !wanted.survives_in(returned.field))?;
        return Some(finding(
            Severity::Error,
            wanted,
            &format!("returns {}", case.show(returned.field)),
        ));
    }
    let sent = case
        .trace
        .sent
        .filter(|sent| sent.agrees && sent.fit > Fit::Guess && sent.message.digest.succeeded())?;
    if case.of.failure.is_some()
        || case
            .attribute()
            .is_some_and(|a| a.wanted.is_none() && !a.configured && !a.changes())
    {
        return None;
    }
    match (case.trace.omitted_by, case.trace.returned) {
        (Some(_), _) => Some(finding(
            of_omission(case, sent.field)?,
            sent.field,
            "does not return it",
        )),
        (None, Some(returned)) => Some(finding(
            of_answer(case, sent, returned)?,
            sent.field,
            &format!("returns {}", case.show(returned.field)),
        )),
        (None, None) => None,
    }
}

fn of_answer(case: &ValueEvidence, sent: Sighting, returned: Sighting) -> Option<Severity> {
    let (a, b) = (sent.field, returned.field);
    if returned.message.digest.id < sent.message.digest.id {
        return None;
    }
    if !returned.contradicts() {
        return is_merged(case, a, b).then_some(Severity::Warning);
    }
    if case.kept() == Some(false) {
        return Some(Severity::Error);
    }
    let (is_read, is_configured) = (
        returned.message.digest.is_read(),
        case.trace.is_configured(),
    );
    let is_plain = a.is_plainly_comparable(b) && returned.fit == Fit::Name;
    let is_unchanged = case
        .attribute()
        .and_then(|attribute| attribute.prior)
        .is_some_and(|prior| prior.is_written_like(b));
    // A zero, an empty value or an enum's `unspecified` asks for the default.
    let leaves_choice = |value: &serde_json::Value| {
        name::words(&value::text(value))
            .iter()
            .any(|word| NO_CHOICE.has(word))
    };
    let asks_default =
        (a.is_zero() && !a.is_flag() && !is_unchanged) || a.values().all(leaves_choice);
    let is_servers = name::ends_with(&a.name.text, SERVER_OWNED) && !is_configured;
    if is_servers || asks_default || returned.message.is_in_transition() {
        return None;
    }
    match case.kept() {
        Some(_) => (is_read && is_configured && (is_unchanged || (is_plain && a.is_flag())))
            .then_some(Severity::Warning),
        None if case.has_state() => None,
        None if is_configured => Some(if is_plain {
            Severity::Error
        } else {
            Severity::Warning
        }),
        // With no configuration to go by, a text may have been translated, and a list filled in.
        None => {
            let is_enum = |field: &Field| {
                field
                    .only()
                    .and_then(|only| only.as_str())
                    .is_some_and(|text| !text.contains(' '))
            };
            let is_other_choice = returned.fit == Fit::Name
                && is_enum(a)
                && is_enum(b)
                && a.has_other_words(b)
                && !b.is_zero();
            let is_single =
                !a.is_listed() && !b.is_listed() && a.origin == b.origin && a.home == b.home
                    || a.parents.is_empty() && !a.is_listed();
            (is_read && is_single && (is_plain || is_other_choice)).then_some(Severity::Warning)
        }
    }
}

/// The answer holds all that was sent, beside what the write was to replace.
fn is_merged(case: &ValueEvidence, sent: &Field, returned: &Field) -> bool {
    case.attribute().is_some_and(|attribute| {
        let removed = attribute
            .prior
            .map(|prior| prior.beyond(Some(sent)))
            .unwrap_or_default();
        let is_stored = attribute
            .stored
            .is_some_and(|stored| stored.is_written_like(returned));
        is_stored && sent.is_listed() && removed.iter().any(|leaf| returned.holds(&leaf.value))
    })
}

fn of_omission(case: &ValueEvidence, sent: &Field) -> Option<Severity> {
    if sent.is_zero() || sent.values().any(value::is_hidden) || case.trace.is_sensitive() {
        return None;
    }
    let is_like =
        |other: &Field| other.home == sent.home && other.is_flag() && !std::ptr::eq(other, sent);
    let like_flags = || {
        case.of
            .traces
            .iter()
            .filter(|trace| trace.sent.is_some_and(|seen| is_like(seen.field)))
    };
    let is_alone = sent.is_flag()
        && like_flags().count() >= 2
        && like_flags().all(|trace| trace.omitted_by.is_none() && trace.returned.is_some());
    match case.kept() {
        Some(false) => Some(Severity::Error),
        None if is_alone && !case.has_state() => Some(Severity::Warning),
        _ => None,
    }
}
