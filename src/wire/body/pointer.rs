//! JSON Pointers (RFC 6901).

use std::borrow::Cow;

/// The pointer to `key` within `parent`.
pub fn child(parent: &str, key: &str) -> String {
    [parent, "/", &escape(key)].concat()
}

/// Has `pointer` lead on to `key` during `visit`, so that a walk of a tree needs only one string.
pub fn below<T>(pointer: &mut String, key: &str, visit: impl FnOnce(&mut String) -> T) -> T {
    let length = pointer.len();
    pointer.push('/');
    pointer.push_str(&escape(key));
    let result = visit(pointer);
    pointer.truncate(length);
    result
}

/// The keys and indexes along a pointer, unescaped.
pub fn segments(pointer: &str) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    let rest = pointer.strip_prefix('/');
    rest.into_iter().flat_map(|r| r.split('/')).map(unescape)
}

/// The parent's pointer and the last key; `None` at the root.
pub fn split_last(pointer: &str) -> Option<(&str, Cow<'_, str>)> {
    let (parent, key) = pointer.rsplit_once('/')?;
    Some((parent, unescape(key)))
}

/// As much of the pointer's start as leads to something in the value.
pub fn longest_present<'p>(value: &serde_json::Value, mut pointer: &'p str) -> &'p str {
    while value.pointer(pointer).is_none() {
        pointer = split_last(pointer).map_or("", |(parent, _)| parent);
    }
    pointer
}

fn escape(key: &str) -> Cow<'_, str> {
    if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        key.replace('~', "~0").replace('/', "~1").into()
    } else {
        key.into()
    }
}

fn unescape(segment: &str) -> Cow<'_, str> {
    if segment.contains('~') {
        segment.replace("~1", "/").replace("~0", "~").into()
    } else {
        segment.into()
    }
}

/// Sets the value, and makes what is missing above it: a list for a small number, or else an object.
pub fn insert(tree: &mut serde_json::Value, pointer: &str, value: serde_json::Value) {
    use serde_json::Value;

    let place = segments(pointer).fold(tree, |parent, key| {
        let length = parent.as_array().map_or(0, Vec::len);
        let index = key
            .parse::<usize>()
            .ok()
            .filter(|index| *index < length + 1000 && !parent.is_object());
        match index {
            Some(index) => {
                let mut items = parent
                    .as_array_mut()
                    .map(std::mem::take)
                    .unwrap_or_default();
                items.resize(length.max(index + 1), Value::Null);
                *parent = items.into();
                &mut parent[index]
            }
            None => {
                if !parent.is_object() {
                    *parent = Value::Null;
                }
                &mut parent[&*key]
            }
        }
    });
    *place = value;
}
