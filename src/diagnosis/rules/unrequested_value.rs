use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Correction, Finding, Severity};
use crate::diagnosis::links::Trace;
use crate::diagnosis::links::pairing::Fit;
use crate::diagnosis::vocabulary::SERVER_OWNED;
use crate::wire::value::name;

pub const RULE: Definition = Definition {
    name: "unrequested-value",
    summary: "a value is not configured, yet a zero or empty one is sent",
    detail: "\
The configuration leaves an attribute unset, and the provider sends `false`, `0` or an empty value, \
which overrides what the API would have chosen or already had. A default that the plan shows is not \
reported.

It is an error if the request switched off something that was set, or the API refused the call over \
that field. It is a warning for a list of one empty string, and for a flag that the plan left to the \
server when like flags that were not sent came back on.",
    example: "\
configured   decoy_enabled is not set
returned #1  GET /setting/intrusion   \"decoy_enabled\": true
sent     #2  PUT /setting/intrusion   \"decoy_enabled\": false",
    next_step: "Set the attribute to what you want, and report it: the provider should leave the field out.",
    of_value: Some(detect),
    ..Definition::BLANK
};

fn detect(case: &ValueEvidence) -> Option<Finding> {
    let Trace {
        attribute,
        sent,
        returned,
        earlier,
        ..
    } = *case.trace;
    let sent = sent.filter(|_| case.is_applied() && is_unasked_zero(case.trace))?;
    let (subject, shown) = (case.name(), case.show(sent.field));
    let finding = |severity, consequence: &str| {
        let message = format!(
            "the provider sent `{subject}` as {shown}, which the configuration does not set{consequence}"
        );
        let finding = RULE
            .about_value(case, severity, Blame::Provider, message)
            .corrected_by(Correction::Remove);
        Some(match attribute {
            Some(_) => finding,
            None => finding.with_help(
                "No attribute sets it. Report it: the provider should leave the field out.",
            ),
        })
    };
    // Sending a zero is how a removed attribute is cleared.
    if attribute.is_some_and(|a| a.changes() && a.prior.is_some_and(|prior| !prior.is_zero())) {
        return None;
    }
    // A provider may log in or look things up in the middle of a resource's calls.
    let is_own_call = case.of.traces.iter().any(|other| {
        other.attribute.is_some()
            && other.sent.is_some_and(|seen| {
                seen.agrees
                    && seen.fit >= Fit::Words
                    && seen.message.digest.id == sent.message.digest.id
                    && !seen.field.is_zero()
            })
    });
    // `emails_enabled` may be how a change of `emails_disabled` is sent.
    let is_its_change = |other: &Trace| {
        other.attribute.is_some_and(|a| {
            a.configured
                && a.changes()
                && a.field.name.core == sent.field.name.core
                && a.field.name.key != sent.field.name.key
        })
    };
    // A field of no attribute may be how a flag of another name is switched off.
    let is_switched_off = |other: &Trace| {
        other.sent.is_none_or(|seen| seen.fit == Fit::Guess)
            && other.attribute.is_some_and(|a| {
                a.configured
                    && a.changes()
                    && a.prior.is_some()
                    && a.field.is_flag()
                    && sent.field.is_flag()
            })
    };
    if (attribute.is_none() && (!is_own_call || case.of.traces.iter().any(is_switched_off)))
        || case.of.traces.iter().any(is_its_change)
    {
        return None;
    }
    let on_api = earlier
        .filter(|seen| seen.fit >= Fit::Words)
        .map(|seen| seen.field);
    let before = on_api
        .or(attribute.and_then(|a| a.prior))
        .filter(|before| !before.is_zero() && before.name.negated == sent.field.name.negated);
    // A time or a counter moves on by itself, whatever is sent.
    let is_settable = attribute.is_some() || !name::ends_with(&sent.field.name.text, SERVER_OWNED);
    let took_effect = returned.map_or(
        attribute.is_some_and(|a| a.kept() == Some(false))
            || (is_settable && on_api.is_some() && case.of.traffic.reads.is_empty()),
        // To the API, a zero may stand for its default.
        |seen| {
            let has_changed = before.is_some_and(|before| !before.survives_in(seen.field));
            seen.field.is_zero() || (is_settable && has_changed && seen.fit == Fit::Name)
        },
    );
    if let Some(before) = before.filter(|_| took_effect && sent.message.digest.succeeded()) {
        return finding(Severity::Error, &format!(", over {}", case.show(before)));
    }
    let is_default = attribute.is_some_and(|a| a.wanted.is_some());
    let was_refused = !sent.message.digest.succeeded();
    if was_refused && case.is_objected_to(sent.field) {
        finding(Severity::Error, ", and the API refused the call").map(Finding::explaining_failure)
    } else if sent.field.is_listed() && sent.field.only().is_some_and(|item| item == "") {
        // One slip does this to all the lists of a block.
        let cause = case
            .of
            .call
            .map(|call| crate::wire::value::fingerprint((call.block(), sent.field.home)));
        finding(
            Severity::Warning,
            ": a list of one empty string is not an empty list",
        )
        .map(|finding| Finding { cause, ..finding })
    } else if attribute.is_none() || is_default {
        None
    } else if was_refused && is_only_suspect(case) {
        finding(Severity::Warning, ", and the API refused the call")
            .map(Finding::explaining_failure)
    } else if attribute.is_some_and(|a| a.unknown)
        && sent.field.is_flag()
        && took_effect
        && like_flags_default_on(case, sent.field)
    {
        finding(Severity::Warning, " and leaves to the server")
    } else {
        None
    }
}

fn is_unasked_zero(trace: &Trace) -> bool {
    let is_zero = |field: &Field| {
        field.is_zero()
            && field.origin != Origin::Nameless
            && !field.values().all(serde_json::Value::is_null)
    };
    trace
        .attribute
        .is_none_or(|attribute| !attribute.configured)
        && trace
            .sent
            .is_some_and(|sent| sent.fit >= Fit::Words && is_zero(sent.field))
}

/// The API refused the call in words that name no field, and nothing else in it is amiss.
fn is_only_suspect(case: &ValueEvidence) -> bool {
    let is_suspect = |trace: &&Trace| {
        let Some(attribute) = trace.attribute else {
            return false;
        };
        let is_unsent = attribute.configured
            && attribute.wanted.is_some()
            && trace.sent.is_none_or(|sent| !sent.agrees);
        is_unsent || (attribute.wanted.is_none() && is_unasked_zero(trace))
    };
    let names_another = case
        .of
        .traces
        .iter()
        .filter_map(|trace| trace.sent)
        .any(|sent| case.is_objected_to(sent.field));
    case.of
        .objection()
        .is_some_and(|problem| problem.kind == crate::diagnosis::calls::problem::Kind::Invalid)
        && !names_another
        && case
            .of
            .breaches
            .iter()
            .all(|breach| breach.severity < Severity::Error)
        && case.of.traces.iter().filter(is_suspect).count() == 1
}

/// Whether the API turned on, unasked, most of the flags that stand beside this one.
fn like_flags_default_on(case: &ValueEvidence, sent: &Field) -> bool {
    let Some(returned) = case.trace.returned else {
        return false;
    };
    let was_sent = |field: &Field| {
        case.of
            .traffic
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
