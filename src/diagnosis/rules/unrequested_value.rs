use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Correction, Finding};
use crate::diagnosis::verdict::Harm;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "unrequested-value",
    summary: "a value is not configured, yet a zero or empty one is sent",
    detail: "\
The configuration leaves an attribute unset, and the provider sends `false`, `0` or an empty value, \
which overrides what the API would have chosen or already had. A default that the plan shows is not \
reported.

It is an error if the request switched off something that was set, or the API refused the call over \
that field. It is a warning for a list of one empty string, and for a flag that the plan left to the \
server when like flags that were not sent came back on.",
    example: "\
configured   decoy_enabled is not set
returned #1  GET /setting/intrusion   \"decoy_enabled\": true
sent     #2  PUT /setting/intrusion   \"decoy_enabled\": false",
    next_step: "Set the attribute to what you want, and report it: the provider should leave the field out.",
    ..Definition::BLANK
};

pub fn describe(mut finding: Finding, value: &ValueEvidence, harm: Harm) -> Finding {
    let consequence = match harm {
        Harm::Overwrote(before) => format!(", over {}", value.show(before)),
        Harm::Refused => ", and the API refused the call".to_owned(),
        Harm::EmptyItem => ": a list of one empty string is not an empty list".to_owned(),
        Harm::PreemptedServer => " and leaves to the server".to_owned(),
    };
    if let (Harm::EmptyItem, Some(call), Some(sent)) = (harm, value.of.call, value.trace.sent) {
        // One slip does this to all the lists of a block.
        finding.cause = Some(fingerprint((call.block(), sent.field.home())));
    }
    if value.attribute().is_none() {
        finding.help = Some(
            "No attribute sets it. Report it: the provider should leave the field out.".into(),
        );
    }
    let (name, sent) = (value.name(), value.show_sent());
    finding
        .saying(format!("the provider sent `{name}` as {sent}, which the configuration does not set{consequence}"))
        .corrected_by(Correction::Remove)
}
