use super::corrections;
use super::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::Finding;

pub const RULE: Definition = Definition {
    name: "uncleared-value",
    summary: "a value is removed from the configuration, left out of the update, and still there",
    detail: "\
The plan removes an attribute, a map's key or a list's item. The update does not mention it, and a \
later read still has it: to this API, a missing field means \"leave as it is\". It is an error. A value \
that the API merely fills in again with its default, and that the state ignores, is not reported. It is a \
warning for an update that writes to a new URL, and leaves the object at the old one.",
    example: "\
configured   description is not set; it was \"old\"
sent     #2  PATCH /pools/7   (not in the request)
returned #3  GET /pools/7     \"description\": \"old\"",
    next_step: "Report it to the provider, which must send a null or an empty value. Until then, clear it outside Terraform.",
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let is_shortened = value
        .attribute()
        .and_then(|own| own.wanted)
        .is_some_and(|wanted| !wanted.is_zero());
    let (part, name) = (if is_shortened { "an item of " } else { "" }, value.name());
    finding
        .saying(format!(
            "{part}`{name}` was removed from the configuration, but the provider never cleared it"
        ))
        .corrected_by(corrections::send_wanted(value))
}

pub fn describe_readdressed(finding: Finding, value: &ValueEvidence) -> Finding {
    let old = value.show(value.attribute().and_then(|own| own.prior));
    finding
        .saying(format!("`{}` is a part of the object's URL, so the update made a second object and left {old} behind", value.name()))
        .with_help("Delete the old object, and report it: this change should replace the resource.")
}
