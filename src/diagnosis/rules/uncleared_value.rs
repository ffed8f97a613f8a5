use crate::diagnosis::check::corrections;
use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::diagnosis::links::pairing::Fit;

pub const RULE: Definition = Definition {
    name: "uncleared-value",
    summary: "a value is removed from the configuration, left out of the update, and still there",
    detail: "\
The plan removes an attribute, a map's key or a list's item. The update does not mention it, and a \
later read still has it: to this API, a missing field means \"leave as it is\". It is an error. A value \
that the API merely fills in again with its default, and that the state ignores, is not reported.",
    example: "\
configured   description is not set; it was \"old\"
sent     #2  PATCH /pools/7   (not in the request)
returned #3  GET /pools/7     \"description\": \"old\"",
    next_step: "Report it to the provider, which must send a null or an empty value. Until then, clear it outside Terraform.",
    of_value: Some(detect),
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let attribute = case
        .attribute()
        .filter(|a| case.is_applied() && case.of.traffic.whole && a.changes() && !a.unknown)?;
    let prior = attribute.prior.filter(|prior| !prior.is_zero())?;
    let removed = prior.beyond(attribute.wanted);
    let is_shortened = |wanted: &Field| {
        wanted.beyond(Some(prior)).is_empty()
            && (prior.is_listed() || prior.leaves.len() > wanted.leaves.len())
    };
    let is_removal = attribute.wanted.is_none_or(|wanted| {
        if wanted.is_zero() {
            !attribute.configured
        } else {
            is_shortened(wanted)
        }
    });
    let is_still_in = |field: &Field| removed.iter().any(|leaf| field.holds(&leaf.value));
    // Sending the old value again does not clear it either.
    let resent = case.trace.sent.filter(|sent| sent.fit > Fit::Guess);
    if !is_removal || case.of.ended_badly() || resent.is_some_and(|sent| !is_still_in(sent.field)) {
        return None;
    }
    let asks_removal = |write: &Message| {
        let name = prior.name.text.as_str().into();
        write.digest.removes
            && removed
                .iter()
                .map(|leaf| &leaf.value)
                .chain([&name])
                .any(|value| write.mention(value).is_some())
    };
    if case.of.traffic.writes.iter().any(asks_removal) {
        return None;
    }
    let is_wanted_elsewhere = case
        .of
        .traces
        .iter()
        .filter_map(|other| other.attribute?.wanted)
        .any(|other| other.name.key == prior.name.key && is_still_in(other));
    // The answer to an update may show the object as it still was.
    let is_outdated = |answer: &Message| {
        let mut reads = case.of.traffic.reads.iter();
        reads.any(|read| {
            read.whole
                && read.digest.id > answer.digest.id
                && read.digest.place.is_some()
                && read.digest.place == answer.digest.place
        })
    };
    let on_api = case
        .trace
        .returned
        .filter(|seen| seen.fit > Fit::Guess && !is_outdated(seen.message))
        .map(|seen| {
            is_still_in(seen.field)
                || (attribute.wanted.is_none_or(Field::is_zero) && prior.survives_in(seen.field))
        });

    let in_state = case
        .has_state()
        .then(|| attribute.stored.is_some_and(is_still_in));
    let severity = match (on_api, in_state) {
        (Some(true), Some(true) | None) => Severity::Error,
        (Some(true), Some(false))
            if prior.is_distinctive()
                && !is_wanted_elsewhere
                && !case.of.traffic.writes.is_empty() =>
        {
            Severity::Warning
        }
        (None, Some(true)) if !case.of.traffic.writes.is_empty() => Severity::Warning,
        _ => return None,
    };
    let what = if attribute.wanted.is_some_and(|wanted| !wanted.is_zero()) {
        "an item of "
    } else {
        ""
    };
    let message = format!(
        "{what}`{}` was removed from the configuration, but the provider never cleared it",
        case.name()
    );
    Some(
        RULE.about_value(case, severity, Blame::Provider, message)
            .corrected_by(corrections::send_wanted(case)),
    )
}
