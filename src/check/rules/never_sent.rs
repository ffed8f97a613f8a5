use super::Explanation;
use crate::api::quote;
use crate::body::pointer;
use crate::finding::{Blame, Finding, Rule, Severity, Step, TrailEntry};
use crate::resource::{Diagnostic, Phase, ResourceChange};

pub const EXPLANATION: Explanation = Explanation {
    summary: "a resource failed without making any request",
    detail: "\
The provider returned an error to Terraform, and no request was made for the resource in that step. The \
API was never asked, so it is not the API's fault. It is an error. The configuration is to blame if it \
failed validation; otherwise the blame is unknown.",
    example: "\
configured   length = -1
Invalid Attribute Value: Attribute length value must be at least 1",
    next_step: "Act on the provider's message. If the value is one that the API takes, report it to the provider.",
};

/// The most characters of a provider's message that are repeated.
const MESSAGE_LIMIT: usize = 400;

pub fn judge(change: &ResourceChange, error: &Diagnostic) -> Finding {
    let step = match change.phase {
        Phase::Validate => "validation",
        Phase::Configure => "its own configuration",
        Phase::Plan => "the plan",
        Phase::Import => "the import",
        Phase::Read => "the read",
        Phase::Apply | Phase::Other => "the apply",
    };
    let message = |_: &str| {
        format!(
            "the provider failed in {step} without making a request: {}",
            error.summary
        )
    };
    let mut finding = unsent(
        Rule::NeverSent,
        change,
        error,
        error.pointer.as_deref().filter(|at| !at.is_empty()),
        message,
    );
    if change.phase == Phase::Validate {
        finding.blame = Blame::Config;
    }
    finding
}

/// A finding about an error that came before any request. `message` is given the attribute's path.
pub(super) fn unsent(
    rule: Rule,
    change: &ResourceChange,
    error: &Diagnostic,
    at: Option<&str>,
    message: impl Fn(&str) -> String,
) -> Finding {
    let attribute = at.map(|at| pointer::segments(at).collect::<Vec<_>>().join("."));
    let mut finding = Finding::new(
        rule,
        Severity::Error,
        Blame::Unknown,
        message(attribute.as_deref().unwrap_or_default()),
    );
    if let Some((at, attribute)) = at.zip(attribute.as_ref()) {
        let configured = &change.configured;
        let value = match configured.value.pointer(at) {
            _ if configured.is_unknown(at) => Some("(not known yet)".to_owned()),
            _ if configured.is_sensitive(at) => Some("(sensitive)".to_owned()),
            value => value.map(quote),
        };
        let entry = |value| TrailEntry {
            step: Step::Configured,
            exchange: None,
            text: format!("{attribute} = {value}"),
        };
        finding.trail.extend(value.map(entry));
    }
    let separator = if error.detail.is_empty() { "" } else { ": " };
    let said = format!("{}{separator}{}", error.summary, error.detail);
    let said: String = said
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(MESSAGE_LIMIT)
        .collect();
    finding.notes = vec![
        format!("The provider said: {said}"),
        "The API was never asked.".into(),
    ];
    finding.attribute = attribute;
    finding
}
