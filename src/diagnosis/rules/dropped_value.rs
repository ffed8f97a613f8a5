use serde_json::Value;

use crate::diagnosis::check::corrections;
use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::diagnosis::links::pairing::Fit;
use crate::wire::value::{self, Comparison};

pub const RULE: Definition = Definition {
    name: "dropped-value",
    summary: "a configured value is never sent",
    detail: "\
The configuration sets an attribute, and none of the resource's requests holds it under any name or in \
any encoding. That alone is not reported: the attribute may only steer the provider, or equal the API's \
default. It is an error if the API then has another value, or refuses the call over that field. It is a \
warning if only the state shows that the value was lost. It does not promise that the API would have \
honoured the value.",
    example: "\
configured   support_istio = false
sent     #5  POST /clusters      (not in the request)
returned #7  GET /clusters/505f  \"supportIstio\": true",
    next_step: "\
Report it to the provider. If the value is `false`, `0` or `\"\"`, the usual cause is `omitempty` on a \
Go field, or `GetOk` in the resource's code.",
    of_value: Some(detect),
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let (attribute, traffic) = (case.attribute()?, case.of.traffic);
    let wanted = attribute
        .wanted
        .filter(|wanted| !wanted.values().all(value::is_hidden) || attribute.sensitive)?;
    let finding = |severity, consequence: &str| {
        let message = format!(
            "the provider never sent `{} = {}`, and {consequence}",
            case.name(),
            case.show(wanted)
        );
        let finding = RULE
            .about_value(case, severity, Blame::Provider, message)
            .corrected_by(corrections::send_wanted(case));
        if wanted.is_zero() {
            finding
        } else {
            finding.with_help("Report it to the provider.")
        }
    };
    if let Some(applied) = case.applied_before() {
        let is_lost = applied.was_sent == Some(false)
            && !applied.was_returned
            && attribute.symptom?.comparison == Comparison::Different;
        return is_lost.then(|| {
            finding(
                Severity::Error,
                "the plan after the apply shows the change again",
            )
        });
    }
    if !case.is_applied() || !traffic.whole {
        return None;
    }
    let is_lost = attribute.kept() == Some(false);
    if let Some(sent) = case
        .trace
        .sent
        .filter(|sent| sent.fit > Fit::Guess || !is_lost)
    {
        return of_part(case, wanted, sent.field).filter(|_| sent.contradicts());
    }
    let is_contradicted = is_lost && case.trace.returned.is_some();
    if wanted.is_distinctive()
        && !is_contradicted
        && wanted.values().take(8).all(|value| traffic.mentions(value))
    {
        return None;
    }
    if let Some(returned) = case
        .trace
        .returned
        .filter(|seen| seen.contradicts() && !case.of.has_swallowed())
    {
        // A state that kept the value may know a translation that the wire does not show.
        let is_plain = returned.fit == Fit::Name
            && !traffic.writes.is_empty()
            && attribute.changes()
            && is_comparable(wanted, returned.field);
        let is_sure = is_lost
            || (attribute.configured
                && !case.of.ended_badly()
                && (attribute.kept().is_none() || is_plain));
        return is_sure.then(|| {
            finding(
                Severity::Error,
                &format!("the API has {}", case.show(returned.field)),
            )
        });
    }
    if !attribute.configured || case.trace.returned.is_some() || !(attribute.changes() || is_lost) {
        return None;
    }
    let history = case.of.run.history.borrow();
    let is_suspect = || {
        history
            .is_sent_by_peer(case.of.call?, &attribute)
            .then_some(())
            .filter(|()| {
                case.of
                    .failure
                    .is_some_and(|failure| case.of.subject_of(failure).is_none())
            })
    };
    if case.of.objection().is_some()
        && (case.is_objected_to(wanted)
            || left_parent_empty(case, wanted)
            || is_suspect().is_some())
    {
        return Some(finding(Severity::Error, "the API refused the call").explaining_failure());
    }
    let is_confirmed = attribute
        .symptom
        .is_some_and(|symptom| symptom.is_confirmed);
    // A masked value may have gone out in pieces.
    let is_shown = is_lost
        && !case.of.ended_badly()
        && !wanted.values().any(value::is_hidden)
        && (is_confirmed || !traffic.writes.is_empty());
    is_shown.then(|| finding(Severity::Warning, "the state does not hold it"))
}

/// A list of which only some items were sent.
fn of_part(case: &ValueEvidence, wanted: &Field, sent: &Field) -> Option<Finding> {
    let is_part = wanted.leaves.len() > sent.leaves.len()
        && !sent.is_zero()
        && sent.beyond(Some(wanted)).is_empty();
    // A text with JSON in it is no item: what it holds are.
    let is_item = |lost: &Value| lost.as_str().and_then(value::document::json).is_none();
    let lost = wanted
        .lost_in(sent)
        .filter(|lost| is_part && is_item(&lost.value) && !case.of.traffic.mentions(&lost.value))?;
    let is_confirmed = case.kept() == Some(false)
        || case
            .trace
            .returned
            .is_some_and(|seen| seen.fit >= Fit::Words && !wanted.survives_in(seen.field));
    let item = if case.trace.is_sensitive() {
        "a part".to_owned()
    } else {
        value::quote(&lost.value)
    };
    let message = format!("the provider never sent {item} of `{}`", case.name());
    is_confirmed.then(|| RULE.about_value(case, Severity::Error, Blame::Provider, message))
}

/// Texts are compared only if they look like two of a kind, and not like a name and its id.
fn is_comparable(wanted: &Field, returned: &Field) -> bool {
    let length = |field: &Field| field.only().map(|only| value::text(only).len());
    let is_alike = length(wanted)
        .zip(length(returned))
        .is_some_and(|(a, b)| a.abs_diff(b) <= a.min(b) / 2);
    wanted.is_plainly_comparable(returned)
        || wanted.has_other_words(returned)
        || returned.is_blank()
        || is_alike
}

/// Whether the refused request holds the attribute's block with nothing in it.
fn left_parent_empty(case: &ValueEvidence, wanted: &Field) -> bool {
    let parent = wanted.parents.last().map(|parent| parent.key);
    let mut sent = case
        .of
        .refusal()
        .into_iter()
        .flat_map(|(write, _)| &write.fields);
    sent.any(|field| Some(field.name.key) == parent && field.is_blank())
}
