//! A body or a resource as a flat list of exact values, so that differently shaped trees compare.
//!
//! In `{"rule": [{"port": 22}, {"port": 443}]}`, each port is a *field*, each item of `rule` is a
//! *row*, and the two fields make up the *column* `rule.port`. A list of scalars is one field.

mod column;
pub mod flatten;
pub mod items;
pub mod message;

use std::rc::Rc;

use foldhash::HashSet;
use serde_json::Value;

use crate::wire::value::name::Name;
use crate::wire::value::{self, Comparison, Fingerprint, Respelling, fingerprint, quantity, quote};
pub use column::{Column, Fields};

/// The most items of a list that are quoted.
const SHOWN: usize = 6;

#[derive(Clone, Debug)]
pub struct Field {
    pub path: Rc<Path>,
    /// Where it stands in its tree. For a field within a text, that is the text's place.
    pub pointer: Rc<str>,
    /// A scalar, a list of scalars, or an empty object.
    pub value: Value,
    /// The innermost item of a list of objects that it stands in.
    pub row: Option<Rc<Row>>,
    pub origin: Origin,
    /// A text with JSON in it, whose own fields follow it and are compared one by one.
    pub is_document: bool,
}

/// The names that lead to a field, exactly as written, without indexes.
#[derive(Debug)]
pub struct Path {
    pub name: Name,
    pub parent: Option<Rc<Path>>,
    pub id: Fingerprint,
}

/// One item of a list of objects.
#[derive(Debug)]
pub struct Row {
    /// `None` for a list that is the whole tree.
    pub list: Option<Rc<Path>>,
    pub parent: Option<Rc<Row>>,
    pub index: usize,
    pub pointer: Rc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Tree,
    /// Within a text that holds JSON.
    Embedded,
    Query,
    /// The URL's path, a header or a text body, where only the value says what it is.
    Nameless,
}

impl Path {
    /// Itself and those above it, the nearest first.
    pub fn ancestry(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::successors(Some(self), |path| path.parent.as_deref())
    }
}

impl Row {
    pub fn list_id(&self) -> Fingerprint {
        self.list.as_ref().map(|list| list.id).unwrap_or_default()
    }
}

impl Field {
    pub fn name(&self) -> &Name {
        &self.path.name
    }

    /// The nearest first.
    pub fn parents(&self) -> impl Iterator<Item = &Name> + Clone {
        self.path.ancestry().skip(1).map(|path| &path.name)
    }

    pub fn parent_key(&self) -> Option<Fingerprint> {
        self.parents().next().map(Name::key)
    }

    /// The block or attribute at the top that it is a part of.
    pub fn top(&self) -> &Name {
        self.parents().last().unwrap_or(self.name())
    }

    /// The same for fields with the same parents.
    pub fn home(&self) -> Fingerprint {
        self.path
            .parent
            .as_ref()
            .map(|parent| parent.id)
            .unwrap_or_default()
    }

    pub fn column(&self) -> Fingerprint {
        fingerprint((self.path.id, self.origin))
    }

    /// The same for the same texts in the same order.
    pub fn spelling(&self) -> Fingerprint {
        fingerprint(Vec::from_iter(self.items().iter().map(value::text)))
    }

    /// The same for one value under one name, wherever that stands.
    pub fn named_value(&self) -> Fingerprint {
        fingerprint((self.name().key(), self.spelling()))
    }

    /// The innermost first.
    pub fn rows(&self) -> impl Iterator<Item = &Rc<Row>> {
        std::iter::successors(self.row.as_ref(), |row| row.parent.as_ref())
    }

    /// Those of a list, or else the value itself.
    pub fn items(&self) -> &[Value] {
        match &self.value {
            Value::Array(items) => items,
            other => std::slice::from_ref(other),
        }
    }

    pub fn is_list(&self) -> bool {
        self.value.is_array()
    }

    pub fn is_blank(&self) -> bool {
        value::is_blank(&self.value)
    }

    pub fn is_zero(&self) -> bool {
        self.items().iter().all(value::is_zero)
    }

    pub fn is_distinctive(&self) -> bool {
        self.items().iter().any(value::is_distinctive)
    }

    pub fn is_hidden(&self) -> bool {
        self.items().iter().any(value::is_hidden)
    }

    pub fn is_flag(&self) -> bool {
        self.value.is_boolean() || matches!(self.value.as_str(), Some("true" | "false"))
    }

    pub fn number(&self) -> Option<f64> {
        value::number(&self.value)
    }

    pub fn is_in_body(&self) -> bool {
        matches!(self.origin, Origin::Tree | Origin::Embedded)
    }

    /// The value on one line, unless it is sensitive.
    pub fn show(&self, sensitive: bool) -> String {
        self.show_from(0, sensitive)
    }

    /// The same, from shortly before this character or item if the value is too long to show whole.
    pub fn show_from(&self, focus: usize, sensitive: bool) -> String {
        match &self.value {
            _ if sensitive && !self.is_blank() => "(sensitive)".into(),
            Value::Array(items) => {
                let start = if focus < SHOWN {
                    0
                } else {
                    (focus - 1).min(items.len().saturating_sub(1))
                };
                let mut shown = Vec::from_iter((start > 0).then(|| "…".to_owned()));
                shown.extend(items[start..].iter().take(SHOWN).map(quote));
                shown.extend((items.len() > start + SHOWN).then(|| "…".to_owned()));
                format!("[{}]", shown.join(", "))
            }
            Value::String(text) => value::quote_from(text, focus),
            scalar => quote(scalar),
        }
    }

    /// The index of the first character or item at which two texts or two lists differ.
    pub fn parting_from(&self, other: &Self) -> Option<usize> {
        match (&self.value, &other.value) {
            (a, b) if a == b => None,
            (Value::String(a), Value::String(b)) => {
                Some(a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count())
            }
            (Value::Array(a), Value::Array(b)) => {
                Some(a.iter().zip(b).take_while(|(a, b)| a == b).count())
            }
            _ => None,
        }
    }

    /// How `later` stands to this value, given what the two names say of units and negation.
    pub fn compare(&self, later: &Self) -> Comparison {
        if !self.is_list() && !later.is_list() {
            return self
                .compare_by_names(later)
                .unwrap_or_else(|| value::compare(&self.value, &later.value));
        }
        if self.is_list() && later.is_list() {
            return match value::compare_items(self.items(), later.items()) {
                Comparison::Different if self.is_zero() && later.is_zero() => {
                    Comparison::Respelled(Respelling::Emptiness)
                }
                comparison => comparison,
            };
        }
        if self.is_zero() && later.is_zero() {
            return Comparison::Respelled(Respelling::Emptiness);
        }
        let whole = value::compare_items(self.items(), later.items());
        let split = value::compare_items(&self.split(), &later.split());
        match whole.min(split) {
            Comparison::Different if later.items().iter().any(value::is_masked) => {
                Comparison::Unknown
            }
            comparison if comparison.is_same() => Comparison::Respelled(Respelling::Type),
            comparison => comparison,
        }
    }

    fn compare_by_names(&self, later: &Self) -> Option<Comparison> {
        let converted = |is_same| {
            if is_same {
                Comparison::CONVERTED
            } else {
                Comparison::Different
            }
        };
        let (from, to) = (self.name(), later.name());
        if from.text == to.text {
            return None;
        }
        if from.negated != to.negated {
            return Some(converted(
                value::truth(&self.value)? != value::truth(&later.value)?,
            ));
        }
        let (a, b) = (self.number()?, later.number()?);
        match (from.unit, to.unit) {
            (from, to) if from == to || a == 0.0 => None,
            // The margin is for gigabytes of 10^9 bytes, which are 7% short.
            (Some(from), Some(to)) => Some(converted((a * from / (b * to) - 1.0).abs() < 0.08)),
            _ => quantity::are_scaled(a, b).then_some(Comparison::CONVERTED),
        }
    }

    /// The items of a list, also of one that is joined into a text.
    pub fn split(&self) -> Vec<Value> {
        match self.value.as_str() {
            Some(text) => value::joined_items(text),
            None => self.items().to_vec(),
        }
    }

    /// Whether `later` may hold all that this field does, and perhaps more. This is for finding a
    /// partner, so an unknown outcome counts.
    pub fn may_survive_in(&self, later: &Self) -> bool {
        let is_among_items = || {
            (self.is_list() || later.is_list())
                && !self.is_blank()
                && self.lost_in(later).is_empty()
        };
        !self.compare(later).is_different() || is_among_items()
    }

    /// The items that `later` lacks.
    pub fn lost_in(&self, later: &Self) -> Vec<&Value> {
        let held = match self.is_list() {
            true => &later.split(),
            false => later.items(),
        };
        value::unmatched(self.items(), held).unwrap_or_default()
    }

    /// Whether `later` differs in a way that no translation explains.
    pub fn is_plainly_other(&self, later: &Self) -> bool {
        let are_switches = self.is_flag() && later.is_flag();
        let is_plain = match self.is_list() && later.is_list() {
            true => !self.lost_in(later).is_empty() && later.beyond(Some(self)).is_empty(),
            false => are_switches || value::is_plainly_other(&self.value, &later.value),
        };
        is_plain && self.compare(later).is_different()
    }

    /// Whether both hold the same texts in the same order.
    pub fn is_written_like(&self, other: &Self) -> bool {
        self.items()
            .iter()
            .map(value::text)
            .eq(other.items().iter().map(value::text))
    }

    /// The items that are not zero, and that `other` does not hold as they are written here.
    pub fn beyond(&self, other: Option<&Self>) -> Vec<&Value> {
        let held = HashSet::from_iter(other.into_iter().flat_map(Self::items).map(value::text));
        let is_beyond = |item: &&Value| {
            !value::is_zero(item) && !value::is_masked(item) && !held.contains(&*value::text(item))
        };
        self.items().iter().filter(is_beyond).collect()
    }

    pub fn holds(&self, wanted: &Value) -> bool {
        self.items()
            .iter()
            .any(|held| value::text(held) == value::text(wanted))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn compare(earlier: Value, later: Value) -> Comparison {
        Fields::of(&earlier)[0].compare(&Fields::of(&later)[0])
    }

    #[test]
    fn a_list_may_be_joined_but_neither_cut_nor_extended() {
        assert!(compare(json!({"a": ["x", "y"]}), json!({"a": "y,x"})).is_same());
        assert!(compare(json!({"a": "x y"}), json!({"a": ["x y"]})).is_same());
        assert!(compare(json!({"a": ["x", "y"]}), json!({"a": "x"})).is_different());
        assert!(compare(json!({"a": "x"}), json!({"a": ["x", "y"]})).is_different());
    }

    #[test]
    fn names_decide_on_negation_and_units() {
        assert!(compare(json!({"enabled": true}), json!({"disabled": false})).is_same());
        assert!(compare(json!({"enabled": true}), json!({"disabled": true})).is_different());
        assert!(compare(json!({"ttl_minutes": 5}), json!({"ttl": 300})).is_same());
        assert!(compare(json!({"ttl_minutes": 5}), json!({"ttlSeconds": 5})).is_different());
        assert!(compare(json!({"ttl": 5}), json!({"ttl": 300})).is_different());
    }
}
