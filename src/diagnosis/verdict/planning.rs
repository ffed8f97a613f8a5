//! From the configuration to the plan: did the provider plan what the user wrote?

use super::answering::leaves_choice;
use super::{Break, Fault, Proof};
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Origin;
use crate::model::resource::Mode;

/// Providers rightly suppress other spellings, so this needs an API that has plainly another value.
pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let (change, attribute) = (value.of.call?.change, value.attribute()?);
    // Only the tap gets the configuration with `ignore_changes` applied.
    if !change.source.is_tap()
        || change.mode != Mode::Managed
        || change.planned.is_absent()
        || attribute.symptom.is_some()
        || value.of.ended_badly()
    {
        return None;
    }
    let written = attribute
        .written
        .filter(|own| own.origin == Origin::Tree && !own.is_document)?;
    let held = value
        .returned()
        .filter(|link| link.is_by_name() && link.is_read())?
        .field;
    let is_planned = attribute.wanted.is_some_and(|planned| {
        !written.compare(planned).is_different() || !planned.compare(held).is_same()
    });
    if is_planned
        || value
            .trace
            .sent
            .is_some_and(|sent| written.compare(sent.field).is_same())
    {
        return None;
    }
    let is_other = match (written.is_zero(), held.is_zero()) {
        // In a module, an empty value is the usual way to leave a new object's setting to the API.
        (true, false) => !written.is_blank() || attribute.prior.is_some(),
        (false, true) => !leaves_choice(written),
        // An apply evaluates `timestamp()` and `uuid()` once more than its plan did.
        _ => value.is_review() && written.is_plainly_other(held) && !leaves_choice(written),
    };
    is_other.then(|| Fault::LostInPlan.by(Proof::Contradiction))?
}
