//! A body or a resource as a flat list of fields, so that differently shaped trees compare.

pub mod flatten;
pub mod items;
pub mod message;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::wire::value::name::Name;
use crate::wire::value::{self, Comparison, Fingerprint, fingerprint, name, quantity, quote};

/// Once the items that are written alike are set aside, each that is left is compared with each.
/// Past this many comparisons, nothing is said of a list, and the summary says so.
const COMPARISON_LIMIT: usize = 40_000;
/// The most values of a list that are quoted.
const SHOWN: usize = 6;

/// Every value under one path, whatever its index in the lists on the way.
#[derive(Debug)]
pub struct Field {
    pub parents: Vec<Rc<Name>>,
    pub name: Rc<Name>,
    /// The same for fields with the same parents.
    pub home: Fingerprint,
    pub leaves: Vec<Leaf>,
    pub origin: Origin,
    /// A string with JSON in it, whose own fields follow it and are compared one by one.
    pub is_document: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Tree,
    /// Within a string that holds JSON; the pointer is the string's.
    Embedded,
    Query,
    /// The URL's path, a header or a text body, where only the value says what it is.
    Nameless,
}

/// A scalar, or an empty list or object.
#[derive(Debug)]
pub struct Leaf {
    pub pointer: Rc<str>,
    pub value: Value,
    /// It is an item of a list of scalars.
    pub listed: bool,
}

impl Field {
    pub fn path(&self) -> Fingerprint {
        fingerprint((self.home, self.name.key))
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.leaves.iter().map(|leaf| &leaf.value)
    }

    /// The value, unless there are several.
    pub fn only(&self) -> Option<&Value> {
        match self.leaves.as_slice() {
            [leaf] => Some(&leaf.value),
            _ => None,
        }
    }

    pub fn is_listed(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.listed)
    }

    pub fn is_blank(&self) -> bool {
        self.values().all(value::is_blank)
    }

    pub fn is_zero(&self) -> bool {
        self.values().all(value::is_zero)
    }

    pub fn is_distinctive(&self) -> bool {
        self.values().any(value::is_distinctive)
    }

    pub fn is_in_body(&self) -> bool {
        matches!(self.origin, Origin::Tree | Origin::Embedded)
    }

    /// A list of scalars goes by the list's own pointer.
    pub fn pointer(&self) -> Option<&str> {
        let Leaf {
            pointer, listed, ..
        } = self.leaves.first()?;
        let list = pointer
            .rsplit_once('/')
            .filter(|_| *listed && self.origin == Origin::Tree);
        Some(list.map_or(pointer, |(list, _)| list))
    }

    /// The value on one line, unless it is sensitive.
    pub fn show(&self, sensitive: bool) -> String {
        match self.only() {
            _ if sensitive && !self.is_blank() => "(sensitive)".into(),
            // A string with JSON in it is followed by what that holds.
            None if let [first, .., last] = &self.leaves[..]
                && self.origin == Origin::Tree
                && first.pointer == last.pointer =>
            {
                quote(&first.value)
            }
            Some(only) if !self.is_listed() => quote(only),
            _ => {
                let more = if self.leaves.len() > SHOWN {
                    ", …"
                } else {
                    ""
                };
                let shown: Vec<_> = self.values().take(SHOWN).map(quote).collect();
                format!("[{}{more}]", shown.join(", "))
            }
        }
    }

    /// Both are flags, or both are numbers that no change of unit explains. Texts can differ
    /// honestly in too many ways, such as a name for an id.
    pub fn is_plainly_comparable(&self, other: &Self) -> bool {
        let are_single = self.only().is_some() && other.only().is_some();
        let are_numbers = self.is_numeric() && other.is_numeric() && !self.is_scaled_in(other);
        are_single && ((self.is_flag() && other.is_flag()) || are_numbers)
    }

    /// Both are words, as of an enum or a description, and neither is a part of the other.
    pub fn has_other_words(&self, other: &Self) -> bool {
        let words = |field: &Self| {
            let text = field.only()?.as_str()?;
            value::is_words(text).then(|| name::letters(text))
        };
        words(self)
            .zip(words(other))
            .is_some_and(|(a, b)| !a.contains(&b) && !b.contains(&a))
    }

    pub fn is_flag(&self) -> bool {
        self.values()
            .all(|v| v.is_boolean() || matches!(v.as_str(), Some("true" | "false")))
    }

    pub fn is_numeric(&self) -> bool {
        self.values().all(|v| value::number(v).is_some())
    }

    /// Whether `later` holds all that this field does. It may hold more.
    pub fn survives_in(&self, later: &Self) -> bool {
        self.lost_in(later).is_none()
    }

    /// The first value that `later` lacks. A zero may be left out, but not replaced.
    pub fn lost_in(&self, later: &Self) -> Option<&Leaf> {
        let alike = |a: &Value, b: &Value| self.compare_value(a, later, b).agrees();
        if let ([leaf], Some(b)) = (self.leaves.as_slice(), later.only()) {
            return (!alike(&leaf.value, b)).then_some(leaf);
        }
        if self.name.negated == later.name.negated && self.values().eq(later.values()) {
            return None;
        }
        let (mut open, mut spare) = self.without_equals(later);
        if open.len() * spare.len() > COMPARISON_LIMIT {
            return None;
        }
        open.retain(|leaf| {
            let partner = spare.iter().position(|b| alike(&leaf.value, b));
            partner.map(|index| spare.swap_remove(index)).is_none()
        });
        let replaced = spare.iter().any(|b| !value::is_blank(b));
        // A repeated item may come back once, and a list joined into one text.
        let anywhere = |a: &Value| later.holds(a) || later.only().is_some_and(|b| alike(a, b));
        open.into_iter()
            .find(|leaf| replaced || !(value::is_zero(&leaf.value) || anywhere(&leaf.value)))
    }

    /// Whether the two lists are too long, and too unlike, for `lost_in` to compare them.
    pub fn is_beyond_comparison(&self, later: &Self) -> bool {
        self.leaves.len() * later.leaves.len() > COMPARISON_LIMIT
            && !self.values().eq(later.values())
            && {
                let (open, spare) = self.without_equals(later);
                open.len() * spare.len() > COMPARISON_LIMIT
            }
    }

    /// What is left of both fields once the values that are written alike are paired off.
    fn without_equals<'a>(&self, later: &'a Self) -> (Vec<&Leaf>, Vec<&'a Value>) {
        let spelling = |value: &Value| value::text_fingerprint(&value::text(value));
        let mut unpaired = HashMap::<_, Vec<_>>::default();
        for b in later.values() {
            unpaired.entry(spelling(b)).or_default().push(b);
        }
        let comparable = self.name.negated == later.name.negated;
        let mut pair_off = |a: &Value| unpaired.get_mut(&spelling(a)).and_then(Vec::pop).is_some();
        let open = self
            .leaves
            .iter()
            .filter(|leaf| !(comparable && pair_off(&leaf.value)));
        let open = open.collect();
        let spare = later
            .values()
            .filter_map(|b| unpaired.get_mut(&spelling(b))?.pop());
        (open, spare.collect())
    }

    /// How `b` in `later` stands to `a` here, given what the two names say of units and negation.
    fn compare_value(&self, a: &Value, later: &Self, b: &Value) -> Comparison {
        let converted = |is_equal| {
            if is_equal {
                Comparison::Converted
            } else {
                Comparison::Different
            }
        };
        if self.name.negated != later.name.negated
            && let (Some(x), Some(y)) = (value::truth(a), value::truth(b))
        {
            return converted(x != y);
        }
        match (
            value::number(a),
            value::number(b),
            self.name.unit,
            later.name.unit,
        ) {
            (Some(x), Some(y), Some(from), Some(to)) if from != to && x != 0.0 => {
                // The margin is for kilobytes of 1000 bytes.
                converted((x * from / (y * to) - 1.0).abs() < 0.08)
            }
            (Some(x), Some(y), from, to) if from != to && quantity::are_scaled(x, y) => {
                Comparison::Converted
            }
            _ => value::compare(a, b),
        }
    }

    /// Whether the two hold one number each, a change of unit apart.
    pub fn is_scaled_in(&self, later: &Self) -> bool {
        let number = |field: &Self| value::number(field.only()?);
        number(self)
            .zip(number(later))
            .is_some_and(|(a, b)| quantity::are_scaled(a, b))
    }

    /// Whether both hold the same texts in the same order.
    pub fn is_written_like(&self, other: &Self) -> bool {
        self.values()
            .map(value::text)
            .eq(other.values().map(value::text))
    }

    /// The values that are not zero, and that `other` does not hold as they are written here.
    pub fn beyond<'a>(&'a self, other: Option<&Self>) -> Vec<&'a Leaf> {
        if other.is_some_and(|other| self.values().eq(other.values())) {
            return Vec::new();
        }
        let held: HashSet<_> = other
            .into_iter()
            .flat_map(Self::values)
            .map(value::text)
            .collect();
        let is_beyond = |v: &Value| {
            !value::is_zero(v) && !value::is_masked(v) && !held.contains(&*value::text(v))
        };
        self.leaves
            .iter()
            .filter(|leaf| is_beyond(&leaf.value))
            .collect()
    }

    pub fn holds(&self, wanted: &Value) -> bool {
        self.values()
            .any(|held| value::text(held) == value::text(wanted))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnosis::fields::flatten::Flattener;

    fn survives(earlier: Value, later: Value) -> bool {
        Flattener::fields_of(&earlier)[0].survives_in(&Flattener::fields_of(&later)[0])
    }

    #[test]
    fn lists_may_be_reordered_joined_or_extended_but_not_cut() {
        assert!(survives(
            json!({"a": ["x", "y"]}),
            json!({"a": ["z", "y", "x"]})
        ));
        assert!(survives(json!({"a": ["x", "y"]}), json!({"a": "x,y"})));
        assert!(!survives(json!({"a": ["x", "y"]}), json!({"a": ["x"]})));
    }

    #[test]
    fn a_long_list_is_compared_whole_or_said_to_be_beyond_comparison() {
        let list = |range: std::ops::Range<u32>, form: fn(u32) -> String| {
            Flattener::fields_of(&json!({"a": Vec::from_iter(range.map(form))})).remove(0)
        };
        let sent = list(0..150, |n| format!("Host-{n}"));
        assert!(sent.survives_in(&list(0..150, |n| format!("host-{}.", 149 - n))));
        assert!(!sent.survives_in(&list(0..149, |n| format!("host-{n}."))));
        let (many, others) = (
            list(0..300, |n| format!("a{n}")),
            list(0..300, |n| format!("b{n}")),
        );
        assert!(many.survives_in(&others) && many.is_beyond_comparison(&others));
        assert!(!many.is_beyond_comparison(&many));
    }

    #[test]
    fn a_zero_among_items_may_be_omitted_but_not_replaced() {
        assert!(survives(json!({"a": [0, 5]}), json!({"a": [5]})));
        assert!(!survives(
            json!({"a": [false, true]}),
            json!({"a": [true, true]})
        ));
    }

    #[test]
    fn names_decide_on_negation_and_units() {
        assert!(survives(
            json!({"enabled": true}),
            json!({"disabled": false})
        ));
        assert!(!survives(
            json!({"enabled": true}),
            json!({"disabled": true})
        ));
        assert!(survives(json!({"ttl_minutes": 5}), json!({"ttl": 300})));
        assert!(!survives(
            json!({"ttl_minutes": 5}),
            json!({"ttlSeconds": 5})
        ));
        assert!(!survives(json!({"ttl": 5}), json!({"ttl": 300})));
    }
}
