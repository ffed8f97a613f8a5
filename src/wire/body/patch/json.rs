use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::Step;
use crate::wire::body::{pointer, without_bom};

/// A field of an object, or an item of an array, which has an empty `key`.
struct Member {
    key: Range<usize>,
    value: Range<usize>,
}

pub(super) fn apply(content: &[u8], place: &str, step: Step) -> Option<Vec<u8>> {
    let mut value = value_at(content, content.len() - without_bom(content).len())?;
    let (mut siblings, mut index) = (Vec::new(), 0);
    for segment in pointer::segments(place) {
        siblings = members(content, &value)?;
        let is_named = |member: &Member| {
            serde_json::from_slice::<String>(&content[member.key.clone()])
                .is_ok_and(|name| name == segment)
        };
        index = match content[value.start] {
            b'[' => segment.parse().ok()?,
            // Of two fields with one name, the last counts.
            _ => siblings.iter().rposition(is_named)?,
        };
        value = siblings.get(index)?.value.clone();
    }
    let (range, text) = match step {
        Step::Replace(new) => (value, new.to_string()),
        Step::Rename(name) => (
            siblings.get(index)?.key.clone(),
            Value::from(name).to_string(),
        ),
        Step::Add(name, new) => {
            let last = members(content, &value)?.pop();
            let comma = if last.is_some() { "," } else { "" };
            let end = last.map_or(value.start + 1, |last| last.value.end);
            let text = match content[value.start] {
                b'[' => format!("{comma}{new}"),
                _ => format!("{comma}{}:{new}", Value::from(name)),
            };
            (end..end, text)
        }
        Step::Remove => {
            let own = siblings.get(index)?;
            let range = match (siblings[..index].last(), siblings.get(index + 1)) {
                (_, Some(next)) => own.key.start..next.key.start,
                (Some(previous), None) => previous.value.end..own.value.end,
                (None, None) => own.key.start..own.value.end,
            };
            (range, String::new())
        }
    };
    let (before, after) = (&content[..range.start], &content[range.end..]);
    Some([before, text.as_bytes(), after].concat())
}

/// `None` unless an object or an array is in that range.
fn members(content: &[u8], container: &Range<usize>) -> Option<Vec<Member>> {
    let is_object = match content[container.start] {
        b'{' => true,
        b'[' => false,
        _ => return None,
    };
    let inside = &content[..container.end - 1];
    let (mut members, mut at) = (Vec::new(), container.start + 1);
    while let Some(first) = value_at(inside, at) {
        let (key, value) = if is_object {
            (first.clone(), value_at(inside, first.end)?)
        } else {
            (first.start..first.start, first)
        };
        at = value.end;
        members.push(Member { key, value });
    }
    Some(members)
}

/// Where the next value or key is, past any separator.
fn value_at(content: &[u8], at: usize) -> Option<Range<usize>> {
    let is_separator = |byte: &&u8| byte.is_ascii_whitespace() || b",:".contains(byte);
    let start = at + content.get(at..)?.iter().take_while(is_separator).count();
    let mut values = Deserializer::from_slice(&content[start..]).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(start..start + values.byte_offset())
}
