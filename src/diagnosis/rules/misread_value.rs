use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Finding, Step};

pub const RULE: Definition = Definition {
    name: "misread-value",
    summary: "the API returned one value and the state holds another",
    detail: "\
The last read of the resource has the value, and the provider stored something else: after an apply, a \
refresh or an import. Hashes of secrets, other units and other spellings are not reported. It is an \
error if an apply leaves the API with what was configured and the state without it. It is a warning if a \
plan shows a change for that reason, or if the state keeps an old value so that no plan shows the \
difference.",
    example: "\
configured   max_page_size = 200
returned #2  GET /settings   \"max_page_size\": 200
stored       max_page_size = 0",
    next_step: "Report it to the provider: the fault is in the resource's read function.",
    step: Step::Stored,
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, returned, stored) = (value.name(), value.show_returned(), value.show_stored());
    let is_import = value.of.call.is_some_and(|call| call.is_import);
    let is_hidden = value.is_review() && value.symptom().is_none() && !is_import;
    finding
        .saying(format!(
            "the API returned `{name}` as {returned}, but the state holds {stored}"
        ))
        .with_note(is_hidden.then(|| "So no plan shows this difference.".to_owned()))
}

pub fn describe_joined(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, stored) = (value.name(), value.show_stored());
    finding.saying(format!(
        "the provider joins the items of `{name}`, and stores them as one: {stored}"
    ))
}
