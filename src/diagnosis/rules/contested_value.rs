use super::definition::Definition;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::failures::likeness;
use crate::diagnosis::finding::{Blame, Severity};
use crate::diagnosis::finding::{Finding, Step};
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "contested-value",
    summary: "two resources of the configuration write the same thing",
    detail: "\
The plan takes a value away from an object, and another resource of the configuration is what puts it \
there. Each apply of one undoes the other, so the plan never comes clean. It is a warning that names \
both, and the configuration is to blame. It is an error where a create fails because another resource has just made the same object.",
    example: "\
`policies` is also written by vault_identity_group_policies.ops
configured   policies = [\"read\"]
returned #6  GET /v1/identity/group/id/7   \"policies\": [\"read\", \"deploy\"]",
    next_step: "\
Leave the value to one of the two, or list the attribute in `ignore_changes`.",
    of_call: Some(detect_second_create),
    step: Step::Returned,
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence, rival: Option<&ResourceCall>) -> Finding {
    let other = rival
        .map(|rival| rival.address.clone())
        .or_else(|| value.past()?.by);
    let mut pair = [value.of.call, rival].map(|call| call.map(ResourceCall::block));
    pair.sort_unstable();
    Finding {
        message: format!(
            "`{}` is also written by {}, so each undoes the other",
            value.name(),
            other.unwrap_or_default()
        ),
        resources: Vec::from_iter(rival.map(|rival| rival.address.clone())),
        cause: Some(fingerprint(pair)),
        ..finding
    }
}

fn detect_second_create(evidence: &Evidence) -> Option<Finding> {
    let (maker, create) = likeness::maker_of_existing(evidence)?;
    let message = format!(
        "{} has just made the object that this resource wants, in {create}",
        maker.address
    );
    let finding = Finding {
        exchanges: [create]
            .into_iter()
            .chain(evidence.digests.last().map(|last| last.id))
            .collect(),
        ..RULE.finding(Severity::Error, Blame::Config, message)
    };
    Some(finding.with_help(
        "The API has room for one such object. Merge the two resources, or tell them apart.",
    ))
}
