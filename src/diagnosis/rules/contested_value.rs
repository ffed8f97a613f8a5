use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::wire::value::tree::{Scalar, scalars};
use crate::wire::value::{self, Comparison, fingerprint};

pub const RULE: Definition = Definition {
    name: "contested-value",
    summary: "two resources of the configuration write the same thing",
    detail: "\
The plan takes a value away from an object, and another resource of the configuration is what puts it \
there. Each apply of one undoes the other, so the plan never comes clean. It is a warning that names \
both, and the configuration is to blame.",
    example: "\
`policies` is also written by vault_identity_group_policies.ops
configured   policies = [\"read\"]
returned #6  GET /v1/identity/group/id/7   \"policies\": [\"read\", \"deploy\"]",
    next_step: "\
Leave the value to one of the two, or list the attribute in `ignore_changes`.",
    of_value: Some(detect),
    step: Step::Returned,
    ..Definition::BLANK
};

/// The other resource whose configuration has what the plan is about to take away.
pub fn rival<'a>(value: &ValueEvidence<'a>) -> Option<&'a ResourceCall<'a>> {
    let (call, run) = (value.of.call?, value.of.run);
    let attribute = value.planned_change().filter(|a| {
        !a.unknown
            && a.symptom
                .is_some_and(|s| s.comparison == Comparison::Different)
    })?;
    let stored = attribute.stored?;
    let read = value
        .trace
        .returned
        .map(|seen| seen.message.digest.object());
    let is_rival = |other: &&ResourceCall| {
        let refers_to_it = || {
            run.profiles[call.index]
                .keys
                .iter()
                .any(|key| run.profiles[other.index].values.contains_key(key))
        };
        // As one key is within a folder of keys.
        let is_within_it = || {
            let folder = call.change.id().filter(|id| id.ends_with('/'));
            let configured = scalars(Some(&other.change.configured.value));
            let mut texts = configured.iter().filter_map(|scalar| scalar.value.as_str());
            folder.is_some_and(|folder| texts.any(|text| text.starts_with(folder)))
        };
        let mut reads = other
            .refresh
            .into_iter()
            .chain([other.index])
            .flat_map(|index| &run.owned[index]);
        // Another resource may well have the same tag. It is a rival only if it is about this object.
        other.resource != call.resource
            && (refers_to_it() || is_within_it())
            && (reads.any(|digest| Some(digest.object()) == read) || value.is_changed_by_refresh())
    };
    let unwanted = stored
        .beyond(attribute.wanted)
        .into_iter()
        .map(|leaf| Scalar {
            key: &stored.name.text,
            value: &leaf.value,
            depth: 1,
        });
    let mut keys = unwanted.map(|scalar| {
        if value::is_distinctive(scalar.value) {
            scalar.fingerprint()
        } else {
            scalar.named_fingerprint()
        }
    });
    keys.find_map(|key| run.configurers(key).find(is_rival))
}

fn detect(value: &ValueEvidence) -> Option<Finding> {
    let (call, rival) = (value.of.call?, rival(value)?);
    let message = format!(
        "`{}` is also written by {}, so each undoes the other",
        value.name(),
        rival.label
    );
    let mut pair = [call.block(), rival.block()];
    pair.sort_unstable();
    Some(Finding {
        resources: vec![rival.label.clone()],
        cause: Some(fingerprint(pair)),
        ..RULE.about_value(value, Severity::Warning, Blame::Config, message)
    })
}
