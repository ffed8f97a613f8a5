//! What became of a recording's findings in its replay.

use super::ReplayOutcome;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::exchange::ExchangeId;
use crate::wire::value::placeholder::has_placeholder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Gone,
    Remains,
    New,
    /// The replay did not come far enough to show it, or had another configuration or none.
    Untested,
}

/// Of the errors and warnings.
pub fn fates<'a>(
    recorded: &'a Report,
    live: &'a Report,
    outcome: &ReplayOutcome,
) -> Vec<(Fate, &'a Finding)> {
    let loud = |report: &'a Report| {
        report
            .findings
            .iter()
            .filter(|found| found.severity > Severity::Note)
    };
    let has_miss = |finding: &Finding| {
        let mut missed = outcome.misses.iter().filter(|miss| !miss.is_answered);
        missed.any(|miss| {
            live.resource_of(miss.request)
                .is_none_or(|owner| finding.is_about(&owner.label))
        })
    };
    let was_reached = |old: &Finding| {
        let own = (live.resources.iter()).filter(|resource| old.is_about(&resource.label));

        let is_unplayed = |id: &ExchangeId| outcome.unplayed.binary_search(id).is_ok();
        let was_served =
            old.exchanges.is_empty() || old.exchanges.iter().any(|id| outcome.served.contains(id));
        let is_tapped = old.resources.is_empty() || own.count() > 0;
        is_tapped
            && was_served
            && !has_miss(old)
            && configured(recorded, old) == configured(live, old)
            && !old.exchanges.iter().any(is_unplayed)
    };
    let old = loud(recorded).map(|old| match loud(live).any(|new| is_same(old, new)) {
        true => (Fate::Remains, old),
        false if was_reached(old) => (Fate::Gone, old),
        false => (Fate::Untested, old),
    });
    let new = loud(live).filter(|new| !loud(recorded).any(|old| is_same(old, new)));
    // A failure after a miss is the replay's own doing.
    let new = new.filter(|new| new.terraform_error.is_none() || !has_miss(new));
    let mut fates = Vec::from_iter(old.chain(new.map(|new| (Fate::New, new))));
    fates.sort_by_key(|(fate, _)| *fate);
    fates
}

/// What the finding's attribute is set to.
fn configured<'a>(report: &'a Report, finding: &Finding) -> Option<&'a String> {
    let resource = report
        .resources
        .iter()
        .find(|own| finding.labels().next().as_ref() == Some(&own.label))?;
    let row = resource
        .attributes
        .iter()
        .find(|row| Some(&row.attribute) == finding.attribute.as_ref())?;
    row.values[0].as_ref().filter(|text| !has_placeholder(text))
}

/// A recording without the tap knows no resources and no attributes.
fn is_same(old: &Finding, new: &Finding) -> bool {
    let is_same_resource = old.resources.is_empty()
        || new.resources.is_empty()
        || (new
            .resources
            .iter()
            .any(|address| old.resources.contains(address))
            && new
                .unit
                .as_ref()
                .zip(old.unit.as_ref())
                .is_none_or(|(new, old)| new == old));
    let is_same_field = match (&old.attribute, &new.attribute) {
        (Some(old), Some(new)) => old == new,
        _ => old.pointer == new.pointer,
    };
    old.rule == new.rule && is_same_resource && is_same_field
}
