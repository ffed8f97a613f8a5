use super::corrections;
use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::Finding;

pub const RULE: Definition = Definition {
    name: "altered-value",
    summary: "a value is sent, but not as configured",
    detail: "\
The request has the attribute's field with another value. Honest translations are not reported: other \
units, base64, a negated name, JSON in a string, or anything that the provider turns back into the \
configured value when it reads.

It is an error if the state then differs from the configuration, or the API refuses the call over that \
field. It is a warning for the marks of a known slip, such as double escaping, a flag sent as its \
opposite, or the value of another block.",
    example: "\
configured   description = \"the \\\"blue\\\" pool\"
sent     #1  POST /pools   \"description\": \"the \\\\\\\"blue\\\\\\\" pool\"",
    next_step: "Report it to the provider, with the configured and the sent value.",
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence, slip: Option<&str>) -> Finding {
    let (name, sent, wanted) = (value.name(), value.show_sent(), value.show_wanted());
    let field = value
        .trace
        .sent
        .map(|link| link.field)
        .filter(|own| own.is_distinctive());
    let mut others = value
        .of
        .values()
        .filter(|other| other.trace.is_configured());
    let owner = others.find(|other| {
        other
            .attribute()
            .and_then(|own| own.wanted)
            .zip(field)
            .is_some_and(|(wanted, sent)| wanted.is_written_like(sent))
    });
    let how = slip
        .map(|slip| format!(": {slip}"))
        .or(owner.map(|other| format!(": that is the value of `{}`", other.name())))
        .unwrap_or_default();
    finding
        .saying(format!(
            "the provider sent `{name}` as {sent}, not {wanted}{how}"
        ))
        .corrected_by(corrections::send_wanted(value))
}
