use super::corrections;
use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Finding, Step, TrailEntry};
use crate::wire::value::quote;
use serde_json::Value;

pub const RULE: Definition = Definition {
    name: "dropped-value",
    summary: "a configured value is never sent",
    detail: "\
The configuration sets an attribute, and none of the resource's requests holds it under any name or in \
any encoding. That alone is not reported: the attribute may only steer the provider, or equal the API's \
default. It is an error if the API then has another value, or refuses the call over that field. It is a \
warning if only the state shows that the value was lost. It does not promise that the API would have \
honoured the value.

It is a warning for a value that is lost in the plan, to a suppressed difference or because it is empty, \
while the API has plainly another. So it is for a data source's argument that is never sent, if the \
result does not fit it.",
    example: "\
configured   support_istio = false
sent     #5  POST /clusters      (not in the request)
returned #7  GET /clusters/505f  \"supportIstio\": true",
    next_step: "\
Report it to the provider. If the value is `false`, `0` or `\"\"`, the usual cause is `omitempty` on a \
Go field, or `GetOk` in the resource's code.",
    ..Definition::BLANK
};

/// `item` is the part of a list that was not sent.
pub fn describe(finding: Finding, value: &ValueEvidence, item: Option<&Value>) -> Finding {
    let name = value.name();
    if let Some(item) = item {
        let item = if value.trace.is_sensitive() {
            "a part".to_owned()
        } else {
            quote(item)
        };
        return finding
            .saying(format!("the provider never sent {item} of `{name}`"))
            .with_help("Report it to the provider.");
    }
    let consequence = match value.returned() {
        _ if value.is_review() => "the plan shows the change again".to_owned(),
        _ if finding.explains_failure => "the API refused the call".to_owned(),
        Some(_) => format!("the API has {}", value.show_returned()),
        None => "the state does not hold it".to_owned(),
    };
    let message = format!(
        "the provider never sent `{name} = {}`, and {consequence}",
        value.show_wanted()
    );
    let finding = finding
        .saying(message)
        .corrected_by(corrections::send_wanted(value));
    match value.attribute().and_then(|own| own.wanted) {
        Some(wanted) if wanted.is_zero() => finding,
        _ => finding.with_help("Report it to the provider."),
    }
}

pub fn describe_lost_in_plan(mut finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, written, held) = (value.name(), value.show_written(), value.show_returned());
    let planned = match value.attribute() {
        Some(own) if own.unknown => "(known after apply)".to_owned(),
        _ => value.show_wanted(),
    };
    let entry = TrailEntry::new(
        Step::Configured,
        None,
        format!("the plan has {planned} in its place"),
    );
    finding.trail.insert(finding.trail.len().min(1), entry);
    finding
        .saying(format!(
            "`{name} = {written}` never reaches the plan, and the API has {held}"
        ))
        .with_note("No plan shows this difference.".to_owned())
        .with_help(
            "The provider suppresses the difference, or takes the value for unset. Report it.",
        )
}

pub fn describe_unfiltered(finding: Finding, value: &ValueEvidence) -> Finding {
    let message = format!(
        "the provider never sent `{} = {}`, and the result has objects that do not fit it",
        value.name(),
        value.show_written()
    );
    finding
        .saying(message)
        .with_help("Filter the result in the configuration, and report it to the provider.")
}
