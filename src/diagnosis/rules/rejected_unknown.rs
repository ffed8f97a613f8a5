use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding};
use crate::diagnosis::links::attribute::dotted;
use crate::diagnosis::rules::definition::Definition;
use crate::model::resource::{Diagnostic, Phase};
use crate::wire::body::pointer;
use crate::wire::value::contains_word;

pub const RULE: Definition = Definition {
    name: "rejected-unknown",
    summary: "the provider's validation refused a value that was not yet known",
    detail: "\
Terraform validates a resource before it knows `each.value`, variables and other resources' attributes, \
and a provider must let such values pass. This one reported an error at, or in words that name, a value \
that was still unknown. The API was never asked. It is an error, and the provider is to blame.",
    example: "\
configured   service_class = (not known yet)
Invalid Attribute Value: service_class must be one of ...",
    next_step: "Report it to the provider. Until it is fixed, write the value as a literal.",
    of_call: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence) -> Option<Finding> {
    evidence
        .errors_before_any_request()
        .find_map(|error| of_error(evidence, error))
}

fn of_error(evidence: &Evidence, error: &Diagnostic) -> Option<Finding> {
    let change = evidence.call?.change;
    let within = |outer: &str, inner: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let at = error.pointer.as_deref().filter(|at| !at.is_empty());
    let is_pointed_at =
        |unknown: &&String| at.is_some_and(|at| within(at, unknown) || within(unknown, at));
    let is_named = |unknown: &&String| {
        let name = pointer::segments(unknown)
            .rfind(|key| key.parse::<usize>().is_err())
            .unwrap_or_default();
        // An error at a value that is known, and set, is about that value.
        let is_elsewhere = at
            .and_then(|at| change.configured.value.pointer(at))
            .is_some_and(|value| !value.is_null());
        !is_elsewhere
            && (contains_word(&error.summary, &name) || contains_word(&error.detail, &name))
    };
    let unknowns = || {
        change.configured.unknown.iter().filter(|_| {
            // In the text of a configuration, all but literals are unknown. A plan knows most of those.
            change.phase == Phase::Validate
                || (change.source.is_tap()
                    && matches!(change.phase, Phase::Configure | Phase::Plan))
        })
    };
    let unknown = unknowns()
        .find(is_pointed_at)
        .or_else(|| unknowns().find(is_named))?;
    let message = format!(
        "the provider rejected `{}` while its value was not yet known",
        dotted(unknown)
    );
    Some(
        RULE.about_diagnostic(evidence, error, Some(unknown), Blame::Provider, message)
            .with_help("Its validation must let unknown values pass."),
    )
}
