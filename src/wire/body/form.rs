//! URL-encoded forms and queries, nested by AWS's dots (`Tag.1.Key`) and by brackets (`tags[0][key]`).

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::edit::{EditOutcome, Editor, FieldStep, Leaf, ScalarKind, Splicer};
use super::{DEPTH_LIMIT, Unreadable, VALUE_LIMIT, add_repeatable};
use crate::wire::hash::hash;

/// The tree of a URL's query; empty if that is past the limits.
pub fn tree(query: &str) -> Value {
    decode(query.as_bytes()).unwrap_or_else(|_| Map::new().into())
}

pub(super) fn decode(content: &[u8]) -> Result<Value, Unreadable> {
    let mut root = Map::new();
    let mut count = 0;
    for (name, text) in form_urlencoded::parse(content.trim_ascii()) {
        let segments = segments(&name);
        count += segments.len();
        if segments.len() >= DEPTH_LIMIT {
            return Err(Unreadable::too_deep());
        } else if count > VALUE_LIMIT {
            return Err(Unreadable::too_many());
        }
        if insert(&mut root, &segments, &text).is_none() {
            add_repeatable(&mut root, &name, text.into());
        }
    }
    root.values_mut().for_each(number_into_arrays);
    Ok(root.into())
}

pub fn edit(content: &[u8], editor: &mut Editor) -> EditOutcome {
    let mut splicer = Splicer::new(content);
    let mut start = 0;
    for pair in content.trim_ascii_end().split(|byte| *byte == b'&') {
        let end = start + pair.len();
        if let Some(equals) = memchr::memchr(b'=', pair)
            && let Some((name, text)) = form_urlencoded::parse(pair).next()
            && let Some(new) = editor(&Leaf {
                path: &path(&name),
                value: text.as_bytes(),
                kind: ScalarKind::Text,
            })
        {
            let encoded: String = form_urlencoded::byte_serialize(&new).collect();
            splicer.replace(start + equals + 1..end, encoded.as_bytes());
        }
        start = end + 1;
    }
    splicer.finish().into()
}

/// The levels of a name, up to the limit. One that is not well nested is a single level.
pub(super) fn segments(name: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    let mut rest = name;
    while !rest.is_empty() && segments.len() < DEPTH_LIMIT {
        let next = match rest.strip_prefix('[') {
            Some(inside) => inside.split_once(']').filter(|_| !segments.is_empty()),
            None => {
                let word = rest.strip_prefix('.').filter(|_| !segments.is_empty());
                let word = word.unwrap_or(rest);
                let end = word.find(['.', '[']).unwrap_or(word.len());
                (end > 0).then(|| word.split_at(end))
            }
        };
        let Some((segment, after)) = next else {
            return vec![name];
        };
        segments.push(segment);
        rest = after;
    }
    segments
}

fn path(name: &str) -> Vec<FieldStep<'_>> {
    let mut owner = 0;
    let mut path = Vec::new();
    for segment in segments(name) {
        if !segment.bytes().all(|byte| byte.is_ascii_digit()) {
            path.push(FieldStep::new(segment, owner));
        }
        owner = hash((owner, segment)) as usize;
    }
    path
}

/// `None` if the name clashes with an earlier one, as `a.b` does with `a`.
fn insert(mut fields: &mut Map<String, Value>, segments: &[&str], text: &str) -> Option<()> {
    fn key<'a>(segment: &'a str, fields: &Map<String, Value>) -> Cow<'a, str> {
        match segment {
            "" => fields.len().to_string().into(),
            named => named.into(),
        }
    }

    let (last, parents) = segments.split_last()?;
    for parent in parents {
        let child = fields.entry(key(parent, fields));
        fields = child.or_insert_with(|| Map::new().into()).as_object_mut()?;
    }
    add_repeatable(fields, &key(last, fields), text.into());
    Some(())
}

/// Turns each object whose keys count from 0 or 1 without a gap into an array.
fn number_into_arrays(value: &mut Value) {
    if let Value::Array(items) = value {
        items.iter_mut().for_each(number_into_arrays);
    } else if let Value::Object(fields) = value {
        fields.values_mut().for_each(number_into_arrays);
        let first = usize::from(!fields.contains_key("0"));
        let keys = (first..first + fields.len()).map(|index| index.to_string());
        if keys.clone().all(|key| fields.contains_key(&key)) {
            *value = keys
                .filter_map(|key| fields.get_mut(&key).map(Value::take))
                .collect();
        }
    }
}
