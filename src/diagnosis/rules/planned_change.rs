use super::definition::Definition;
use super::trail;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::links::attribute::dotted;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "planned-change",
    summary: "a plan changes a resource that exists, and no other rule says why",
    detail: "\
Most often this is your own edit, so it is a note. A plan alone cannot tell an edit from a setting that \
does not stick: in both, the API has one value and the configuration another. An apply under tfwire can, \
and `run` remembers those in `.tfwire/`. \
The note says so when the attribute is not in the configuration at all. It is left out when an apply \
follows in the same recording.",
    example: "\
configured   size = \"large\"
returned #2  GET /servers/7   \"size\": \"small\"
stored       size = \"small\"",
    next_step: "\
If you did not edit it, the setting does not stick, and an apply under tfwire will show why.",
    of_call: Some(detect_computed),
    step: Step::Stored,
    is_fallback: true,
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, stored, wanted) = (value.name(), value.show_stored(), value.show_wanted());
    let finding = Finding {
        cause: value.top_cause(),
        ..finding.with_note(trail::differing_key(value))
    };
    match value.attribute() {
_ if value.is_inherited() => Finding { cause: Some(fingerprint((&name, &wanted))), ..finding }
.saying(format!("`{name}` will change from {stored} to {wanted}"))
.with_help("It follows from the provider block."),
Some(own) if !own.configured => finding
            .saying(format!("`{name}` is not in the configuration, so it will change from {stored} to {wanted}"))
            .with_help("If you did not remove it, the API fills it in: set it to that value, or list it in `ignore_changes`."),
        Some(own) if own.unknown => finding
            .saying(format!("`{name}` will change from {stored} to a value that is known only after apply"))
            .with_help("It follows from a change to something that it refers to."),
        _ => finding.saying(format!("`{name}` will change from {stored} to {wanted}")),
    }
}

pub fn describe_imported(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, stored, wanted) = (value.name(), value.show_stored(), value.show_wanted());
    let help = match value.returned() {
        Some(_) => "The imported object is not as the configuration describes it.",
        None => "No answer has this value, so the import cannot know it.",
    };
    Finding {
        cause: value.top_cause(),
        ..finding
    }
    .saying(format!(
        "`{name}` was imported as {stored}, and will change to {wanted}"
    ))
    .with_help(help)
}

/// A plan that changes none of the values that Terraform compares.
fn detect_computed(evidence: &Evidence) -> Option<Finding> {
    let call = evidence
        .call
        .filter(|call| !call.is_followed_by_apply && evidence.only_recomputes())?;
    let attribute = call.change.planned.unknown.first().map(|at| dotted(at));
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
