//! The attribute that a provider's error is about.

use std::sync::LazyLock;

use regex::Regex;

use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::links::attribute::{Attribute, dotted};
use crate::wire::pattern::pattern;
use crate::wire::value::{self, contains_word, name};

/// The SDK's `[]string{"spec", "0", "port"}`, and the framework's `Path: spec[0].port`.
static PATH: LazyLock<Regex> = pattern!(r#"\[\]string\{([^}]+)\}|Path: (\w[\w.\[\]"]*)"#);
/// Go's JSON decoder, with what it found and perhaps the field.
static DECODER: LazyLock<Regex> =
    pattern!(r"cannot unmarshal (\w+).*? into Go (?:struct field \S*\.(\w+)|value)");

/// As a dotted path. `None` unless the error points at one, or singles one out.
pub fn attribute(evidence: &Evidence) -> Option<String> {
    let call = evidence.call?;
    if let Some(name) = call.misplanned {
        return Some(name.to_owned());
    }
    let pointer = call
        .errors()
        .find_map(|error| error.pointer.as_ref())
        .or(call.change.new.unknown.first());
    if let Some(pointer) = pointer.filter(|at| !at.is_empty()) {
        return Some(dotted(pointer));
    }
    let error = call.error()?;
    if let Some(path) = PATH
        .captures(&error)
        .and_then(|found| found.get(1).or(found.get(2)))
    {
        let keys = path
            .as_str()
            .split([',', ' ', '"', '.', '[', ']'])
            .filter(|key| !key.is_empty());
        return Some(Vec::from_iter(keys).join("."));
    }
    let found = match DECODER.captures(&error) {
        Some(found) => undecodable(evidence, &found[1], found.get(2).map(|key| key.as_str())),
        None => mentioned(evidence, &error),
    };
    found.map(|attribute| attribute.path())
}

fn attributes<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = Attribute<'a>> {
    evidence.traces.iter().filter_map(|trace| trace.attribute)
}

/// That of the field's name, or else the only configured JSON text of the kind that could not be decoded.
fn undecodable<'a>(
    evidence: &Evidence<'a>,
    kind: &str,
    key: Option<&str>,
) -> Option<Attribute<'a>> {
    if let Some(key) = key.map(name::key) {
        let has_key = |field: &Field| field.path.ancestry().any(|path| path.name.key() == key);
        let mut traces = evidence.traces.iter();
        return traces
            .find(|own| {
                own.attribute.is_some_and(|own| has_key(own.field))
                    || own.returned.is_some_and(|own| has_key(own.field))
            })?
            .attribute;
    }
    let opening = if kind == "array" { '[' } else { '{' };
    let mut texts = attributes(evidence).filter(|own| {
        own.configured
            && own.field.is_document
            && value::text(&own.field.value)
                .trim_start()
                .starts_with(opening)
    });
    texts
        .next()
        .filter(|_| evidence.digests.is_empty() && texts.next().is_none())
}

/// The one configured attribute that the error names as code does: in quotes, or with an underscore.
fn mentioned<'a>(evidence: &Evidence<'a>, error: &str) -> Option<Attribute<'a>> {
    let mut named = attributes(evidence).filter(|own| {
        let name = &own.field.name().text;
        let is_code = || {
            name.contains('_')
                || ['"', '`', '\'']
                    .iter()
                    .any(|mark| error.contains(&format!("{mark}{name}{mark}")))
        };
        own.configured
            && contains_word(error, name)
            && is_code()
            && !value::is_json_key_in(error, name)
    });
    named
        .next()
        .filter(|first| named.all(|other| other.field.name().text == first.field.name().text))
}
