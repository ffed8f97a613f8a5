//! Finds one object among the items of an answer's lists.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::wire::body::pointer;
use crate::wire::value::id::is_id;
use crate::wire::value::tree::Scalar;
use crate::wire::value::{self, Fingerprint};

/// An object or its list stands within so many envelopes.
const DEPTH: usize = 4;

/// The ids and names of an object.
pub type Keys = HashSet<Fingerprint>;

#[derive(Default)]
pub struct Items {
    /// The pointers of the items that each id or name calls.
    listed: HashMap<Fingerprint, Vec<String>>,
    /// The ids and names of the objects that are in no list.
    unlisted: Keys,
}

impl Items {
    pub fn new(tree: &Value) -> Self {
        let mut items = Self::default();
        items.add(tree, "", 0);
        items
    }

    fn add(&mut self, tree: &Value, at: &str, depth: usize) {
        match tree {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    for key in own_keys(item) {
                        self.listed
                            .entry(key)
                            .or_default()
                            .push(format!("{at}/{index}"));
                    }
                }
            }
            Value::Object(fields) => {
                self.unlisted.extend(own_keys(tree));
                let nested = fields
                    .iter()
                    .filter(|(_, child)| depth < DEPTH && (child.is_object() || child.is_array()));
                nested
                    .for_each(|(key, child)| self.add(child, &pointer::child(at, key), depth + 1));
            }
            _ => {}
        }
    }

    /// Whether the answer has the object anywhere.
    pub fn has(&self, keys: &Keys) -> bool {
        keys.iter()
            .any(|key| self.unlisted.contains(key) || self.listed.contains_key(key))
    }

    /// The pointer of the one item that the keys call, unless the answer is that object itself.
    pub fn find(&self, keys: &Keys) -> Option<&str> {
        if keys.iter().any(|key| self.unlisted.contains(key)) {
            return None;
        }
        let mut called = keys.iter().filter_map(|key| self.listed.get(key)).flatten();
        let first = called.next()?;
        called.all(|other| other == first).then_some(first)
    }
}

fn own_keys(object: &Value) -> impl Iterator<Item = Fingerprint> {
    let fields = object.as_object().into_iter().flatten();
    let ids = fields.filter(|(key, value)| {
        (value.is_string() || value.is_number()) && is_id(key) && !value::is_zero(value)
    });
    ids.map(|(key, value)| {
        Scalar {
            key,
            value,
            depth: 1,
        }
        .fingerprint()
    })
}
