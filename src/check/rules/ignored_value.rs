use super::Explanation;
use crate::correlate::case::{Case, differ_plainly};
use crate::correlate::field::Field;
use crate::correlate::journey::Sighting;
use crate::correlate::{Fit, name, value};
use crate::finding::{Blame, Finding, Rule, Severity};

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API returns another value than it was sent, or none",
    detail: "\
The API accepted a write, and a later read of the same object contradicts it. This needs no plan. \
Secrets that are never echoed, fields that the server moves on by itself, such as versions and \
statuses, and other spellings of the same value are not reported.

It is an error if the state then differs from the configuration, or if a configured flag or number came back \
changed. Without the state, any other changed value or a flag that alone is missing is a warning, and any other \
missing field is a note.",
    example: "\
sent     #1  PUT /logging   \"videoDeliveryEnabled\": true
returned #2  GET /logging   (not in the response)",
    next_step: "See whether the API supports the setting for this account, region or kind of object, and ask its owner.",
};

/// Last words of fields that the server changes by itself, or that tell what the message is.
const SERVER_OWNED: &[&str] = &[
    "version",
    "revision",
    "generation",
    "etag",
    "fingerprint",
    "status",
    "state",
    "phase",
    "id",
    "at",
    "time",
    "timestamp",
    "date",
    "modified",
    "updated",
    "kind",
    "type",
    "action",
    "token",
    "serial",
    "url",
    "link",
    "count",
];

pub fn detect(case: &Case) -> Option<Finding> {
    let sent = case
        .journey
        .sent
        .filter(|sent| sent.agrees && sent.fit > Fit::Guess && sent.message.fact.succeeded())?;
    if case.story.failure.is_some()
        || case
            .attribute()
            .is_some_and(|a| a.wanted.is_none() && !a.configured && !a.changes())
    {
        return None;
    }
    let (subject, shown) = (case.subject(), case.show(sent.field));
    let (severity, outcome) = match (case.journey.omitted_by, case.journey.returned) {
        (Some(_), _) => (
            of_omission(case, sent.field)?,
            "does not return it".to_owned(),
        ),
        (None, Some(returned)) => (
            of_answer(case, sent, returned)?,
            format!("returns {}", case.show(returned.field)),
        ),
        (None, None) => return None,
    };
    let message = format!("the API accepted `{subject}` as {shown}, but {outcome}");
    Some(case.finding(Rule::IgnoredValue, severity, Blame::Api, message))
}

fn of_answer(case: &Case, sent: Sighting, returned: Sighting) -> Option<Severity> {
    let (a, b) = (sent.field, returned.field);
    if returned.message.fact.id < sent.message.fact.id {
        return None;
    }
    if !returned.contradicts() {
        return of_remainder(case, a, b);
    }
    let is_read = returned.message.fact.is_read();
    let is_plain = differ_plainly(a, b) && returned.fit == Fit::Name;
    let is_configured = case
        .attribute()
        .is_some_and(|attribute| attribute.configured);
    let is_unchanged = case
        .attribute()
        .and_then(|attribute| attribute.prior)
        .is_some_and(|prior| prior.is_written_like(b));
    // A zero or an empty value often asks for the default.
    let asks_default = a.is_zero() && !a.is_flag() && !is_unchanged;
    let is_servers = name::ends_with(&a.name.text, SERVER_OWNED) && !is_configured;
    Some(match case.kept() {
        Some(false) => Severity::Error,
        _ if is_servers || asks_default => return None,
        Some(true) if is_read && is_configured && (is_unchanged || (is_plain && a.is_flag())) => {
            Severity::Warning
        }
        Some(true) => Severity::Note,
        None if case.attribute().is_none() && has_state(case) => Severity::Note,
        None if is_plain && is_configured => Severity::Error,
        None if is_configured || (is_read && returned.fit == Fit::Name && a.only().is_some()) => {
            Severity::Warning
        }
        None => Severity::Note,
    })
}

/// The answer holds all that was sent, but restyled or beside what the write was to replace.
fn of_remainder(case: &Case, sent: &Field, returned: &Field) -> Option<Severity> {
    let attribute = case.attribute()?;
    let is_stored = attribute
        .stored
        .is_some_and(|stored| stored.is_written_like(returned));
    let removed = attribute
        .prior
        .map(|prior| prior.beyond(Some(sent)))
        .unwrap_or_default();
    let is_merged = sent.is_listed() && removed.iter().any(|leaf| returned.holds(&leaf.value));
    (is_stored && (attribute.is_restyled() || is_merged)).then_some(Severity::Warning)
}

fn of_omission(case: &Case, sent: &Field) -> Option<Severity> {
    if sent.is_zero()
        || sent.values().any(value::is_masked)
        || case.attribute().is_some_and(|a| a.sensitive)
    {
        return None;
    }
    let is_like =
        |other: &Field| other.home == sent.home && other.is_flag() && !std::ptr::eq(other, sent);
    let like_flags = || {
        case.all
            .iter()
            .filter(|journey| journey.sent.is_some_and(|seen| is_like(seen.field)))
    };
    let is_alone = sent.is_flag()
        && like_flags().count() >= 2
        && like_flags().all(|journey| journey.omitted_by.is_none() && journey.returned.is_some());
    match case.kept() {
        Some(false) => Some(Severity::Error),
        None if is_alone && !has_state(case) => Some(Severity::Warning),
        None if case.attribute().is_some() => Some(Severity::Note),
        _ => None,
    }
}

fn has_state(case: &Case) -> bool {
    case.story
        .change()
        .is_some_and(|change| !change.new.is_absent())
}
