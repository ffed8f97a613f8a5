//! CBOR (RFC 8949). Byte strings become base64, and tags are dropped.

use std::borrow::Cow;

use ciborium::Value as Cbor;
use serde_json::{Number, Value};

use super::edit::{EditOutcome, Editor, FieldStep, Leaf, ScalarKind, Splicer};
use super::{DEPTH_LIMIT, Unreadable, VALUE_LIMIT, base64_value};

const BYTES: u8 = 2;
const TEXT: u8 = 3;
const ARRAY: u8 = 4;
const MAP: u8 = 5;
const TAG: u8 = 6;
const BREAK: u8 = 0xff;

pub(super) fn decode(content: &[u8]) -> Result<Value, Unreadable> {
    // Walking first applies the limits before a tree takes any memory.
    Walker::new(content, &mut |_| None).document()?;
    let value = ciborium::from_reader(content).map_err(|_| Unreadable::malformed("invalid CBOR"));
    value.map(into_json)
}

pub(super) fn edit(content: &[u8], editor: &mut Editor) -> EditOutcome {
    let walked = Walker::new(content, editor).document();
    walked.map_or(EditOutcome::Unreadable, EditOutcome::from)
}

fn into_json(value: Cbor) -> Value {
    match value {
        Cbor::Integer(integer) => {
            let integer = i128::from(integer);
            Number::from_i128(integer).map_or_else(|| integer.to_string().into(), Value::from)
        }
        Cbor::Float(float) => {
            Number::from_f64(float).map_or_else(|| float.to_string().into(), Value::from)
        }
        Cbor::Bytes(bytes) => base64_value(&bytes),
        Cbor::Text(text) => text.into(),
        Cbor::Bool(flag) => flag.into(),
        Cbor::Tag(_, inner) => into_json(*inner),
        Cbor::Array(items) => items.into_iter().map(into_json).collect(),
        Cbor::Map(fields) => fields
            .into_iter()
            .map(|(key, value)| (key_text(key), into_json(value)))
            .collect(),
        _ => Value::Null,
    }
}

fn key_text(key: Cbor) -> String {
    match into_json(key) {
        Value::String(text) => text,
        // Printing keys within keys would double their escapes at each level.
        Value::Array(_) | Value::Object(_) => "?".into(),
        scalar => scalar.to_string(),
    }
}

/// Finds where each string stands, which `ciborium` does not tell.
struct Walker<'a, 'e> {
    content: &'a [u8],
    at: usize,
    count: usize,
    path: Vec<FieldStep<'a>>,
    splicer: Splicer<'a>,
    editor: &'a mut Editor<'e>,
}

impl<'a, 'e> Walker<'a, 'e> {
    fn new(content: &'a [u8], editor: &'a mut Editor<'e>) -> Self {
        Self {
            content,
            at: 0,
            count: 0,
            path: Vec::new(),
            splicer: Splicer::new(content),
            editor,
        }
    }

    fn document(mut self) -> Result<Option<Vec<u8>>, Unreadable> {
        self.item(0)?;
        if self.at < self.content.len() {
            return Err(Unreadable::Unstructured);
        }
        Ok(self.splicer.finish())
    }

    fn item(&mut self, depth: usize) -> Result<(), Unreadable> {
        self.count += 1;
        if depth >= DEPTH_LIMIT {
            return Err(Unreadable::too_deep());
        } else if self.count > VALUE_LIMIT {
            return Err(Unreadable::too_many());
        }
        let start = self.at;
        let (major, mut length) = self.head()?;
        match major {
            BYTES | TEXT => {
                let value = self.string(length)?;
                self.offer(start, major, &value);
            }
            ARRAY | MAP => {
                while self.has_more(&mut length) {
                    if major == MAP {
                        let name = self.key(depth)?;
                        self.path.push(FieldStep::new(name, start));
                    }
                    self.item(depth + 1)?;
                    self.path.pop_if(|_| major == MAP);
                }
            }
            TAG => self.item(depth + 1)?,
            _ => {}
        }
        Ok(())
    }

    fn offer(&mut self, start: usize, major: u8, value: &[u8]) {
        let (path, is_text) = (&self.path[..], major == TEXT);
        let kind = if is_text {
            ScalarKind::Text
        } else {
            ScalarKind::Bytes
        };
        let Some(new) = (self.editor)(&Leaf { path, value, kind }) else {
            return;
        };
        let new = match kind {
            ScalarKind::Text => Cbor::Text(String::from_utf8_lossy(&new).into()),
            _ => Cbor::Bytes(new),
        };
        let mut encoded = Vec::new();
        if ciborium::into_writer(&new, &mut encoded).is_ok() {
            self.splicer.replace(start..self.at, &encoded);
        }
    }

    fn key(&mut self, depth: usize) -> Result<String, Unreadable> {
        let start = self.at;
        if let (BYTES | TEXT, length) = self.head()? {
            return Ok(String::from_utf8_lossy(&self.string(length)?).into());
        }
        self.at = start;
        self.item(depth + 1).map(|()| String::new())
    }

    /// The major type and its argument, which is `None` for an indefinite length.
    fn head(&mut self) -> Result<(u8, Option<u64>), Unreadable> {
        let first = self.take(1)?[0];
        let argument = match first & 0x1f {
            small @ ..24 => Some(u64::from(small)),
            size @ 24..28 => {
                let bytes = self.take(1 << (size - 24))?.iter();
                Some(bytes.fold(0, |number, byte| (number << 8) | u64::from(*byte)))
            }
            31 if (BYTES..=MAP).contains(&(first >> 5)) => None,
            _ => return Err(self.damage()),
        };
        Ok((first >> 5, argument))
    }

    fn string(&mut self, mut length: Option<u64>) -> Result<Cow<'a, [u8]>, Unreadable> {
        if let Some(length) = length {
            return self.take(length).map(Cow::from);
        }
        let mut joined = Vec::new();
        while self.has_more(&mut length) {
            let size = self.head()?.1.ok_or_else(|| self.damage())?;
            joined.extend_from_slice(self.take(size)?);
        }
        Ok(joined.into())
    }

    fn has_more(&mut self, left: &mut Option<u64>) -> bool {
        if let Some(left) = left {
            return left.checked_sub(1).map(|less| *left = less).is_some();
        }
        let ends = self.content.get(self.at) == Some(&BREAK);
        self.at += usize::from(ends);
        !ends
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], Unreadable> {
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        let taken = self.content[self.at..].get(..length);
        let taken = taken.ok_or_else(|| self.damage())?;
        self.at += length;
        Ok(taken)
    }

    fn damage(&self) -> Unreadable {
        Unreadable::Malformed(format!("invalid or incomplete CBOR at byte {}", self.at))
    }
}
