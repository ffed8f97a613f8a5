use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Correction, Finding, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::model::exchange::Side;
use crate::spec::api::Dialect;
use crate::wire::value::spelling;

pub const RULE: Definition = Definition {
    name: "misspelled-field",
    summary: "a field is unknown and nearly matches a known name",
    detail: "\
A field or query parameter differs from a known one by letter case, by separators, or by one mistyped \
letter, and the known one was not sent. The known name comes from the schema or, without one, from the \
API's own answers, where it can also be the field that the provider reads the attribute from. Most APIs ignore such a field, so the apply succeeds and the value is lost. It is a \
warning, an error if the API refused the call or a later read contradicts the value, and a note if the \
API's answer shows that it took the value all the same.",
    example: "\
PUT /v1/transit/keys/orders/config   {\"min_encryption_versoin\": 1}
the provider sent `min_encryption_versoin`; the API knows `min_encryption_version`",
    next_step: "\
Report it to the provider, unless the name comes from a map or JSON text in your configuration.",
    is_about_name: true,
    ..Definition::BLANK
};

pub fn judge(breach: &Breach, known: &str, required: bool) -> Finding {
    let (sent, dialect) = (breach.key(), breach.contract.dialect);
    let may_be_new = matches!(dialect, Dialect::Aws | Dialect::Google)
        && !spelling::has_same_letters(sent, known);
    // Google's APIs take a field's protobuf name as well as its JSON name.
    let is_alias = dialect == Dialect::Google && sent == heck::AsSnakeCase(known).to_string();
    let severity = if (may_be_new || is_alias) && !required && breach.was_accepted() {
        Severity::Note
    } else {
        breach.severity()
    };
    let knower = match (breach.side(), dialect) {
        (Side::Response, _) | (_, Dialect::Expectation) => breach.authority(),
        (Side::Request, _) => "the API",
    };
    let (sender, subject) = (breach.sender(), breach.subject());
    let message = format!("{sender} {subject}; {knower} knows `{known}`");
    let label = format!("did you mean `{known}`?");
    let mut finding = breach
        .finding(RULE.rule(), severity, message, label)
        .corrected_by(Correction::Rename(known.into()));
    finding
        .notes
        .extend(required.then(|| format!("`{known}` is required.")));
    finding
}

/// Without a schema: the API's own answer has the field under a name that is nearly the one sent.
pub fn describe(mut finding: Finding, value: &ValueEvidence, known: &Field) -> Finding {
    let known = &known.name().text;
    if let Some(mark) = finding.marks.first_mut() {
        mark.label = format!("did you mean `{known}`?");
    }
    let has_arrived = finding.severity == Severity::Note;
    finding
        .saying(format!(
            "the provider sent `{}`; the API knows `{known}`",
            value.sent_name()
        ))
        .corrected_by(Correction::Rename(known.clone()))
        .with_note(has_arrived.then(|| "The API has the value all the same.".to_owned()))
}
