//! The value that a refusal is about.

use std::cmp::Reverse;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{Problem, ProblemKind, ProblemSource};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::links::Trace;
use crate::diagnosis::vocabulary::{EXISTS, OWN_KEYS};
use crate::wire::body::pointer;
use crate::wire::value::{self, contains_word, is_json_key_in};

const NAMED: usize = 4;
const QUOTED: usize = 4;
/// A path to the field, or to a block that it is in, leaves no doubt.
const POINTED_AT: usize = 12;

/// `None` unless the message names a field of the request or quotes its value.
///
/// Take `Deployment "web" is invalid: resources.requests: "2Gi" must not be above the memory limit`.
/// `requests.memory` is named (4) and quoted (4), with two parents named: 10. `limits.memory` is
/// named with two parents: 6. Of equals, the one that the message speaks of first is taken. The object's own name is quoted, which says only whose refusal it is.
pub fn of<'a>(
    evidence: &Evidence<'a>,
    refused: &Digest,
    problem: &Problem,
) -> Option<&'a Trace<'a>> {
    // The words of a failed connection are tfwire's own, and say nothing of the request.
    if matches!(problem.source, ProblemSource::Connection(_)) {
        return None;
    }
    let was_in_it = |trace: &&Trace| match trace.sent {
        Some(sent) => {
            sent.message.digest.id == refused.id
                || trace.is_configured() && sent.field.origin == Origin::Nameless
        }
        None => trace.is_configured(),
    };
    let scored = evidence
        .traces
        .iter()
        .filter(was_in_it)
        .filter_map(|trace| {
            let (score, position) = score(evidence, trace, problem)?;
            Some((Reverse(score), position, trace.attribute.is_none(), trace))
        });
    scored
        .min_by_key(|&(score, position, is_added, _)| (score, position, is_added))
        .map(|(.., trace)| trace)
}

/// The score, and where in the message the name and the value stand.
fn score(evidence: &Evidence, trace: &Trace, problem: &Problem) -> Option<(usize, [usize; 2])> {
    let sent = trace
        .sent
        .map(|sent| sent.field)
        .filter(|field| field.origin != Origin::Nameless);
    let attribute = trace.attribute.map(|attribute| attribute.field);
    let fields = || attribute.into_iter().chain(sent);
    // A refusal that quotes a JSON text has all its keys, and speaks of none of them.
    let is_echoed = |field: &Field| {
        field.origin == Origin::Embedded && is_json_key_in(&problem.message, &field.name().text)
    };
    let is_own_name = attribute.is_some_and(|field| evidence.is_own_name(field))
        || (attribute.is_none()
            && sent.is_some_and(|field| {
                field.parents().count() < 2 && OWN_KEYS.has(&field.name().text)
            }));
    // The object's own `id` refers to nothing.
    let named = fields()
        .filter(|field| !is_echoed(field))
        .flat_map(|field| names(field).skip(usize::from(is_own_name && names(field).count() > 1)))
        .filter_map(|name| problem.position_of(name))
        .min();
    let quotes = |value: &serde_json::Value| {
        let text = value::text(value);
        problem
            .message
            .find(&*text)
            .filter(|_| value::is_distinctive(value) && contains_word(&problem.message, &text))
    };
    let quoted = fields().flat_map(Field::items).filter_map(quotes).min();
    let is_quoted = quoted.is_some();
    let is_taken = problem.kind == ProblemKind::Conflict && problem.says(EXISTS);
    let is_pointed_at = sent.is_some_and(|field| is_pointed_at(field, &problem.message));
    let mut score = named.map_or(0, |_| NAMED) + POINTED_AT * usize::from(is_pointed_at);
    match (is_own_name, is_taken) {
        (true, true) if trace.is_configured() || is_quoted => score += QUOTED,
        (true, _) => {}
        (false, _) => score += QUOTED * usize::from(is_quoted),
    }
    let parents = |field: &Field| {
        field
            .parents()
            .filter(|parent| problem.names(&parent.text))
            .count()
    };
    let position = [named, quoted].map(|position| position.unwrap_or(usize::MAX));
    (score > 0).then(|| (score + fields().map(parents).max().unwrap_or(0), position))
}

/// A reference also goes by what it refers to: `subnet_id` and `subnet.id` by `subnet`.
fn names(field: &Field) -> impl Iterator<Item = &str> {
    let own = &*field.name().text;
    let referred = match own.strip_suffix("_id") {
        _ if own.eq_ignore_ascii_case("id") => field.parents().next().map(|parent| &*parent.text),
        stem => stem,
    };
    referred.into_iter().chain([own])
}

/// As `/rules/0/logging`, `rules.0.logging` or `rules[0].logging`.
fn is_pointed_at(field: &Field, message: &str) -> bool {
    let words = message
        .split([' ', ';', ',', ':', '\'', '"', '`'])
        .filter(|word| word.contains(['/', '.', '[']));
    let own = Vec::from_iter(pointer::segments(&field.pointer));
    let mut paths = words.map(|word| {
        Vec::from_iter(
            word.split(['/', '.', '[', ']', '#', '$'])
                .filter(|key| !key.is_empty()),
        )
    });
    field.is_in_body()
        && paths.any(|path| {
            path.len() > 1 && path.len() <= own.len() && path.iter().zip(&own).all(|(a, b)| a == b)
        })
}
