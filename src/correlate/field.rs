//! A body or a resource as a flat list of fields, so that differently shaped trees compare.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use super::name::{self, Name};
use super::{Token, quantity, token, value};
use crate::body::pointer;

/// Pairing takes time by the square of this, and no resource comes near it.
const FIELD_LIMIT: usize = 4000;
/// How many items of a list are compared by meaning, once those written alike are set aside.
const ITEM_LIMIT: usize = 100;
/// Levels that XML and forms put around the items of a list.
const LIST_WRAPPERS: &[&str] = &["item", "items", "member", "entry", "entries"];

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

/// Collects fields from trees and parameters.
#[derive(Default)]
pub struct Flattener {
    fields: Vec<Field>,
    by_path: HashMap<Token, usize>,
    names: HashMap<String, Rc<Name>>,
    path: Vec<Rc<Name>>,
    overflowed: bool,
}

/// Where in its tree a value stands.
#[derive(Clone, Copy)]
struct Spot<'a> {
    pointer: &'a str,
    origin: Origin,
    listed: bool,
}

impl Flattener {
    pub fn fields_of(tree: &Value) -> Vec<Field> {
        let mut flattener = Self::default();
        flattener.add_tree(tree, "");
        flattener.finish().0
    }

    /// Adds the part of a tree that stands at `pointer`.
    pub fn add_tree(&mut self, tree: &Value, pointer: &str) {
        let above = pointer::segments(pointer);
        let above =
            above.filter(|key| key.parse::<usize>().is_err() && !LIST_WRAPPERS.contains(&&**key));
        self.path = above.map(|key| self.name(&key)).collect();
        self.walk(
            tree,
            Spot {
                pointer,
                origin: Origin::Tree,
                listed: false,
            },
        );
        self.path.clear();
    }

    pub fn add_parameter(&mut self, name: &str, text: &str, origin: Origin) {
        // Keeps a parameter apart from a body field of the same name.
        let spot = Spot {
            pointer: "",
            origin,
            listed: false,
        };
        self.below(["", name], |this| this.push(text.into(), spot));
    }

    /// The fields, and whether they are all there.
    pub fn finish(self) -> (Vec<Field>, bool) {
        (self.fields, !self.overflowed)
    }

    fn walk(&mut self, tree: &Value, spot: Spot) {
        match tree {
            Value::Object(object) if !object.is_empty() => self.walk_object(object, spot),
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.walk_child(
                        item,
                        &index.to_string(),
                        Spot {
                            listed: true,
                            ..spot
                        },
                    );
                }
            }
            leaf => {
                self.push(leaf.clone(), spot);
                let document = leaf.as_str().filter(|_| spot.origin == Origin::Tree);
                if let Some(document) = document
                    .and_then(value::document)
                    .filter(|d| !value::is_blank(d))
                {
                    self.walk(
                        &document,
                        Spot {
                            origin: Origin::Embedded,
                            listed: false,
                            ..spot
                        },
                    );
                }
            }
        }
    }

    fn walk_child(&mut self, child: &Value, key: &str, spot: Spot) {
        if spot.origin == Origin::Embedded {
            return self.walk(child, spot);
        }
        let pointer = &pointer::child(spot.pointer, key);
        self.walk(child, Spot { pointer, ..spot });
    }

    fn walk_object(&mut self, object: &Map<String, Value>, spot: Spot) {
        let inner = Spot {
            listed: false,
            ..spot
        };
        if let Some(target) = patch_target(object) {
            let keys: Vec<_> = pointer::segments(target).collect();
            let keys = keys.iter().map(|key| &**key);
            let names = keys.filter(|key| *key != "-" && key.parse::<usize>().is_err());
            let value = object.get("value").unwrap_or(&Value::Null);
            return self.below(names, |this| this.walk_child(value, "value", inner));
        }
        // A whole resource or body with just a `key` and a `value` is a thing in its own right.
        let entry = entry(object, spot.listed).filter(|_| spot.listed || !self.path.is_empty());
        for (key, child) in object {
            let label = match entry {
                Some((label_key, ..)) if key == label_key => continue,
                Some((_, label, value_key)) if key == value_key => Some(label),
                _ if !self.path.is_empty() && is_wrapper(key, object) => None,
                _ => Some(key.as_str()),
            };
            self.below(label, |this| this.walk_child(child, key, inner));
        }
    }

    fn below<'a>(
        &mut self,
        keys: impl IntoIterator<Item = &'a str>,
        visit: impl FnOnce(&mut Self),
    ) {
        let depth = self.path.len();
        for key in keys.into_iter().take(32) {
            let name = self.name(key);
            self.path.push(name);
        }
        visit(self);
        self.path.truncate(depth);
    }

    fn name(&mut self, text: &str) -> Rc<Name> {
        if let Some(name) = self.names.get(text) {
            return Rc::clone(name);
        }
        let name = Rc::new(Name::new(text));
        self.names.insert(text.to_owned(), Rc::clone(&name));
        name
    }

    fn push(&mut self, value: Value, spot: Spot) {
        let Some((name, parents)) = self.path.split_last() else {
            return;
        };
        let home = parents
            .iter()
            .fold(0, |home, parent| token((home, parent.key)));
        let path = token((home, name.key));
        let leaf = Leaf {
            pointer: spot.pointer.to_owned(),
            value,
            listed: spot.listed,
        };
        if let Some(&index) = self.by_path.get(&path) {
            self.fields[index].leaves.push(leaf);
        } else if self.fields.len() < FIELD_LIMIT {
            self.by_path.insert(path, self.fields.len());
            self.fields.push(Field {
                parents: parents.to_vec(),
                name: Rc::clone(name),
                home,
                leaves: vec![leaf],
                origin: spot.origin,
            });
        } else {
            self.overflowed = true;
        }
    }
}

/// The path of a JSON Patch operation (RFC 6902).
fn patch_target(object: &Map<String, Value>) -> Option<&str> {
    let op = object.get("op")?.as_str()?;
    let path = object.get("path")?.as_str()?;
    let known = ["add", "replace", "remove"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(op));
    (known && path.starts_with('/')).then_some(path)
}

/// For an object like `{"Key": "env", "Value": "prod"}`: `("Key", "env", "Value")`.
fn entry(object: &Map<String, Value>, listed: bool) -> Option<(&str, &str, &str)> {
    let value_key = object
        .keys()
        .find(|key| name::ends_with(key, &["value", "values"]))?;
    let prefix = value_key.trim_end_matches(['s', 'S']);
    let prefix = prefix.get(..prefix.len().checked_sub("value".len())?)?;
    let (label_key, label) = object.iter().find(|(key, _)| {
        let rest = key.strip_prefix(prefix).unwrap_or_default();
        rest.eq_ignore_ascii_case("key") || rest.eq_ignore_ascii_case("name")
    })?;
    // With more fields it is a thing in its own right, such as a DNS record.
    let is_entry = !prefix.is_empty() || object.len() <= if listed { 3 } else { 2 };
    is_entry.then_some((label_key, label.as_str()?, value_key))
}

/// A level that adds no meaning, such as `member`, or `value` in `{"type": "int", "value": 1}`.
fn is_wrapper(key: &str, object: &Map<String, Value>) -> bool {
    let typed = object.len() == 2 && object.contains_key("type");
    key == "#text"
        || (object.len() == 1 && LIST_WRAPPERS.contains(&key))
        || (key.eq_ignore_ascii_case("value") && (object.len() == 1 || typed))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn flat(tree: Value) -> Vec<String> {
        let line = |field: &Field| {
            let names: Vec<_> = field
                .parents
                .iter()
                .chain([&field.name])
                .map(|n| &*n.text)
                .collect();
            let values: Vec<_> = field.values().map(value::text).collect();
            format!("{}={}", names.join("."), values.join("|"))
        };
        Flattener::fields_of(&tree).iter().map(line).collect()
    }

    fn survives(earlier: Value, later: Value) -> bool {
        Flattener::fields_of(&earlier)[0].survives_in(&Flattener::fields_of(&later)[0])
    }

    #[test]
    fn entries_patches_and_wrappers_become_plain_paths() {
        let tags = json!({"Tags": {"member": [{"Key": "env", "Value": "prod"}]}});
        assert_eq!(flat(tags), ["Tags.env=prod"]);
        let patch = json!([{"op": "replace", "path": "/rules/0/port", "value": 80}]);
        assert_eq!(flat(patch), ["rules.port=80"]);
        assert_eq!(flat(json!({"Dns": {"Value": true}})), ["Dns=true"]);
        assert_eq!(flat(json!({"doc": "{\"a\":[1,2]}"}))[1], "doc.a=1|2");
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
