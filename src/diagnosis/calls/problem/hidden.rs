//! Failures inside a successful response.

use serde_json::{Map, Value};

use super::texts::Texts;
use crate::diagnosis::calls::problem::{Problem, ProblemSource};
use crate::diagnosis::vocabulary::{
    ASIDES, ENVELOPES, ERROR_KEYS, FAILED_STATES, MESSAGE_KEYS, STATUS_KEYS,
};
use crate::wire::body::pointer;
use crate::wire::operation::Effect;
use crate::wire::value;
use crate::wire::value::name::{self, Words};

/// An object with more keys is a map of the user's things or a catalogue, where any word may be a key.
const MOST_KEYS: usize = 200;

pub struct FailureSearch<'a> {
    pub effect: Effect,
    pub sent: Option<&'a Value>,
}

/// Where an object stands in an answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    /// Only envelopes are above it.
    Envelope,
    Within,
    /// An envelope above it says that the call succeeded, so errors here are the object's own.
    BelowSuccess,
}

impl FailureSearch<'_> {
    pub fn within(
        &self,
        object: &Map<String, Value>,
        at: &str,
        depth: usize,
        nesting: Nesting,
    ) -> Option<Problem> {
        if object.len() > MOST_KEYS {
            return None;
        }
        let outermost = nesting == Nesting::Envelope;
        let is_own = |key: &str| {
            nesting == Nesting::BelowSuccess
                || (key == "errors" && object.contains_key("id"))
                || (!outermost && self.effect == Effect::Read)
        };
        let tells = |(key, found): (&String, &Value)| {
            let source = if is_failed_state(key, found) {
                if self.effect == Effect::Read {
                    ProblemSource::Outcome
                } else {
                    ProblemSource::Body
                }
            } else if is_error(key, found, object, outermost) && !is_own(key) {
                ProblemSource::Body
            } else {
                return None;
            };
            let echoed = self.sent.is_some_and(|sent| holds(sent, key, found));
            (!echoed).then(|| describe(source, object, at, key, found))
        };
        object.iter().find_map(tells).or_else(|| {
            object
                .iter()
                .filter(|_| depth < 5)
                .find_map(|(key, child)| {
                    // One of several things in a list having failed says nothing about this call.
                    let (child, index) = match child.as_array().map(Vec::as_slice) {
                        Some([only]) => (only, "/0"),
                        _ => (child, ""),
                    };
                    let child = child.as_object().filter(|_| !is_aside(key))?;
                    self.within(
                        child,
                        &(pointer::child(at, key) + index),
                        depth + 1,
                        match nesting {
                            Nesting::Envelope
                                if object.get("success") == Some(&Value::Bool(true)) =>
                            {
                                Nesting::BelowSuccess
                            }
                            Nesting::Envelope if !name::ends_with(key, ENVELOPES) => {
                                Nesting::Within
                            }
                            nesting => nesting,
                        },
                    )
                })
        })
    }
}

/// Parts of an object that tell of its past, its health or the user's own data.
fn is_aside(key: &str) -> bool {
    name::words(key).iter().any(|word| ASIDES.has(word))
}

fn is_failed_state(key: &str, found: &Value) -> bool {
    let Some(state) = found.as_str() else {
        return false;
    };
    if key == "exitstatus" {
        return !state.starts_with("OK") && !state.starts_with("WARN");
    }
    state.len() < 60
        && name::ends_with(key, STATUS_KEYS)
        && name::words(state)
            .iter()
            .any(|word| FAILED_STATES.has(word))
        && !is_aside(key)
}

fn is_error(key: &str, found: &Value, object: &Map<String, Value>, outermost: bool) -> bool {
    let mut letters = key.to_owned();
    letters.retain(|character| character.is_ascii_alphabetic());
    let is = |names: Words| names.has(&letters);
    if is(Words("success ok succeeded")) {
        return *found == Value::Bool(false);
    }
    if is(Words("code retcode errno statuscode returncode")) {
        let explained = || {
            object
                .keys()
                .any(|key| name::ends_with(key, MESSAGE_KEYS[0]))
        };
        let fine = |code: f64| code == 0.0 || (200.0..400.0).contains(&code);
        let says_success = || object.values().any(is_reassurance);
        return outermost
            && value::number(found).is_some_and(|c| !fine(c))
            && explained()
            && !says_success();
    }
    // Some APIs put the outcome of every job under `errorMessage`, "success" among them.
    is(ERROR_KEYS)
        && !object.values().any(|beside| {
            beside
                .as_str()
                .is_some_and(|text| text.eq_ignore_ascii_case("success"))
        })
        && (has_text(found)
            || (outermost
                && !found.is_object()
                && !is_reassurance(found)
                && !value::is_zero(found)
                && !found.is_array()))
}

fn is_reassurance(found: &Value) -> bool {
    let text = name::letters(found.as_str().unwrap_or_default());
    text.starts_with("success")
        || matches!(text.as_str(), "ok" | "none" | "noerror" | "200" | "null")
}

fn has_text(tree: &Value) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(fields) => fields.values().any(has_text),
        leaf => leaf.is_string() && !value::is_zero(leaf) && !is_reassurance(leaf),
    }
}

fn holds(tree: &Value, key: &str, found: &Value) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(|item| holds(item, key, found)),
        Value::Object(fields) => {
            fields.get(key) == Some(found) || fields.values().any(|f| holds(f, key, found))
        }
        _ => false,
    }
}

fn describe(
    source: ProblemSource,
    object: &Map<String, Value>,
    at: &str,
    key: &str,
    found: &Value,
) -> Problem {
    let here = pointer::child(at, key);
    if found.is_object() || found.is_array() {
        let texts = Texts::of(found, &here);
        let (message, pointer) = texts.message().unwrap_or_else(|| texts.everything());
        return Problem::new(source, texts.code(None), &message, pointer.or(Some(here)));
    }
    let mut texts = Texts::default();
    for (key, child) in object
        .iter()
        .filter(|(key, _)| !matches!(key.as_str(), "description" | "title"))
    {
        texts.collect(child, key, &pointer::child(at, key));
    }
    let state = is_failed_state(key, found).then(|| value::text(found).into_owned());
    let message = texts
        .message()
        .map(|(message, _)| message)
        .unwrap_or_default();
    let state = state.filter(|state| !message.starts_with(state));
    Problem::new(source, texts.code(None).or(state), &message, Some(here))
}
