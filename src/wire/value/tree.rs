//! The scalars of a tree, without its shape.

use serde_json::Value;

use super::{Fingerprint, fingerprint, is_blank, name, text, text_fingerprint};

/// Ids and names are near the top of a body, so a search for them may stop after this many.
const SCALAR_LIMIT: usize = 1024;

/// A scalar in a tree, under the nearest key.
pub struct Scalar<'a> {
    pub key: &'a str,
    pub value: &'a Value,
    pub depth: usize,
}

/// Those that are not blank, the shallowest first.
pub fn scalars(tree: Option<&Value>) -> Vec<Scalar<'_>> {
    fn walk<'a>(tree: &'a Value, key: &'a str, depth: usize, found: &mut Vec<Scalar<'a>>) {
        match tree {
            _ if is_blank(tree) => {}
            Value::Object(_) | Value::Array(_) if found.len() >= SCALAR_LIMIT => {}
            Value::Object(fields) => fields
                .iter()
                .for_each(|(k, v)| walk(v, k, depth + 1, found)),
            Value::Array(items) => items
                .iter()
                .take(SCALAR_LIMIT)
                .for_each(|item| walk(item, key, depth, found)),
            // An object's own `id` may come after a long list.
            _ if found.len() >= SCALAR_LIMIT && depth > 1 => {}
            value => found.push(Scalar { key, value, depth }),
        }
    }
    let mut found = Vec::new();
    if let Some(tree) = tree {
        walk(tree, "", 0, &mut found);
    }
    found.sort_by_key(|scalar| scalar.depth);
    found
}

impl Scalar<'_> {
    pub fn fingerprint(&self) -> Fingerprint {
        text_fingerprint(&text(self.value))
    }

    /// Stands for the value under this name.
    pub fn named_fingerprint(&self) -> Fingerprint {
        fingerprint((name::key(self.key), self.fingerprint()))
    }
}
