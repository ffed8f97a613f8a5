//! Turns trees and parameters into fields, without the levels that add no meaning.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Field, Leaf, Origin};
use crate::diagnosis::vocabulary::LIST_WRAPPERS;
use crate::wire::body::pointer;
use crate::wire::value::name::{self, Name, Words};
use crate::wire::value::{self, Fingerprint, document, fingerprint};

/// Pairing takes time by the square of this, and no resource comes near it.
pub const FIELD_LIMIT: usize = 4000;

const KEPT_NAMES: usize = 20_000;

thread_local! {
    /// Splitting a name into words is slow, and a run has the same few in every body.
    static NAMES: RefCell<HashMap<String, Rc<Name>>> = RefCell::default();
}

/// Collects fields from trees and parameters.
#[derive(Default)]
pub struct Flattener {
    fields: Vec<Field>,
    by_path: HashMap<Fingerprint, usize>,
    path: Vec<Rc<Name>>,
    overflowed: bool,
}

/// Where in its tree a value stands.
#[derive(Clone, Copy)]
struct Spot<'a> {
    pointer: &'a Rc<str>,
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
        self.path = above.map(|key| Self::name(&key)).collect();
        self.walk(
            tree,
            Spot {
                pointer: &pointer.into(),
                origin: Origin::Tree,
                listed: false,
            },
        );
        self.path.clear();
    }

    pub fn add_parameter(&mut self, name: &str, text: &str, origin: Origin) {
        // Keeps a parameter apart from a body field of the same name.
        let spot = Spot {
            pointer: &Rc::default(),
            origin,
            listed: false,
        };
        self.below(["", name], |this| this.push(text.into(), spot, false));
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
                        || index.to_string().into(),
                        Spot {
                            listed: true,
                            ..spot
                        },
                    );
                }
            }
            leaf => {
                let text = leaf.as_str().filter(|_| spot.origin == Origin::Tree);
                let document = text.and_then(document::json);
                self.push(leaf.clone(), spot, document.is_some());
                if let Some(document) = document.filter(|d| !value::is_blank(d)) {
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

    fn walk_child<'k>(&mut self, child: &Value, key: impl FnOnce() -> Cow<'k, str>, spot: Spot) {
        if spot.origin == Origin::Embedded {
            return self.walk(child, spot);
        }
        let pointer = &pointer::child(spot.pointer, &key()).into();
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
            return self.below(names, |this| {
                this.walk_child(value, || "value".into(), inner)
            });
        }
        // A whole resource or body with just a `key` and a `value` is a thing in its own right.
        let entry = entry(object, spot.listed).filter(|_| spot.listed || !self.path.is_empty());
        for (key, child) in object {
            let label = match entry {
                Some((label_key, ..)) if key == label_key => continue,
                Some((_, label, value_key)) if key == value_key => Some(label),
                // Kubernetes' record of who owns each field repeats every name.
                _ if key == "managedFields" => continue,
                _ if !self.path.is_empty() && is_wrapper(key, object) => None,
                _ => Some(key.as_str()),
            };
            self.below(label, |this| this.walk_child(child, || key.into(), inner));
        }
    }

    fn below<'a>(
        &mut self,
        keys: impl IntoIterator<Item = &'a str>,
        visit: impl FnOnce(&mut Self),
    ) {
        let depth = self.path.len();
        for key in keys.into_iter().take(32) {
            self.path.push(Self::name(key));
        }
        visit(self);
        self.path.truncate(depth);
    }

    fn name(text: &str) -> Rc<Name> {
        NAMES.with_borrow_mut(|names| {
            if let Some(name) = names.get(text) {
                return Rc::clone(name);
            }
            if names.len() >= KEPT_NAMES {
                names.clear();
            }
            let name = Rc::new(Name::new(text));
            names.insert(text.to_owned(), Rc::clone(&name));
            name
        })
    }

    fn push(&mut self, value: Value, spot: Spot, is_document: bool) {
        let Some((name, parents)) = self.path.split_last() else {
            return;
        };
        let home = parents.iter().fold(Fingerprint::default(), |home, parent| {
            fingerprint((home, parent.key))
        });
        let path = fingerprint((home, name.key));
        let leaf = Leaf {
            pointer: Rc::clone(spot.pointer),
            value,
            listed: spot.listed,
        };
        if let Some(&index) = self.by_path.get(&path) {
            self.fields[index].leaves.push(leaf);
        } else if self.fields.len() < FIELD_LIMIT {
            // The parts of a URL share a name, and are no list.
            if spot.origin != Origin::Nameless {
                self.by_path.insert(path, self.fields.len());
            }
            self.fields.push(Field {
                parents: parents.to_vec(),
                name: Rc::clone(name),
                home,
                leaves: vec![leaf],
                origin: spot.origin,
                is_document,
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

    #[test]
    fn entries_patches_and_wrappers_become_plain_paths() {
        let tags = json!({"Tags": {"member": [{"Key": "env", "Value": "prod"}]}});
        assert_eq!(flat(tags), ["Tags.env=prod"]);
        let patch = json!([{"op": "replace", "path": "/rules/0/port", "value": 80}]);
        assert_eq!(flat(patch), ["rules.port=80"]);
        assert_eq!(flat(json!({"Dns": {"Value": true}})), ["Dns=true"]);
        assert_eq!(flat(json!({"doc": "{\"a\":[1,2]}"}))[1], "doc.a=1|2");
    }
}
