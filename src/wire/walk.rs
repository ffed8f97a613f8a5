//! Walks over the scalars and the keys of a tree.

use serde_json::Value;

/// Offers each scalar to `visit`, with the name of the nearest field above it.
pub fn each_leaf<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
    fn walk<'a>(name: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| walk(name, item, visit)),
            Value::Object(fields) => fields.iter().for_each(|(k, v)| walk(k, v, visit)),
            leaf => visit(name, leaf),
        }
    }
    walk("", value, visit);
}

/// Offers each scalar to `edit`, with the name of the nearest field above it.
pub fn edit_leaves(value: &mut Value, edit: &mut impl FnMut(&str, &mut Value)) {
    fn walk(name: &str, value: &mut Value, edit: &mut impl FnMut(&str, &mut Value)) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| walk(name, item, edit)),
            Value::Object(fields) => fields.iter_mut().for_each(|(k, v)| walk(k, v, edit)),
            leaf => edit(name, leaf),
        }
    }
    walk("", value, edit);
}

/// Replaces the keys for which `rename` has another.
pub fn rename_keys(value: &mut Value, rename: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rename_keys(item, rename)),
        Value::Object(fields) => {
            fields
                .values_mut()
                .for_each(|field| rename_keys(field, rename));
            if fields.keys().any(|key| rename(key).is_some()) {
                let all = std::mem::take(fields).into_iter();
                fields.extend(all.map(|(key, field)| (rename(&key).unwrap_or(key), field)));
            }
        }
        _ => {}
    }
}
