use super::Explanation;
use crate::correlate::Fit;
use crate::correlate::case::Case;
use crate::correlate::field::{Field, Origin};
use crate::correlate::journey::Journey;
use crate::finding::{Blame, Finding, Rule, Severity};

pub const EXPLANATION: Explanation = Explanation {
    summary: "a value is not configured, yet a zero or empty one is sent",
    detail: "\
The configuration leaves an attribute unset, and the provider sends `false`, `0` or an empty value, \
which overrides what the API would have chosen or already had. A default that the plan shows is not \
reported.

It is an error if the request switched off something that was set, or the API refused the call over \
that field. It is a warning for a list of one empty string, and for a flag that the plan left to the \
server when like flags that were not sent came back on. Otherwise it is a note.",
    example: "\
configured   decoy_enabled is not set
returned #1  GET /setting/intrusion   \"decoy_enabled\": true
sent     #2  PUT /setting/intrusion   \"decoy_enabled\": false",
    next_step: "Set the attribute to what you want, and report it: the provider should leave the field out.",
};

pub fn detect(case: &Case) -> Option<Finding> {
    let Journey {
        attribute,
        sent,
        returned,
        earlier,
        ..
    } = *case.journey;
    let sent = sent.filter(|_| case.is_applied() && is_unasked_zero(case.journey))?;
    let (subject, shown) = (case.subject(), case.show(sent.field));
    let finding = |severity, consequence: &str| {
        let message = format!(
            "the provider sent `{subject}` as {shown}, which the configuration does not set{consequence}"
        );
        Some(case.finding(Rule::UnrequestedValue, severity, Blame::Provider, message))
    };
    // Sending a zero is how a removed attribute is cleared.
    if attribute.is_some_and(|a| a.changes() && a.prior.is_some_and(|prior| !prior.is_zero())) {
        return None;
    }
    // A provider may log in or look things up in the middle of a resource's calls.
    let is_own_call = case.all.iter().any(|other| {
        other.attribute.is_some()
            && other.sent.is_some_and(|seen| {
                seen.agrees
                    && seen.fit >= Fit::Words
                    && seen.message.fact.id == sent.message.fact.id
                    && !seen.field.is_zero()
            })
    });
    if attribute.is_none() && !is_own_call {
        return None;
    }
    let on_api = earlier
        .filter(|seen| seen.fit >= Fit::Words)
        .map(|seen| seen.field);
    let before = on_api
        .or(attribute.and_then(|a| a.prior))
        .filter(|before| !before.is_zero() && before.name.negated == sent.field.name.negated);
    let took_effect = returned.map_or(
        attribute.is_some_and(|a| a.kept == Some(false))
            || (on_api.is_some() && case.story.reads.is_empty()),
        |seen| seen.field.is_zero(),
    );
    if let Some(before) = before.filter(|_| took_effect && sent.message.fact.succeeded()) {
        return finding(Severity::Error, &format!(", over {}", case.show(before)));
    }
    let is_default = attribute.is_some_and(|a| a.wanted.is_some());
    if case.is_objected_to(sent.field) {
        finding(Severity::Error, ", and the API refused the call")
    } else if sent.field.is_listed() && sent.field.only().is_some_and(|item| item == "") {
        finding(
            Severity::Warning,
            ": a list of one empty string is not an empty list",
        )
    } else if attribute.is_none() || is_default {
        None
    } else if is_only_suspect(case) {
        finding(Severity::Warning, ", and the API refused the call")
    } else if attribute.is_some_and(|a| a.unknown)
        && sent.field.is_flag()
        && took_effect
        && like_flags_default_on(case, sent.field)
    {
        finding(Severity::Warning, " and leaves to the server")
    } else {
        finding(Severity::Note, "").filter(|_| attribute.is_some_and(|a| a.unknown))
    }
}

fn is_unasked_zero(journey: &Journey) -> bool {
    let is_zero = |field: &Field| {
        field.is_zero()
            && field.origin != Origin::Nameless
            && !field.values().all(serde_json::Value::is_null)
    };
    journey
        .attribute
        .is_none_or(|attribute| !attribute.configured)
        && journey
            .sent
            .is_some_and(|sent| sent.fit >= Fit::Words && is_zero(sent.field))
}

/// The API refused the call in words that name no field, and nothing else in it is amiss.
fn is_only_suspect(case: &Case) -> bool {
    let is_suspect = |journey: &&Journey| {
        let Some(attribute) = journey.attribute else {
            return false;
        };
        let is_unsent = attribute.configured
            && attribute.wanted.is_some()
            && journey.sent.is_none_or(|sent| !sent.agrees);
        is_unsent || (attribute.wanted.is_none() && is_unasked_zero(journey))
    };
    let names_another = case
        .all
        .iter()
        .filter_map(|journey| journey.sent)
        .any(|sent| case.is_objected_to(sent.field));
    case.objection()
        .is_some_and(|problem| problem.kind == crate::correlate::problem::Kind::Invalid)
        && !names_another
        && case
            .breaches
            .iter()
            .all(|breach| breach.severity < Severity::Error)
        && case.all.iter().filter(is_suspect).count() == 1
}

/// Whether the API turned on, unasked, most of the flags that stand beside this one.
fn like_flags_default_on(case: &Case, sent: &Field) -> bool {
    let Some(returned) = case.journey.returned else {
        return false;
    };
    let was_sent = |field: &Field| {
        case.story
            .writes
            .iter()
            .flat_map(|write| &write.fields)
            .any(|sent| sent.name.key == field.name.key)
    };
    let beside =
        returned.message.fields.iter().filter(|field| {
            field.home == returned.field.home && field.is_flag() && !was_sent(field)
        });
    let (off, on): (Vec<_>, Vec<_>) = beside.partition(|field| field.is_zero());
    let shares_word = |field: &&Field| {
        field
            .name
            .core
            .iter()
            .any(|word| sent.name.core.contains(word))
    };
    on.len() > off.len() || on.iter().any(shares_word)
}
