use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Finding, Severity, Step};
use crate::wire::value::{Comparison, Respelling};

pub const RULE: Definition = Definition {
    name: "normalized-value",
    summary: "the same value comes back in another spelling, and Terraform sees a change",
    detail: "\
The state holds what was configured in another case, unit, order, white space, or JSON or YAML layout, \
and the provider does not treat the two as equal. The finding gives the spelling to write. It is a \
warning, and an error where Terraform refuses the result as inconsistent. After a create it is a note \
until a plan confirms it, since the provider may suppress the difference. A change that may be your own \
edit, such as of a description's case, is not reported here. The provider is to blame.",
    example: "\
configured   ttl = \"24h\"
returned #6  GET /v1/pki/roles/web   \"ttl\": 86400
stored       ttl = \"86400\"",
    next_step: "\
Write the value as the state has it, and report it to the provider.",
    step: Step::Stored,
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let outlook = match finding.severity {
        Severity::Error => "which Terraform refuses as inconsistent",
        Severity::Warning => "so every plan will change it",
        Severity::Note => "which a plan may show as a change",
    };
    let (name, wanted, stored) = (value.name(), value.show_wanted(), value.show_stored());
    let comparison = value.symptom().map(|symptom| symptom.comparison);
    let field = value
        .attribute()
        .and_then(|attribute| attribute.stored)
        .filter(|own| !own.value.is_null());
    let is_unset = value.attribute().is_some_and(|own| {
        !own.configured && !own.wanted.is_some_and(|wanted| wanted.is_distinctive())
    });
    let (what, help) = match (comparison, field) {
        _ if value.trace.is_sensitive() => (
            format!("`{name}` comes back in another {}", manner(comparison)),
            "Write it as the API returns it".to_owned(),
        ),
        _ if is_unset => (
            format!("`{name}` is planned as {wanted} and comes back as {stored}"),
            "List it in `ignore_changes`".to_owned(),
        ),
        (Some(Comparison::Respelled(Respelling::Layout)), _) => (
            format!("`{name}` comes back as the same document in another layout"),
            "Write it as the state has it, or with `jsonencode`".to_owned(),
        ),
        (_, Some(field)) if field.items().iter().any(serde_json::Value::is_object) => (
            format!("the blocks of `{name}` come back in another order"),
            "Write them in the order that the state has".to_owned(),
        ),
        (_, Some(field)) => (
            format!("`{name} = {wanted}` comes back as {stored}"),
            format!("Write `{} = {stored}`", field.name().text),
        ),
        (_, None) => (
            format!("`{name} = {wanted}` comes back as null"),
            "Leave it out".to_owned(),
        ),
    };
    // The message says what the next plan will do.
    let finding = Finding {
        notes: Vec::new(),
        ..finding
    };
    finding
        .saying(format!("{what}, {outlook}"))
        .with_help(format!("{help}, and report it."))
}

fn manner(comparison: Option<Comparison>) -> &'static str {
    match comparison {
        Some(Comparison::Respelled(Respelling::Type)) => "type, such as a list for a string",
        Some(Comparison::Respelled(Respelling::Order)) => "order",
        _ => "spelling",
    }
}
