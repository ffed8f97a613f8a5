//! A schema's finding in the setting of one resource: its attribute and, where it is the user's, its blame.

use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Rule, Severity, Verdict};
use crate::diagnosis::links::Trace;
use crate::diagnosis::rules::unknown_field;
use crate::diagnosis::rules::{self, invalid_value, missing_field, read_only_field, wrong_type};
use crate::model::exchange::Side;
use crate::wire::body::pointer;
use crate::wire::value::{fingerprint, name};

/// The finding for the exchanges of `evidence`, and the index of the trace that it is about.
pub fn in_setting(breach: &Finding, evidence: &Evidence) -> (Finding, Option<usize>) {
    let is_own = |id: &&_| {
        evidence
            .digests
            .binary_search_by_key(*id, |digest| digest.id)
            .is_ok()
    };
    let exchanges = Vec::from_iter(breach.exchanges.iter().filter(is_own).copied());
    let own = |id: Option<_>| id.filter(|id| exchanges.contains(id));
    let refused = own(evidence.failure.map(|failure| failure.digest.id));
    let shown = refused
        .or(own(breach.marks.first().map(|mark| mark.exchange)))
        .or(exchanges.first().copied());
    let marks = breach.marks.iter().map(|mark| Mark {
        exchange: shown.unwrap_or(mark.exchange),
        ..mark.clone()
    });
    let marks = Vec::from_iter(marks);
    let index = marks
        .first()
        .and_then(|mark| trace_of(breach.rule, mark, evidence.traces));
    let trace = index.map(|index| &evidence.traces[index]);
    let blame = match trace.is_some_and(|trace| is_users_own(breach.rule, evidence.value(trace))) {
        true => Blame::Config,
        false => breach.blame,
    };
    let is_departure = breach.breach.as_ref().is_some_and(|own| own.is_departure);
    let severity = if is_departure && !may_have_done_harm(breach, evidence) {
        Severity::Note
    } else {
        breach.severity
    };
    let help = match blame {
        Blame::Config if breach.rule != read_only_field::RULE.rule() => {
            Some("Correct it in the configuration.".into())
        }
        Blame::Api => Some("The API departs from its own description; tell its owner.".into()),
        _ => breach.help.clone(),
    };
    let finding = Finding {
        verdict: Verdict {
            blame,
            severity,
            ..breach.verdict
        },
        attribute: trace
            .and_then(|trace| trace.attribute)
            .map(|attribute| attribute.path()),
        pointer: match marks.first().map(|mark| &mark.place) {
            Some(Place::Parameter(name)) => Some(pointer::child("", name)),
            _ => breach.pointer.clone(),
        },
        explains_failure: refused.is_some() && breach.severity == Severity::Error,
        cause: Some(fingerprint((&breach.message, breach.exchanges.first()))),
        marks,
        exchanges,
        help,
        ..breach.clone()
    };
    (finding, index)
}

/// The provider failed with no refusal to explain it, or the traffic ends on the first such answer of its operation.
fn may_have_done_harm(departure: &Finding, evidence: &Evidence) -> bool {
    let run = evidence.run;
    // Clients pass over the fields that they do not know.
    let is_new_field = departure.rule == unknown_field::RULE.rule();
    match (evidence.call, run.digests.last(), &departure.exchanges[..]) {
        (Some(call), ..) if call.change.source.is_tap() || call.change.has_failed() => {
            evidence.error().is_some() && evidence.failure.is_none()
        }
        _ if run.schemas.is_of_suite => false,
        (_, Some(last), [earlier @ .., id]) if last.id == *id && !is_new_field => !earlier
            .iter()
            .filter_map(|id| run.digest(*id))
            .any(|own| own.route == last.route),
        _ => false,
    }
}

fn trace_of(rule: Rule, mark: &Mark, traces: &[Trace]) -> Option<usize> {
    let (key, at) = match &mark.place {
        Place::Body(Side::Response, _) => return None,
        Place::Body(_, at) => (
            pointer::segments(at).rfind(|key| key.parse::<usize>().is_err())?,
            &**at,
        ),
        Place::Parameter(name) => (name.into(), ""),
    };
    let key = name::key(&key);
    // A breach may be about one item of a list of scalars.
    let is_at = |field: &Field| {
        *field.pointer == *at
            || (field.is_list()
                && pointer::split_last(at).is_some_and(|(list, _)| *field.pointer == *list))
    };
    traces.iter().position(|trace| match trace.sent {
        Some(sent) => {
            sent.message.digest.id == mark.exchange
                && sent.field.name().key() == key
                && (at.is_empty() || is_at(sent.field))
        }
        None => {
            rule == missing_field::RULE.rule()
                && trace
                    .attribute
                    .is_some_and(|own| own.field.name().key() == key)
        }
    })
}

fn is_users_own(rule: Rule, value: ValueEvidence) -> bool {
    let Some((attribute, sent)) = value.attribute().zip(value.trace.sent) else {
        return false;
    };
    let field = attribute.field;
    if !attribute.configured || !sent.field.is_written_like(field) {
        return false;
    }
    match rule {
        _ if rule == invalid_value::RULE.rule() || rule == read_only_field::RULE.rule() => true,
        _ if rule == wrong_type::RULE.rule() => field.origin == Origin::Embedded,
        _ => {
            rules::definition(rule).is_about_name
                && sent.field.name().text == field.name().text
                && value.is_named_by_user()
        }
    }
}
