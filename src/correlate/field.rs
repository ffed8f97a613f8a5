//! A body or a resource as a flat list of fields, so that differently shaped trees compare.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::name::Name;
use super::{Token, quantity, token, value};

/// How many items of a list are compared by meaning, once those written alike are set aside.
const ITEM_LIMIT: usize = 100;

/// Every value under one path, whatever its index in the lists on the way.
#[derive(Debug)]
pub struct Field {
    pub parents: Vec<Rc<Name>>,
    pub name: Rc<Name>,
    /// The same for fields with the same parents.
    pub home: Token,
    pub leaves: Vec<Leaf>,
    pub origin: Origin,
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
    pub pointer: String,
    pub value: Value,
    /// It is an item of a list of scalars.
    pub listed: bool,
}

impl Field {
    pub fn path(&self) -> Token {
        token((self.home, self.name.key))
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

    /// A string with JSON in it, whose own fields are compared one by one.
    pub fn is_document(&self) -> bool {
        let first = self.values().next().and_then(Value::as_str);
        first.and_then(value::document).is_some()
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
        let alike = |a: &Value, b: &Value| self.carries(a, later, b);
        if let ([leaf], Some(b)) = (self.leaves.as_slice(), later.only()) {
            return (!alike(&leaf.value, b)).then_some(leaf);
        }
        let (mut open, mut spare) = self.without_equals(later);
        open.retain(|leaf| {
            let partner = spare.iter().position(|b| alike(&leaf.value, b));
            partner.map(|index| spare.swap_remove(index)).is_none()
        });
        let replaced = spare.iter().any(|b| !value::is_blank(b));
        let anywhere = |a: &Value| later.values().take(ITEM_LIMIT).any(|b| alike(a, b));
        let excused = |a: &Value| value::is_zero(a) || anywhere(a);
        open.into_iter()
            .find(|leaf| replaced || !excused(&leaf.value))
    }

    /// What is left of both fields once the values that are written alike are paired off.
    fn without_equals<'a>(&self, later: &'a Self) -> (Vec<&Leaf>, Vec<&'a Value>) {
        let mut unpaired = HashMap::<_, Vec<_>>::default();
        for b in later.values() {
            unpaired.entry(value::text(b)).or_default().push(b);
        }
        let comparable = self.name.negated == later.name.negated;
        let mut pair_off = |a: &Value| {
            unpaired
                .get_mut(&*value::text(a))
                .and_then(Vec::pop)
                .is_some()
        };
        let open = self
            .leaves
            .iter()
            .filter(|leaf| !(comparable && pair_off(&leaf.value)));
        let mut open: Vec<_> = open.collect();
        open.truncate(ITEM_LIMIT);
        let spare = later
            .values()
            .filter_map(|b| unpaired.get_mut(&value::text(b))?.pop());
        (open, spare.take(ITEM_LIMIT).collect())
    }

    /// Whether `b` in `later` says what `a` says here, given what the two names say of them.
    fn carries(&self, a: &Value, later: &Self, b: &Value) -> bool {
        if self.name.negated != later.name.negated
            && let (Some(x), Some(y)) = (value::truth(a), value::truth(b))
        {
            return x != y;
        }
        match (
            value::number(a),
            value::number(b),
            self.name.unit,
            later.name.unit,
        ) {
            (Some(x), Some(y), Some(from), Some(to)) if from != to && x != 0.0 => {
                // The margin is for kilobytes of 1000 bytes.
                (x * from / (y * to) - 1.0).abs() < 0.08
            }
            (Some(x), Some(y), from, to) if from != to && quantity::are_scaled(x, y) => true,
            _ => value::are_alike(a, b),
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
    use crate::correlate::flatten::Flattener;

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
