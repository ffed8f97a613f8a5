//! What the formats share to replace single values in a body.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

/// Gives a value's replacement, unescaped, or `None` to keep it.
pub type Editor<'e> = dyn FnMut(&Leaf) -> Option<Vec<u8>> + 'e;

/// One value in a body, unescaped.
pub struct Leaf<'a> {
    /// The fields above it, outermost first. Array indexes are left out.
    pub path: &'a [FieldStep<'a>],
    pub value: &'a [u8],
    pub kind: ScalarKind,
}

#[derive(Clone, Debug)]
pub struct FieldStep<'a> {
    pub name: Cow<'a, str>,
    /// The same for the fields of one object, and for no others in the body.
    pub owner: usize,
}

impl<'a> FieldStep<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, owner: usize) -> Self {
        let name = name.into();
        Self { name, owner }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarKind {
    Text,
    /// Its replacement is a string.
    Number,
    Bytes,
    /// Protobuf bytes that parse as a message. Unless they are replaced, its fields come next.
    Message,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EditOutcome {
    Unchanged,
    Edited(Vec<u8>),
    Unreadable,
}

impl EditOutcome {
    pub fn edited(self) -> Option<Vec<u8>> {
        match self {
            Self::Edited(content) => Some(content),
            Self::Unchanged | Self::Unreadable => None,
        }
    }
}

impl From<Option<Vec<u8>>> for EditOutcome {
    fn from(edited: Option<Vec<u8>>) -> Self {
        edited.map_or(Self::Unchanged, Self::Edited)
    }
}

/// A copy of some bytes with ranges replaced, from left to right. Until then it allocates nothing.
pub struct Splicer<'a> {
    source: &'a [u8],
    copied: usize,
    out: Option<Vec<u8>>,
}

impl<'a> Splicer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self {
            source,
            copied: 0,
            out: None,
        }
    }

    /// Where the last replaced range ended.
    pub fn position(&self) -> usize {
        self.copied
    }

    pub fn replace(&mut self, range: Range<usize>, with: &[u8]) {
        let capacity = self.source.len() + with.len();
        let out = self.out.get_or_insert_with(|| Vec::with_capacity(capacity));
        let kept = self.source.get(self.copied..range.start);
        out.extend_from_slice(kept.unwrap_or_default());
        out.extend_from_slice(with);
        self.copied = self.copied.max(range.end);
    }

    /// `None` if nothing was replaced.
    pub fn finish(self) -> Option<Vec<u8>> {
        let mut out = self.out?;
        out.extend_from_slice(self.source.get(self.copied..).unwrap_or_default());
        Some(out)
    }
}

/// Offers each string and number in a tree to `editor`, and says whether any was replaced.
pub fn edit_tree(value: &mut Value, editor: &mut Editor) -> bool {
    edit_below(value, &mut Vec::new(), &mut 0, editor)
}

fn edit_below<'a>(
    value: &'a mut Value,
    path: &mut Vec<FieldStep<'a>>,
    objects: &mut usize,
    editor: &mut Editor,
) -> bool {
    let mut offer = |text: &str, kind| {
        let value = text.as_bytes();
        editor(&Leaf { path, value, kind })
    };
    let replacement = match value {
        Value::String(text) => offer(text, ScalarKind::Text),
        Value::Number(number) => offer(&number.to_string(), ScalarKind::Number),
        Value::Null | Value::Bool(_) => None,
        Value::Array(items) => {
            return items.iter_mut().fold(false, |edited, item| {
                edit_below(item, path, objects, editor) | edited
            });
        }
        Value::Object(fields) => {
            *objects += 1;
            let owner = *objects;
            return fields.iter_mut().fold(false, |edited, (name, field)| {
                path.push(FieldStep::new(name, owner));
                let edited = edit_below(field, path, objects, editor) | edited;
                path.pop();
                edited
            });
        }
    };
    replacement
        .map(|text| *value = String::from_utf8_lossy(&text).into())
        .is_some()
}
