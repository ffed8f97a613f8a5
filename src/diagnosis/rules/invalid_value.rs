use serde_json::Value;

use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::definition::Definition;
use crate::model::exchange::Side;
use crate::spec::api::Dialect;
use crate::wire::value::quote;

pub const RULE: Definition = Definition {
    name: "invalid-value",
    summary: "a value breaks an enum, a range, a length, a pattern or another constraint",
    detail: "\
The value has the right type, and the schema still rules it out. A pattern that does not compile is \
skipped, and masked values are not judged.

It is an error if the API refused the call, and otherwise a warning. It is a note if the API accepted \
a value that breaks only a `format`, or that an AWS or Google description may be too old to know. \
In a response it is a note unless the provider may have failed over it. With a plan, the configuration is to blame when the value is its own.",
    example: "\
PATCH /repos/shop/ledger   {\"visibility\": \"internal\"}
                                          ^^^^^^^^^^ expected one of \"public\", \"private\"",
    next_step: "Change the value in the configuration. If the provider made it up, report that.",
    ..Definition::BLANK
};

/// The most values of an enum that a message lists.
const LISTED: usize = 10;

pub fn judge(breach: &Breach, keyword: &str, limit: &Value) -> Finding {
    let may_be_outdated = matches!(breach.contract.dialect, Dialect::Aws | Dialect::Google);
    let is_weak = keyword == "format" || may_be_outdated;
    let severity = if is_weak && (breach.was_accepted() || breach.side() == Side::Response) {
        Severity::Note
    } else {
        breach.severity()
    };
    let (sender, subject, authority) = (breach.sender(), breach.subject(), breach.authority());
    let sent = match breach.value {
        Some(Value::Array(items)) => format!("{subject} with {}", count(items.len(), "item")),
        Some(Value::Object(_)) | None => subject,
        Some(_) if keyword == "propertyNames" => subject,
        Some(scalar) => format!("{subject} as {}", quote(scalar)),
    };
    let expected = expectation(keyword, limit);
    let message = format!("{sender} {sent}; {authority} expects {expected}");
    breach.finding(
        RULE.rule(),
        severity,
        message,
        format!("expected {expected}"),
    )
}

/// Completes "expected ...".
fn expectation(keyword: &str, limit: &Value) -> String {
    let bound = if keyword.starts_with("min") {
        "at least"
    } else {
        "at most"
    };
    let counted = |noun| {
        format!(
            "{bound} {}",
            count(limit.as_u64().unwrap_or(0) as usize, noun)
        )
    };
    let text = limit.as_str().unwrap_or_default();
    match keyword {
        "enum" => one_of(limit.as_array().map_or(&[], Vec::as_slice)),
        "minimum" | "maximum" => format!("{bound} {limit}"),
        "exclusiveMinimum" => format!("more than {limit}"),
        "exclusiveMaximum" => format!("less than {limit}"),
        "multipleOf" => format!("a multiple of {limit}"),
        "minLength" | "maxLength" => counted("character"),
        "minItems" | "maxItems" => counted("item"),
        "minProperties" | "maxProperties" => counted("field"),
        "uniqueItems" => "no item twice".to_owned(),
        "pattern" => format!("a match for `{text}`"),
        "format" => format!("the format {text}"),
        "propertyNames" => "another name (`propertyNames`)".to_owned(),
        _ => format!("a value that satisfies its `{keyword}`"),
    }
}

fn one_of(values: &[Value]) -> String {
    let listed: Vec<_> = values.iter().take(LISTED).map(quote).collect();
    let listed = listed.join(", ");
    match values.len() {
        0 => "no value at all".to_owned(),
        1 => listed,
        2..=LISTED => format!("one of {listed}"),
        all => format!("one of {listed} and {} more", all - LISTED),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
