use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Finding, Step};

pub const RULE: Definition = Definition {
    name: "changed-type",
    summary: "the API returns a value with another type than it was sent",
    detail: "\
A number or a flag comes back as a string, or a single value as a list. Many APIs do so by design and \
their providers know it, so it is not reported when the resource ended well, when the API parsed a \
string, or for Google's 64-bit integers. It is an error if the resource then failed over it or its state \
differs from the configuration, and a warning if the outcome is not known. Without the configuration, \
the same text in another type is a note.",
    example: "\
sent     #2  POST /requests     \"_cluster\": 1
returned #4  GET /requests/ef5e \"_cluster\": \"1\"",
    next_step: "Tell the API's owner. Until it is fixed, the provider has to accept both types, or leave the field out.",
    step: Step::Returned,
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence, from: &str, to: &str) -> Finding {
    let (name, sent, returned) = (value.sent_name(), value.show_sent(), value.show_returned());
    finding.saying(format!(
        "the provider sent `{name}` as the {from} {sent}; the API returned the {to} {returned}"
    ))
}
