use crate::diagnosis::check::corrections;
use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::diagnosis::links::pairing::Fit;
use crate::wire::value::{self, Comparison, Respelling};

pub const RULE: Definition = Definition {
    name: "altered-value",
    summary: "a value is sent, but not as configured",
    detail: "\
The request has the attribute's field with another value. Honest translations are not reported: other \
units, base64, a negated name, JSON in a string, or anything that the provider turns back into the \
configured value when it reads.

It is an error if the state then differs from the configuration, or the API refuses the call over that \
field. It is a warning for the marks of a known slip, such as double escaping or a flag sent as its \
opposite.",
    example: "\
configured   description = \"the \\\"blue\\\" pool\"
sent     #1  POST /pools   \"description\": \"the \\\\\\\"blue\\\\\\\" pool\"",
    next_step: "Report it to the provider, with the configured and the sent value.",
    of_value: Some(detect),
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let attribute = case
        .attribute()
        .filter(|a| case.is_applied() && (a.configured || a.kept() == Some(false)))?;
    let (wanted, sent) = (attribute.wanted?, case.trace.sent?);
    // The API ended up with the right value, so the difference was a translation.
    let is_translation = (case.trace.returned)
        .is_some_and(|seen| seen.fit >= Fit::Words && wanted.survives_in(seen.field));
    // Some APIs want a text in quotes, and then the provider takes them off again.
    let is_left_quoted = attribute
        .symptom
        .is_some_and(|symptom| symptom.comparison == Comparison::Respelled(Respelling::Quotes))
        && attribute
            .stored
            .is_some_and(|stored| stored.is_written_like(sent.field));
    if (!sent.contradicts() || is_translation) && !is_left_quoted {
        return None;
    }
    let slip = slip(wanted, sent.field);
    let is_plain = wanted.is_plainly_comparable(sent.field) && sent.fit == Fit::Name;
    let severity = match attribute.kept() {
        Some(false) => Severity::Error,
        _ if case.is_objected_to(sent.field)
            && (slip.is_some() || is_plain || sent.fit == Fit::Name) =>
        {
            Severity::Error
        }
        _ if slip.is_some() || (is_plain && wanted.is_flag()) => Severity::Warning,
        None if is_plain || (sent.field.is_zero() && sent.fit == Fit::Name) => Severity::Warning,
        _ => return None,
    };
    let how = slip.map(|slip| format!(": {slip}")).unwrap_or_default();
    let message = format!(
        "the provider sent `{}` as {}, not {}{how}",
        case.name(),
        case.show(sent.field),
        case.show(wanted)
    );
    let explains_failure = severity == Severity::Error && case.is_objected_to(sent.field);
    Some(Finding {
        explains_failure,
        correction: corrections::send_wanted(case),
        ..RULE.about_value(case, severity, Blame::Provider, message)
    })
}

fn slip(wanted: &Field, sent: &Field) -> Option<&'static str> {
    let lost = wanted
        .lost_in(sent)
        .map(|leaf| &leaf.value)
        .or(wanted.only())?;
    let numbers = value::number(lost).zip(sent.only().and_then(value::number));
    match numbers {
        Some((a, b)) if a == b && wanted.name.unit != sent.name.unit => {
            Some("the number is not converted to the field's unit")
        }
        Some((a, b)) if a.abs() >= 1e6 && (a - b).abs() <= a.abs() * 1e-6 => {
            Some("it has been through a floating-point number")
        }
        Some((a, b)) if a.fract() != 0.0 && a.trunc() == b => Some("its fraction is cut off"),
        _ => sent
            .values()
            .take(100)
            .find_map(|sent| value::damage(lost.as_str()?, sent.as_str()?)),
    }
}
