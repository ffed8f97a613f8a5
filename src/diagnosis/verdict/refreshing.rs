//! Why a refresh finds another value than the plan wants.

use super::{Break, Fault, Proof};
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::links::attribute::Attribute;
use crate::model::exchange::Timestamp;
use crate::model::resource::PastOutcome;
use crate::wire::value::tree::Scalar;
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
    if is_new_time(value, &attribute) {
        return Fault::Regenerated("timestamp").by(Proof::Symptom);
    }
    let past = value.past().filter(|_| attribute.is_lost());
    let outcome = past.map(|past| past.outcome);
    let is_returned_otherwise = || {
        attribute
            .wanted
            .zip(value.returned())
            .is_some_and(|(wanted, link)| wanted.compare(link.field).is_different())
    };
    let fault = match (outcome, rival(value)) {
        (Some(PastOutcome::Wiped), _) if !value.has_arrived() => Fault::Wiped,
        (_, Some(rival)) => Fault::Contested(Some(rival)),
        _ if value.has_arrived() => return None,
        (Some(PastOutcome::Overwritten), _) => Fault::Contested(None),
        (Some(PastOutcome::NotSent), _) => Fault::Dropped(None),
        (Some(PastOutcome::NotCleared), _) => Fault::Uncleared,
        (Some(PastOutcome::FilledIn), _) => Fault::FilledIn,
        (Some(PastOutcome::Contradicted), _) => Fault::Ignored,
        (Some(PastOutcome::Unread | PastOutcome::Echoed), _) if is_returned_otherwise() => {
            Fault::Ignored
        }
        _ => return None,
    };
    fault.by(Proof::Symptom)
}

/// The plan cannot know a value that was a time as `timestamp()` writes it, and no other resource has that time.
fn is_new_time(value: &ValueEvidence, attribute: &Attribute) -> bool {
    let (Some(call), Some(stored)) = (value.of.call, attribute.stored) else {
        return false;
    };
    let is_time =
        |text: &str| text.len() == "2000-01-01T00:00:00Z".len() && Timestamp::parse(text).is_some();
    let is_own = |other: &ResourceCall| {
        other.resource == call.resource || other.change.configured.has_unknown(&stored.pointer)
    };
    attribute.unknown
        && attribute.configured
        && stored.value.as_str().is_some_and(is_time)
        && value.of.run.holders(&stored.value).all(is_own)
}

/// Nothing that is remembered may speak against it.
pub fn check_change<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let was_held = value
        .past()
        .is_none_or(|past| matches!(past.outcome, PastOutcome::Held | PastOutcome::Imported));
    (value.is_changed_by_refresh() && was_held).then(|| Fault::ChangedOutside.by(Proof::Symptom))?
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
            && run.refers_to(other, call)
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
