use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::vocabulary::{LABELS, PROSE};
use crate::wire::value::id::tail;
use crate::wire::value::placeholder::has_placeholder;
use crate::wire::value::{self, Comparison, Respelling, name};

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
    of_value: Some(detect),
    step: Step::Stored,
    ..Definition::BLANK
};

fn detect(value: &ValueEvidence) -> Option<Finding> {
    let (attribute, symptom) = (value.attribute()?, value.symptom()?);
    if !matches!(
        symptom.comparison,
        Comparison::Respelled(_) | Comparison::Converted
    ) || attribute.unknown
    {
        return None;
    }
    let is_sure = match value.is_review() {
        true => {
            value.is_changed_by_refresh()
                || value.applied_before().is_some()
                || !may_be_edit(&attribute, symptom.comparison)
        }
        false => symptom.is_confirmed,
    };
    // An update that sent nothing leaves the old spelling, which is no normalization.
    let was_dropped = value.is_applied()
        && value.trace.sent.is_none()
        && attribute.prior.is_some()
        && value.of.traffic.whole
        && may_be_edit(&attribute, symptom.comparison);
    if (value.is_review() && !is_sure) || was_dropped {
        return None;
    }
    let is_strict = value.is_applied() && value.of.call?.change.strict;
    let (severity, outlook) = match (is_strict, is_sure) {
        (true, _) => (Severity::Error, "which Terraform refuses as inconsistent"),
        (false, true) => (Severity::Warning, "so every plan will change it"),
        (false, false) => (Severity::Note, "which a plan may show as a change"),
    };
    let (name, wanted, stored) = (
        value.name(),
        value.show(attribute.wanted),
        value.show(attribute.stored),
    );
    let (message, help) = match symptom.comparison {
        _ if attribute.sensitive => (
            format!(
                "`{name}` comes back in another {}, {outlook}",
                manner(symptom.comparison)
            ),
            "Write it as the API returns it".to_owned(),
        ),
        Comparison::Respelled(Respelling::Layout) => (
            format!("`{name}` comes back as the same document in another layout, {outlook}"),
            "Write it as the state has it, or with `jsonencode`".to_owned(),
        ),
        _ if attribute
            .stored
            .is_none_or(|stored| stored.values().all(serde_json::Value::is_null)) =>
        {
            (
                format!("`{name} = {wanted}` comes back as null, {outlook}"),
                "Leave it out".to_owned(),
            )
        }
        _ => (
            format!("`{name} = {wanted}` comes back as {stored}, {outlook}"),
            format!("Write `{} = {stored}`", attribute.field.name.text),
        ),
    };
    // The message says what the next plan will do.
    let finding = Finding {
        notes: Vec::new(),
        ..RULE.about_value(value, severity, Blame::Provider, message)
    };
    Some(finding.with_help(format!("{help}, and report it.")))
}

fn manner(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Respelled(Respelling::Type) => "type, such as a list for a string",
        Comparison::Respelled(Respelling::Order) => "order",
        _ => "spelling",
    }
}

/// Whether the state's spelling is one that a person would have written, and no API would make.
fn may_be_edit(attribute: &Attribute, comparison: Comparison) -> bool {
    let texts = |field: Option<&Field>| {
        Vec::from_iter(
            field
                .into_iter()
                .flat_map(Field::values)
                .map(|value| value::text(value).into_owned()),
        )
    };
    let (wanted, stored) = (texts(attribute.wanted), texts(attribute.stored));
    let all = |is_normal: fn(&str, &str) -> bool| {
        wanted
            .iter()
            .zip(&stored)
            .all(|(a, b)| a == b || is_normal(a, b))
    };
    let is_label = attribute
        .field
        .parents
        .last()
        .is_some_and(|parent| LABELS.has(&parent.text));
    let is_prose = is_label || name::ends_with(&attribute.field.name.text, PROSE);
    match comparison {
        Comparison::Respelled(Respelling::Emptiness) => true,
        // Which way a secret was respelled cannot be seen.
        Comparison::Respelled(_) if stored.iter().any(|text| has_placeholder(text)) => is_prose,
        Comparison::Respelled(Respelling::Order) => {
            !stored.is_sorted_by_key(|text| text.to_lowercase())
        }
        Comparison::Respelled(Respelling::Case) => {
            is_prose || !all(|a, b| b == a.to_lowercase() || b == a.to_uppercase())
        }
        Comparison::Respelled(Respelling::Spacing) => is_prose && !all(|a, b| b == a.trim()),
        Comparison::Respelled(Respelling::Punctuation) => {
            is_prose
                || !all(|a, b| {
                    a.trim_matches(['.', '/'])
                        .eq_ignore_ascii_case(b.trim_matches(['.', '/']))
                })
        }
        Comparison::Respelled(_) => false,
        _ => is_prose || !all(|a, b| tail(a) == b || tail(b) == a),
    }
}
