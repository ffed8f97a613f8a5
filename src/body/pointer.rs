//! JSON Pointers (RFC 6901).

use std::borrow::Cow;

/// The pointer to `key` within `parent`.
pub fn child(parent: &str, key: &str) -> String {
    match key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        true => [parent, "/", &key.replace('~', "~0").replace('/', "~1")].concat(),
        false => [parent, "/", key].concat(),
    }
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

fn unescape(segment: &str) -> Cow<'_, str> {
    if segment.contains('~') {
        segment.replace("~1", "/").replace("~0", "~").into()
    } else {
        segment.into()
    }
}
