//! Turns trees and parameters into fields, without the levels that add no meaning.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Field, Fields, Origin, Path, Row};
use crate::diagnosis::vocabulary::LIST_WRAPPERS;
use crate::wire::body::{DEPTH_LIMIT, pointer};
use crate::wire::value::name::{self, Name, Words};
use crate::wire::value::{self, Fingerprint, document, fingerprint};

/// Collects fields from trees and parameters.
#[derive(Default)]
pub struct Flattener {
    fields: Vec<Field>,
    paths: HashMap<Fingerprint, Rc<Path>>,
    /// The rows that the operations of a JSON Patch have named, by their place in the patched object.
    patched: HashMap<Rc<str>, Rc<Row>>,
}

/// Where in its tree a value stands.
#[derive(Clone)]
struct Spot {
    path: Option<Rc<Path>>,
    row: Option<Rc<Row>>,
    pointer: Rc<str>,
    origin: Origin,
}

impl Spot {
    fn root(pointer: &str, origin: Origin) -> Self {
        Self {
            path: None,
            row: None,
            pointer: pointer.into(),
            origin,
        }
    }

    fn at(&self, key: &str) -> Self {
        let pointer = match self.origin {
            Origin::Embedded => Rc::clone(&self.pointer),
            _ => pointer::child(&self.pointer, key).into(),
        };
        Self {
            pointer,
            ..self.clone()
        }
    }

    fn row(&self, index: usize) -> Rc<Row> {
        Rc::new(Row {
            list: self.path.clone(),
            parent: self.row.clone(),
            index,
            pointer: Rc::clone(&self.pointer),
        })
    }
}

impl Flattener {
    /// Adds the part of a tree that stands at `pointer`.
    pub fn add_tree(&mut self, tree: &Value, pointer: &str) {
        let mut spot = Spot::root(pointer, Origin::Tree);
        for key in pointer::segments(pointer) {
            if key.parse::<usize>().is_err() && !LIST_WRAPPERS.contains(&&*key) {
                spot = self.named(spot, &key);
            }
        }
        self.walk(tree, spot);
    }

    /// Adds `2` as `X` for a request that sets one value by name: `AttributeName=X&AttributeValue=2`.
    pub fn add_named_value(&mut self, tree: &Value) {
        if let Some((label_key, label, value_key)) =
            tree.as_object().and_then(|own| entry(own, false))
            && !Words("key name").has(label_key)
        {
            let spot = self.named(Spot::root("", Origin::Tree).at(value_key), label);
            self.walk(&tree[value_key], spot);
        }
    }

    pub fn add_parameter(&mut self, name: &str, value: Value, origin: Origin) {
        let spot = self.named(Spot::root("", origin), name);
        self.push(value, &spot, false);
    }

    pub fn finish(self) -> Fields {
        Fields::new(self.fields)
    }

    fn walk(&mut self, tree: &Value, spot: Spot) {
        let is_nested = |item: &Value| item.is_object() || item.is_array();
        match tree {
            Value::Object(object) if !object.is_empty() => self.walk_object(object, spot, false),
            Value::Array(items) if items.iter().any(is_nested) => {
                for (index, item) in items.iter().enumerate() {
                    self.walk_item(item, index, spot.at(&index.to_string()));
                }
            }
            leaf => {
                let text = leaf.as_str().filter(|_| spot.origin == Origin::Tree);
                let document = text
                    .and_then(document::json)
                    .filter(|own| !value::is_blank(own));
                self.push(leaf.clone(), &spot, document.is_some());
                if let Some(document) = document {
                    self.walk(
                        &document,
                        Spot {
                            origin: Origin::Embedded,
                            ..spot
                        },
                    );
                }
            }
        }
    }

    fn walk_item(&mut self, item: &Value, index: usize, spot: Spot) {
        if let Some(target) = item.as_object().and_then(patch_target) {
            let spot = self.patched_spot(target, spot.at("value"));
            return self.walk(&item["value"], spot);
        }
        let spot = Spot {
            row: Some(spot.row(index)),
            ..spot
        };
        match item {
            Value::Object(object) if !object.is_empty() => self.walk_object(object, spot, true),
            other => self.walk(other, spot),
        }
    }

    fn patched_spot(&mut self, target: &str, mut spot: Spot) -> Spot {
        let mut place = String::new();
        for key in pointer::segments(target).take(DEPTH_LIMIT) {
            place = pointer::child(&place, &key);
            match key.parse() {
                Ok(index) => {
                    let row = self.patched.entry(place.as_str().into());
                    spot.row = Some(Rc::clone(row.or_insert_with(|| spot.row(index))));
                }
                Err(_) if key == "-" => spot.row = Some(spot.row(self.fields.len())),
                Err(_) => spot = self.named(spot, &key),
            }
        }
        spot
    }

    fn walk_object(&mut self, object: &Map<String, Value>, spot: Spot, is_item: bool) {
        // A whole resource or body with just a `key` and a `value` is a thing in its own right.
        let entry = entry(object, is_item).filter(|_| is_item || spot.path.is_some());
        for (key, child) in object {
            let mut inner = spot.at(key);
            match entry {
                Some((label_key, ..)) if key == label_key => continue,
                Some((_, label, value_key)) if key == value_key => {
                    // Its name tells it from the other entries, so it needs no row.
                    if is_item {
                        inner.row = inner.row.and_then(|row| row.parent.clone());
                    }
                    inner = self.named(inner, label);
                }
                _ if spot.path.is_some() && is_wrapper(key, object) => {}
                _ => inner = self.named(inner, key),
            }
            self.walk(child, inner);
        }
    }

    fn named(&mut self, spot: Spot, name: &str) -> Spot {
        let id = fingerprint((spot.path.as_ref().map(|parent| parent.id), name));
        let path = self.paths.entry(id).or_insert_with(|| {
            Rc::new(Path {
                name: Name::new(name),
                parent: spot.path.clone(),
                id,
            })
        });
        Spot {
            path: Some(Rc::clone(path)),
            ..spot
        }
    }

    fn push(&mut self, value: Value, spot: &Spot, is_document: bool) {
        // A body that is a bare list or scalar has no name of its own.
        let Spot {
            path,
            row,
            pointer,
            origin,
        } = match spot.path {
            Some(_) => spot.clone(),
            None => self.named(spot.clone(), "body"),
        };
        self.fields.extend(path.map(|path| Field {
            path,
            pointer,
            value,
            row,
            origin,
            is_document,
        }));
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
    let mut keys = object.keys().filter(|key| key.contains(['v', 'V']));
    let value_key = keys.find(|key| name::ends_with(key, Words("value values")))?;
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
    let is_typed = || object.len() == 2 && object.keys().any(|key| name::letters(key) == "type");
    key == "#text"
        || (object.len() == 1 && LIST_WRAPPERS.contains(&key))
        || (key.eq_ignore_ascii_case("value") && (object.len() == 1 || is_typed()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn flat(tree: Value) -> Vec<String> {
        let line = |field: &Field| {
            let mut names = Vec::from_iter(field.path.ancestry().map(|path| &*path.name.text));
            names.reverse();
            format!("{}={}", names.join("."), field.value)
        };
        Fields::of(&tree).iter().map(line).collect()
    }

    #[test]
    fn entries_patches_and_wrappers_become_plain_paths() {
        let tags = json!({"Tags": {"member": [{"Key": "env", "Value": 1}]}});
        assert_eq!(flat(tags), ["Tags.env=1"]);
        let patch = json!([{"op": "replace", "path": "/rules/0/port", "value": 80}]);
        assert_eq!(flat(patch), ["rules.port=80"]);
        assert_eq!(flat(json!({"Dns": {"Value": true}})), ["Dns=true"]);
        assert_eq!(flat(json!({"doc": "{\"a\":[1,2]}"}))[1], "doc.a=[1,2]");
    }

    #[test]
    fn repeats_and_plurals_stay_apart() {
        let tree = json!({"rule": [{"port": 22}, {"port": 443}], "policy": 1, "policies": [2]});
        assert_eq!(
            flat(tree),
            ["rule.port=22", "rule.port=443", "policy=1", "policies=[2]"]
        );
    }
}
