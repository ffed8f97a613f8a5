//! Why a refresh finds another value than the plan wants.

use super::{Break, Fault, Proof};
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::ValueEvidence;
use crate::wire::value::tree::{Scalar, scalars};
use crate::wire::value::{self, Comparison};

/// The causes that come before the state: in the configuration, in an earlier apply or in the answer.
pub fn check_cause<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let attribute = value.planned_change()?;
    let (call, configuration) = (value.of.call?, value.of.run.configuration);
    // A map may have such a value beside the one that was edited, and all but one are unknown in a plan.
    if let Some(function) =
        configuration.and_then(|text| text.changing_function(call.change, &attribute.path()))
        && (attribute.unknown || function == "plantimestamp")
    {
        return Fault::Regenerated(function).by(Proof::Symptom);
    }
    if let Some(rival) = rival(value) {
        return Fault::Contested(rival).by(Proof::Symptom);
    }
    let applied = value
        .applied_before()
        .filter(|applied| attribute.is_lost() && !applied.was_returned)?;
    let wanted = attribute.wanted?;
    match applied.was_sent? {
        false if value.has_arrived() => None,
        false => Fault::Dropped(None).by(Proof::Symptom),
        true => wanted
            .compare(value.returned()?.field)
            .is_different()
            .then(|| Fault::Ignored.by(Proof::Symptom))?,
    }
}

pub fn check_change<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    value
        .is_changed_by_refresh()
        .then(|| Fault::ChangedOutside.by(Proof::Symptom))?
}

/// The other resource whose configuration has what the plan is about to take away.
fn rival<'a>(value: &ValueEvidence<'a>) -> Option<&'a ResourceCall<'a>> {
    let (call, run) = (value.of.call?, value.of.run);
    let attribute = value.planned_change().filter(|own| {
        !own.unknown
            && own
                .symptom
                .is_some_and(|own| own.comparison == Comparison::Different)
    })?;
    let stored = attribute.stored?;
    let object = value
        .trace
        .returned
        .map(|link| link.message.digest.object());
    let is_rival = |other: &&ResourceCall| {
        let mut reads = other
            .refresh
            .into_iter()
            .chain([other.index])
            .flat_map(|index| &run.owned[index]);
        // Another resource may well have the same tag. It is a rival only if it is about this object.
        other.resource != call.resource
            && refers_to(value, other, call)
            && (value.is_changed_by_refresh()
                || reads.any(|digest| Some(digest.object()) == object))
    };
    stored
        .beyond(attribute.wanted)
        .into_iter()
        .find_map(|unwanted| {
            let scalar = Scalar {
                key: &stored.name().text,
                value: unwanted,
                depth: 1,
            };
            let key = if value::is_distinctive(unwanted) {
                scalar.fingerprint()
            } else {
                scalar.named_fingerprint()
            };
            run.configurers(key).find(is_rival)
        })
}

/// `other` has the id or name of `call`, or a path within it, as one key is within a folder of keys.
fn refers_to(value: &ValueEvidence, other: &ResourceCall, call: &ResourceCall) -> bool {
    let profiles = &value.of.run.profiles;
    let is_within = |folder: &str| {
        let configured = scalars(Some(&other.change.configured.value));
        folder.ends_with('/')
            && configured.iter().any(|own| {
                own.value
                    .as_str()
                    .is_some_and(|text| text.starts_with(folder))
            })
    };
    profiles[call.index]
        .keys
        .iter()
        .any(|key| profiles[other.index].values.contains_key(key))
        || call.change.id().is_some_and(is_within)
}
