use serde_json::Value;

use super::Explanation;
use crate::correlate::case::Case;
use crate::correlate::field::{Field, Origin};
use crate::correlate::{Fit, value};
use crate::finding::{Blame, Finding, Rule, Severity};

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API returns a value with another type than it was sent",
    detail: "\
A number or a flag comes back as a string, or a single value as a list. This needs no plan. Many APIs \
do so by design and their providers know it, so it is a note when the resource ended well, when the API \
parsed a string, and for Google's 64-bit integers.

It is an error if the resource then failed or its state differs from the configuration, and a warning \
if the outcome is not known.",
    example: "\
sent     #2  POST /requests     \"_cluster\": 1
returned #4  GET /requests/ef5e \"_cluster\": \"1\"",
    next_step: "Tell the API's owner. Until it is fixed, the provider has to accept both types, or leave the field out.",
};

pub fn detect(case: &Case) -> Option<Finding> {
    let sent = case
        .journey
        .sent
        .filter(|sent| sent.message.typed && sent.field.origin == Origin::Tree)?;
    let returned = case.journey.returned.filter(|seen| {
        seen.message.typed && seen.field.origin == Origin::Tree && seen.fit >= Fit::Words
    })?;
    let (before, mut after) = (type_of(sent.field)?, type_of(returned.field)?);
    if case.kept() == Some(false) && is_wrapped(returned.field) && !is_wrapped(sent.field) {
        after = "object around";
    }
    // To most APIs, an empty value of one type is as good as one of another.
    let is_container = |field: &Field| {
        field
            .only()
            .is_some_and(|only| only.is_array() || only.is_object())
    };
    if before == after
        || is_container(sent.field) != is_container(returned.field)
        || !returned.agrees
        || sent.field.name.key != returned.field.name.key
    {
        return None;
    }
    let (a, b) = (sent.field.only()?, returned.field.only()?);
    let is_same_text = value::text(a) == value::text(b);
    let is_conversion =
        !is_same_text && a.is_number() && !value::contains_word(&value::text(b), &value::text(a));
    // Protobuf's JSON writes every 64-bit integer as a string.
    let is_by_design = a.is_string() && !returned.field.is_listed()
        || is_conversion
        || (is_same_text && returned.message.is_google);
    let has_state = case
        .story
        .change()
        .is_some_and(|change| !change.new.is_absent());
    let failed_over_it = case
        .story
        .failure
        .and_then(|fact| fact.problem.as_deref())
        .is_some_and(|problem| {
            problem.names(&sent.field.name.text)
                || problem.says(&["integer", "type", "string", "number", "boolean", "parse"])
        });
    let provider_failed = case.ended_badly() && case.story.failure.is_none();
    let severity =
        if case.kept() == Some(false) || failed_over_it || (provider_failed && !is_by_design) {
            Severity::Error
        } else if has_state
            || is_by_design
            || case.story.failure.is_some()
            || (returned.field.is_listed() && !case.is_applied())
        {
            Severity::Note
        } else {
            Severity::Warning
        };
    let message = format!(
        "the provider sent `{}` as the {before} {}; the API returned the {after} {}",
        sent.field.name.text,
        case.show(sent.field),
        case.show(returned.field)
    );
    Some(case.finding(Rule::ChangedType, severity, Blame::Api, message))
}

/// As in `{"type": "Domain", "value": "a.test"}`, which is often by design.
fn is_wrapped(field: &Field) -> bool {
    let ends_in_value = |pointer: &str| pointer.to_lowercase().ends_with("/value");
    !field.name.text.eq_ignore_ascii_case("value")
        && field.leaves.iter().all(|leaf| ends_in_value(&leaf.pointer))
}

fn type_of(field: &Field) -> Option<&'static str> {
    match field
        .only()
        .filter(|only| !only.is_null() && *only != "" && !value::is_masked(only))?
    {
        Value::Array(_) => Some("list"),
        Value::Object(_) => Some("object"),
        _ if field.is_listed() => Some("list"),
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        _ => Some("string"),
    }
}
