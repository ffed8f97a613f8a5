use super::corrections;
use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::Finding;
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
honoured the value.",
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
        _ if value.is_review() => "the plan after the apply shows the change again".to_owned(),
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
