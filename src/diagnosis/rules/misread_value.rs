use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Finding, Severity, Step};

pub const RULE: Definition = Definition {
    name: "misread-value",
    summary: "the API returned one value and the state holds another",
    detail: "\
The last read of the resource has the value, and the provider stored something else: after an apply, a \
refresh or an import. Hashes of secrets, other units and other spellings are not reported. It is an \
error if an apply leaves the API with what was configured and the state without it. It is a warning if a \
plan shows a change for that reason, or if the state keeps an old value so that no plan shows the \
difference.

It also covers an import that leaves a value unset which then forces a replacement, a data source that takes the wrong one of several objects, and a failed update that \
stores its new value. That is a note if the next refresh can mend it.",
    example: "\
configured   max_page_size = 200
returned #2  GET /settings   \"max_page_size\": 200
stored       max_page_size = 0",
    next_step: "Report it to the provider: the fault is in the resource's read function.",
    step: Step::Stored,
    ..Definition::BLANK
};

pub fn describe(mut finding: Finding, value: &ValueEvidence) -> Finding {
    if value
        .attribute()
        .is_some_and(|own| own.unknown && !own.configured)
    {
        // A read that stops early leaves all the later computed values empty.
        finding.cause = value.of.call.map(|call| call.block());
    }
    let (name, returned, stored) = (value.name(), value.show_returned(), value.show_stored());
    let is_import = value.of.call.is_some_and(|call| call.is_import());
    let is_hidden = value.is_review() && value.symptom().is_none() && !is_import;
    let known = match value.returned() {
        Some(_) => format!("the API returned `{name}` as {returned}"),
        None => format!(
            "the provider read the object at a URL with `{name}` as {}",
            value.show_wanted()
        ),
    };
    finding
        .saying(format!("{known}, but the state holds {stored}"))
        .with_note(is_hidden.then(|| "So no plan shows this difference.".to_owned()))
}

pub fn describe_joined(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, stored) = (value.name(), value.show_stored());
    finding.saying(format!(
        "the provider joins the items of `{name}`, and stores them as one: {stored}"
    ))
}

pub fn describe_wrong_match(finding: Finding, value: &ValueEvidence, taken: &Field) -> Finding {
    let (name, written, taken) = (value.name(), value.show_written(), value.show(taken));
    finding.saying(format!("the answer has an object whose `{name}` is {written}, and the provider took the one with {taken}"))
}

pub fn describe_kept(finding: Finding, value: &ValueEvidence) -> Finding {
    let outlook = match finding.severity {
        Severity::Note => "The next refresh should put the old value back.",
        _ => "No answer tells of this value, so the next plan will not try again.",
    };
    Finding {
        cause: value.of.call.map(|call| call.block()),
        ..finding
    }
    .saying(format!(
        "the update failed, and the state holds the new `{} = {}` all the same",
        value.name(),
        value.show_stored()
    ))
    .with_note(outlook.to_owned())
    .with_help("Report it to the provider, whose update must keep the old state when it fails.")
}

pub fn describe_default(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, default) = (value.name(), value.show_wanted());
    finding.saying(format!("the read leaves `{name}` empty, so the plan changes it to the provider's default, {default}"))
}

pub fn describe_not_imported(finding: Finding, value: &ValueEvidence) -> Finding {
    let name = value.attribute().map(|own| own.path()).unwrap_or_default();
    Finding { cause: value.top_cause(), ..finding }
        .saying(format!("the import leaves `{name}` unset, so the plan replaces the object"))
        .with_help("Do not apply. If the object is as configured, list the attribute in `ignore_changes`, and report it.")
}
