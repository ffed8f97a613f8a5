use serde_json::Value;

use crate::diagnosis::calls::triage::Incident;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Correction, Finding, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::ASKS_FOR_TYPE;
use crate::spec::schema::Types;
use crate::wire::value::quote;

pub const RULE: Definition = Definition {
    name: "wrong-type",
    summary: "a value has another type than the schema asks",
    detail: "\
A value is a string where the schema asks for a number, an object where it asks for a list, and so \
on. Forms, XML and parameters hold only text, so there the rule asks whether the text can be read as \
the type. Masked values are not judged.

It is an error if the API refused the call, and otherwise a warning. A null in an optional field of a \
call that succeeded is a note. In a response it is a note unless the provider may have failed over it. There the API is to blame, as it is when it \
refuses the type that its own schema asks for.",
    example: "\
POST /catalog/requests   {\"cpu\": \"4\", \"memory\": 4096}
                                 ^^^ expected integer, found string",
    next_step: "\
Numbers often become strings on their way through a `map(string)` attribute. Use a typed attribute if \
the provider has one; otherwise the provider must convert the value.",
    of_incident: Some(detect),
    ..Definition::BLANK
};

pub fn judge(breach: &Breach, expected: Types) -> Finding {
    let value = breach.value.unwrap_or(&Value::Null);
    let found = Types::of(value);
    let shown = match value {
        Value::Null => "null".to_owned(),
        Value::Array(_) | Value::Object(_) => format!("an {found}"),
        scalar => format!("the {found} {}", quote(scalar)),
    };
    let (sender, subject, authority) = (breach.sender(), breach.subject(), breach.authority());
    let message = format!("{sender} {subject} as {shown}; {authority} expects {expected}");
    let label = format!("expected {expected}, found {found}");
    let help = match value {
        Value::String(_) if !expected.has(Types::OBJECT | Types::ARRAY) => None,
        Value::Null => Some("The provider should leave the field out (`omitempty` in Go)."),
        _ => Some("The provider must convert the value. Report it."),
    };
    let finding = breach.finding(RULE.rule(), breach.severity(), message, label);
    Finding {
        help: help.map(str::to_owned),
        ..finding
    }
    .corrected_by(converted(value, expected))
}

/// The same value in the expected type: out of its quotes, within them, or as a list of one.
fn converted(value: &Value, expected: Types) -> Option<Correction> {
    if value.is_null() {
        return Some(Correction::Remove);
    }
    let text = crate::wire::value::text(value);
    let forms = [
        serde_json::from_str(&text).ok(),
        Some(text.into()),
        Some(vec![value.clone()].into()),
    ];
    let fitting = forms
        .into_iter()
        .flatten()
        .find(|form| expected.has(Types::of(form)));
    fitting
        .filter(|_| !crate::wire::value::is_hidden(value))
        .map(Correction::Set)
}

/// The request obeys the API's own schema, and the API refuses a field of it for its type.
fn detect(evidence: &Evidence, incident: &Incident) -> Option<Finding> {
    let is_checked = evidence
        .run
        .schemas
        .checked_refusals
        .contains(&incident.digest.id);
    let is_clean = evidence
        .breaches
        .iter()
        .all(|breach| breach.severity == Severity::Note);
    if !incident.matters() || !is_checked || !is_clean || !incident.problem.says(ASKS_FOR_TYPE) {
        return None;
    }
    let subject = evidence.subject_of(incident)?;
    let sent = subject
        .trace
        .sent
        .filter(|sent| sent.message.typed && sent.field.is_in_body())?;
    let message = format!(
        "the provider sent `{}` as {}, as the schema asks, and the API refused its type",
        sent.field.name().text,
        subject.show(sent.field)
    );
    let finding = RULE.about_value(&subject, Severity::Error, Blame::Api, message);
    Some(finding.with_help("The API departs from its own description; tell its owner."))
}
