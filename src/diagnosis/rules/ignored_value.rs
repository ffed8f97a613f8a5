use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Finding, Step};
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "ignored-value",
    summary: "the API returns another value than it was sent, or none",
    detail: "\
The API accepted a write, and a later read of the same object contradicts it. Secrets that are never \
echoed, fields that the server moves on by itself, such as versions and statuses, an object that is \
still in transition, and other spellings of the same value are not reported. It is an error if the state \
then differs from the configuration. Otherwise it is a warning: for a value that came back as another of \
its kind, and for a flag that alone is missing.",
    example: "\
sent     #1  PUT /logging   \"videoDeliveryEnabled\": true
returned #2  GET /logging   (not in the response)",
    next_step: "See whether the API supports the setting for this account, region or kind of object, and ask its owner.",
    step: Step::Returned,
    ..Definition::BLANK
};

pub fn describe(mut finding: Finding, value: &ValueEvidence) -> Finding {
    if let Some((call, sent)) = value.of.call.zip(value.trace.sent)
        && value.trace.omitted_by.is_some()
        && value.is_named_by_user()
    {
        // The keys of one map are lost together.
        finding.cause = Some(fingerprint((call.block(), sent.field.home())));
    }
    let accepted = if value.is_review() {
        value.show_wanted()
    } else {
        value.show_sent()
    };
    let outcome = match value.trace.omitted_by {
        Some(_) => "does not return it".to_owned(),
        None => format!("returns {}", value.show_returned()),
    };
    finding.saying(format!(
        "the API accepted `{}` as {accepted}, but {outcome}",
        value.name()
    ))
}
