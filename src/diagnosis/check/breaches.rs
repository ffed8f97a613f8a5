//! A schema's finding in the setting of one resource: its attribute and, where it is the user's, its blame.

use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::fields::Origin;
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Rule, Severity};
use crate::diagnosis::links::Trace;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::rules::{invalid_value, missing_field, read_only_field, wrong_type};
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
    let exchanges: Vec<_> = breach.exchanges.iter().filter(is_own).copied().collect();
    let refused = evidence
        .failure
        .map(|failure| failure.digest.id)
        .filter(|id| exchanges.contains(id));
    let original = breach
        .marks
        .first()
        .map(|mark| mark.exchange)
        .filter(|id| exchanges.contains(id));
    let shown = refused.or(original).or(exchanges.first().copied());
    let marks = breach.marks.iter().map(|mark| Mark {
        exchange: shown.unwrap_or(mark.exchange),
        ..mark.clone()
    });
    let mut finding = Finding {
        marks: marks.collect(),
        exchanges,
        explains_failure: refused.is_some() && breach.severity == Severity::Error,
        cause: Some(fingerprint((&breach.message, breach.exchanges.first()))),
        ..breach.clone()
    };
    let index = trace_of(&finding, evidence.traces);
    if let Some((trace, attribute)) = index
        .map(|index| &evidence.traces[index])
        .and_then(|trace| Some((trace, trace.attribute?)))
    {
        let leaves = trace.sent.iter().flat_map(|sent| &sent.field.leaves);
        let at_fault = leaves
            .filter(|leaf| Some(&*leaf.pointer) == breach.pointer.as_deref())
            .map(|leaf| &leaf.value)
            .next();
        finding.attribute = Some(
            attribute.path(
                attribute
                    .field
                    .leaves
                    .iter()
                    .find(|leaf| Some(&leaf.value) == at_fault),
            ),
        );
        if attribute.configured && is_users_own(breach.rule, &attribute, trace) {
            finding.blame = Blame::Config;
        }
    }
    if let Some(Place::Parameter(name)) = breach.marks.first().map(|mark| &mark.place) {
        finding.pointer = Some(pointer::child("", name));
    }
    match finding.blame {
        Blame::Config if breach.rule != read_only_field::RULE.rule() => {
            finding.help = Some("Correct it in the configuration.".into())
        }
        Blame::Api => {
            finding.help = Some("The API departs from its own description; tell its owner.".into())
        }
        _ => {}
    }
    (finding, index)
}

fn trace_of(breach: &Finding, traces: &[Trace]) -> Option<usize> {
    let mark = breach.marks.first()?;
    let key = match &mark.place {
        Place::Body(Side::Response, _) => return None,
        Place::Body(_, at) => pointer::segments(at).rfind(|key| key.parse::<usize>().is_err())?,
        Place::Parameter(name) => name.into(),
    };
    let key = name::key(&key);
    traces.iter().position(|trace| match trace.sent {
        Some(sent) => {
            let is_there = |at: &str| {
                sent.field
                    .leaves
                    .iter()
                    .any(|leaf| leaf.pointer.starts_with(at))
            };
            sent.message.digest.id == mark.exchange
                && sent.field.name.key == key
                && breach.pointer.as_deref().is_none_or(is_there)
        }
        None => {
            breach.rule == missing_field::RULE.rule()
                && trace
                    .attribute
                    .is_some_and(|attribute| attribute.field.name.key == key)
        }
    })
}

fn is_users_own(rule: Rule, attribute: &Attribute, trace: &Trace) -> bool {
    let Some(sent) = trace
        .sent
        .filter(|sent| sent.field.is_written_like(attribute.field))
    else {
        return false;
    };
    let is_in_json = attribute.field.origin == Origin::Embedded;
    match rule {
        _ if rule == invalid_value::RULE.rule() || rule == read_only_field::RULE.rule() => true,
        // Terraform has fixed an attribute's type and name, except within JSON text and a map's keys.
        _ if rule == wrong_type::RULE.rule() => is_in_json,
        _ if crate::diagnosis::rules::definition(rule).is_about_name => {
            let (own, leaves) = (&attribute.field.name.text, &attribute.field.leaves);
            let is_data = |(above, key): (&str, _)| {
                // In a `key` and `value` block, the name is the value of `key`.
                key != *own
                    || pointer::split_last(above)
                        .is_some_and(|(_, parent)| parent.parse::<usize>().is_err())
            };
            let is_map_key = !attribute.field.is_listed()
                && leaves
                    .first()
                    .and_then(|leaf| pointer::split_last(&leaf.pointer))
                    .is_some_and(is_data);
            sent.field.name.text == *own && (is_in_json || is_map_key)
        }
        _ => false,
    }
}
