use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::check::trail;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "planned-change",
    summary: "a plan changes a resource that exists, and no other rule says why",
    detail: "\
Most often this is your own edit, so it is a note. A plan alone cannot tell an edit from a setting that \
does not stick: in both, the API has one value and the configuration another. An apply under tfwire can. \
The note says so when the attribute is not in the configuration at all. It is left out when an apply \
follows in the same recording.",
    example: "\
configured   size = \"large\"
returned #2  GET /servers/7   \"size\": \"small\"
stored       size = \"small\"",
    next_step: "\
If you did not edit it, the setting does not stick, and an apply under tfwire will show why.",
    of_value: Some(detect),
    of_call: Some(detect_computed),
    step: Step::Stored,
    is_fallback: true,
    ..Definition::BLANK
};

fn detect(value: &ValueEvidence) -> Option<Finding> {
    let (call, attribute) = (
        value.of.call.filter(|call| !call.is_followed_by_apply)?,
        value.planned_change()?,
    );
    let (name, stored, wanted) = (
        value.name(),
        value.show(attribute.stored),
        value.show(attribute.wanted),
    );
    let message = match (attribute.configured, attribute.unknown) {
        (true, true) => {
            format!("`{name}` will change from {stored} to a value that is known only after apply")
        }
        (true, false) => format!("`{name}` will change from {stored} to {wanted}"),
        (false, _) => format!(
            "`{name}` is not in the configuration, so it will change from {stored} to {wanted}"
        ),
    };
    let finding = RULE
        .about_value(value, Severity::Note, Blame::Unknown, message)
        .with_note(trail::differing_key(value));
    let finding = Finding {
        cause: Some(fingerprint((call.block(), attribute.top()))),
        ..finding
    };
    Some(match (attribute.configured, attribute.unknown) {
        (true, true) => finding.with_help("It follows from a change to something that it refers to."),
        (true, false) => finding,
        (false, _) => finding.with_help("If you did not remove it, the API fills it in: set it to that value, or list it in `ignore_changes`."),
    })
}

/// A plan that changes none of the values that Terraform compares.
fn detect_computed(evidence: &Evidence) -> Option<Finding> {
    let call = evidence.call.filter(|call| {
        call.plans_a_change() && !call.is_followed_by_apply && call.errors().next().is_none()
    })?;
    if evidence.values().any(|value| value.symptom().is_some()) {
        return None;
    }
    let attribute = call
        .change
        .planned
        .unknown
        .first()
        .map(|at| trail::dotted(at));
    let message = match &attribute {
        Some(name) => {
            format!("no configured value changes, but the provider plans to compute `{name}` anew")
        }
        None => "the plan changes only how empty values are stored".to_owned(),
    };
    Some(
        Finding {
            attribute,
            ..RULE.finding(Severity::Note, Blame::Unknown, message)
        }
        .with_help("If every plan shows it, report it to the provider."),
    )
}
