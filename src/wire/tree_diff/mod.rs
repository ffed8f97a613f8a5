//! Structural comparison of two values.
//!
//! Order does not count, of keys or of elements: the wire does not say which arrays are sets, and
//! providers send sets in a new order every time.

mod align;
#[cfg(test)]
mod tests;

use std::mem::discriminant;

use crate::wire::hash::hash;
use serde::Serialize;
use serde_json::{Number, Value};

use crate::wire::body::pointer;

/// One field that differs.
#[derive(Clone, Debug, PartialEq)]
pub struct TreeChange {
    /// Into the new value, or into the old one for a field that is gone.
    pub pointer: String,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Gone,
    Changed,
    Retyped,
}

impl TreeChange {
    pub fn kind(&self) -> ChangeKind {
        match (&self.old, &self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Gone,
            (Some(old), Some(new)) if discriminant(old) == discriminant(new) => ChangeKind::Changed,
            _ => ChangeKind::Retyped,
        }
    }

    /// Both values, if one string became another.
    pub fn texts(&self) -> Option<(&str, &str)> {
        Some((self.old.as_ref()?.as_str()?, self.new.as_ref()?.as_str()?))
    }
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Gone => "gone",
            Self::Changed => "changed",
            Self::Retyped => "retyped",
        }
    }
}

/// The smallest fields that differ. An added or gone object is one change.
pub fn compare(old: &Value, new: &Value) -> Vec<TreeChange> {
    let mut changes = Vec::new();
    descend(Some(("", old)), Some(("", new)), &mut changes);
    changes
}

/// A value and the pointer to it.
type Place<'a> = Option<(&'a str, &'a Value)>;

fn descend(old: Place, new: Place, changes: &mut Vec<TreeChange>) {
    match (old, new) {
        (Some((_, old)), Some((_, new))) if old == new => {}
        (Some((old_at, Value::Object(old))), Some((new_at, Value::Object(new)))) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                let (old_at, new_at) = (pointer::child(old_at, key), pointer::child(new_at, key));
                descend(
                    old.get(key).map(|field| (&*old_at, field)),
                    new.get(key).map(|field| (&*new_at, field)),
                    changes,
                );
            }
        }
        (Some((old_at, Value::Array(old))), Some((new_at, Value::Array(new)))) => {
            for (from, to) in align::unequal(old, new) {
                let old = from.map(|index| (format!("{old_at}/{index}"), &old[index]));
                let new = to.map(|index| (format!("{new_at}/{index}"), &new[index]));
                descend(
                    old.as_ref().map(|(at, item)| (&**at, *item)),
                    new.as_ref().map(|(at, item)| (&**at, *item)),
                    changes,
                );
            }
        }
        (Some((_, Value::Number(old))), Some((_, Value::Number(new))))
            if magnitude(old) == magnitude(new) => {}
        _ => changes.push(TreeChange {
            pointer: new.or(old).map_or("", |(at, _)| at).to_owned(),
            old: old.map(|(_, value)| value.clone()),
            new: new.map(|(_, value)| value.clone()),
        }),
    }
}

/// The same for two values in which `compare` finds no change.
pub fn fingerprint(value: &Value) -> u64 {
    let contents = match value {
        Value::Null => 0,
        Value::Bool(flag) => hash(flag),
        Value::Number(number) => hash(magnitude(number)),
        Value::String(text) => hash(text),
        Value::Array(items) => items.iter().map(fingerprint).fold(0, u64::wrapping_add),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| hash((key, fingerprint(field))))
            .fold(0, u64::wrapping_add),
    };
    hash((discriminant(value), contents))
}

/// Makes `1` and `1.0` equal without rounding large integers.
fn magnitude(number: &Number) -> Result<i128, u64> {
    let float = number.as_f64().unwrap_or_default();
    let whole = (float.fract() == 0.0 && float.abs() < 1e30).then_some(float as i128);
    number.as_i128().or(whole).ok_or(float.to_bits())
}
