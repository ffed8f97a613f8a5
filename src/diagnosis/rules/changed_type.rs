use serde_json::Value;

use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::links::pairing::Fit;
use crate::diagnosis::vocabulary::{ASKS_FOR_TYPE, WRONG_TYPE};
use crate::wire::value;

pub const RULE: Definition = Definition {
    name: "changed-type",
    summary: "the API returns a value with another type than it was sent",
    detail: "\
A number or a flag comes back as a string, or a single value as a list. Many APIs do so by design and \
their providers know it, so it is not reported when the resource ended well, when the API parsed a \
string, or for Google's 64-bit integers. It is an error if the resource then failed over it or its state \
differs from the configuration, and a warning if the outcome is not known. Without the configuration, \
the same text in another type is a note.",
    example: "\
sent     #2  POST /requests     \"_cluster\": 1
returned #4  GET /requests/ef5e \"_cluster\": \"1\"",
    next_step: "Tell the API's owner. Until it is fixed, the provider has to accept both types, or leave the field out.",
    of_value: Some(detect),
    step: Step::Returned,
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let sent = case
        .trace
        .sent
        .filter(|sent| sent.message.typed && sent.field.origin == Origin::Tree)?;
    let returned = case.trace.returned.filter(|seen| {
        seen.message.typed && seen.field.origin == Origin::Tree && seen.fit >= Fit::Words
    })?;
    // As in `{"type": "Domain", "value": "a.test"}`, which only matters if the provider does not unwrap it.
    let is_wrapped = case
        .attribute()
        .is_some_and(|a| a.stored.is_some_and(|stored| stored.is_document) && !a.field.is_document);
    let before = type_of(sent.field)?;
    let after = if is_wrapped {
        "object around"
    } else {
        type_of(returned.field)?
    };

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
    let failed_over_it = case.of.failure.is_some_and(|failure| {
        failure.digest.id > sent.message.digest.id
            && (failure.problem.names(&sent.field.name.text) || failure.problem.says(ASKS_FOR_TYPE))
    });
    let is_undecodable = case.of.failure.is_none()
        && !is_by_design
        && case
            .of
            .error()
            .is_some_and(|error| WRONG_TYPE.occur_in(&error));
    let severity = match case.kept() {
        _ if failed_over_it || is_undecodable => Severity::Error,
        Some(false) => Severity::Error,
        _ if case.has_state()
            || is_by_design
            || case.of.ended_badly()
            || (returned.field.is_listed() && !case.is_applied()) =>
        {
            return None;
        }
        // Without a resource, nothing shows that the provider minds.
        _ if case.of.call.is_none() && is_same_text => Severity::Note,
        _ => Severity::Warning,
    };
    let message = format!(
        "the provider sent `{}` as the {before} {}; the API returned the {after} {}",
        sent.field.name.text,
        case.show(sent.field),
        case.show(returned.field)
    );
    Some(Finding {
        explains_failure: failed_over_it || is_undecodable,
        ..RULE.about_value(case, severity, Blame::Api, message)
    })
}

fn type_of(field: &Field) -> Option<&'static str> {
    match field
        .only()
        .filter(|only| !only.is_null() && *only != "" && !value::is_hidden(only))?
    {
        Value::Array(_) => Some("list"),
        Value::Object(_) => Some("object"),
        _ if field.is_listed() => Some("list"),
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        _ => Some("string"),
    }
}
