//! XML. The root is the tree's one field, `@name` is an attribute, `#text` is text beside
//! attributes or children, and an element that repeats is an array. Declared entities are never
//! expanded.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};
use serde_json::{Map, Value};

use super::edit::{EditOutcome, Editor, FieldStep, Leaf, ScalarKind, Splicer};
use super::{DEPTH_LIMIT, Unreadable, add_repeatable, limit_values, without_bom};

enum Token<'a> {
    /// An element, or an attribute with `@` before its name.
    Open(String),
    /// Unescaped text, and where it stands.
    Text(&'a str, Range<usize>),
    Close,
}

#[derive(Default)]
struct Element {
    name: String,
    fields: Map<String, Value>,
    text: String,
}

impl Element {
    fn close_into(mut self, parent: &mut Self) {
        let value = if self.fields.is_empty() {
            self.text.into()
        } else {
            if !self.text.trim().is_empty() {
                self.fields.insert("#text".into(), self.text.into());
            }
            self.fields.into()
        };
        add_repeatable(&mut parent.fields, &self.name, value);
    }
}

pub(super) fn decode(content: &[u8]) -> Result<Value, Unreadable> {
    limit_values(content, b"<=")?;
    let mut current = Element::default();
    let mut parents = Vec::new();
    scan(content, &mut |token| match token {
        Token::Open(name) => {
            parents.push(std::mem::take(&mut current));
            current.name = name;
        }
        Token::Text(text, _) => current.text.push_str(text),
        Token::Close => {
            let parent = parents.pop().unwrap_or_default();
            std::mem::replace(&mut current, parent).close_into(&mut current);
        }
    })?;
    if !parents.is_empty() {
        let reason = format!("<{}> is never closed", current.name);
        return Err(Unreadable::Malformed(reason));
    }
    let has_one_root = current.fields.len() == 1 && !current.fields.values().any(Value::is_array);
    if !has_one_root || !current.text.trim().is_empty() {
        return Err(Unreadable::malformed("expected a single root element"));
    }
    Ok(current.fields.into())
}

pub(super) fn edit(content: &[u8], editor: &mut Editor) -> EditOutcome {
    let mut splicer = Splicer::new(content);
    let mut path = Vec::new();
    let (mut owners, mut count) = (Vec::new(), 0);
    let scanned = scan(content, &mut |token| match token {
        Token::Open(name) => {
            path.push(FieldStep::new(name, owners.last().copied().unwrap_or(0)));
            count += 1;
            owners.push(count);
        }
        Token::Text(text, _) if text.trim().is_empty() => {}
        Token::Text(text, range) => {
            let (path, value, kind) = (&path[..], text.as_bytes(), ScalarKind::Text);
            if let Some(new) = editor(&Leaf { path, value, kind }) {
                splicer.replace(range, escape(String::from_utf8_lossy(&new)).as_bytes());
            }
        }
        Token::Close => {
            path.pop();
            owners.pop();
        }
    });
    scanned.map_or(EditOutcome::Unreadable, |()| splicer.finish().into())
}

fn scan(content: &[u8], emit: &mut dyn FnMut(Token)) -> Result<(), Unreadable> {
    // Not a fault: XML may declare another encoding.
    let source = str::from_utf8(without_bom(content)).map_err(|_| Unreadable::Unstructured)?;
    let bom = content.len() - source.len();
    let mut reader = Reader::from_str(source);
    let (mut text, mut text_start, mut depth) = (String::new(), bom, 0_usize);
    loop {
        let start = bom + reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| {
            Unreadable::Malformed(format!("{error} at byte {}", reader.error_position()))
        })?;
        match &event {
            Event::Text(part) => text.push_str(&part.xml10_content()),
            Event::CData(part) => text.push_str(&part.xml10_content()),
            Event::GeneralRef(name) => {
                text.push_str(&unescaped(&format!("&{};", name.xml10_content())));
            }
            _ => {
                if !text.is_empty() {
                    emit(Token::Text(&text, text_start..start));
                    text.clear();
                }
                text_start = bom + reader.buffer_position() as usize;
            }
        }
        match &event {
            Event::Start(_) if depth + 1 >= DEPTH_LIMIT => return Err(Unreadable::too_deep()),
            Event::Start(tag) => {
                depth += 1;
                open(content, tag, emit)?;
            }
            Event::Empty(tag) => {
                open(content, tag, emit)?;
                emit(Token::Close);
            }
            Event::End(_) => {
                depth = depth.saturating_sub(1);
                emit(Token::Close);
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn open(content: &[u8], tag: &BytesStart, emit: &mut dyn FnMut(Token)) -> Result<(), Unreadable> {
    emit(Token::Open(tag.local_name().into_inner().to_owned()));
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.map_err(Unreadable::malformed)?;
        if attribute.key.as_namespace_binding().is_none() {
            // The reader lends its values from the content, and gives no other position for them.
            let address = attribute.value.as_ptr().addr();
            let start = address.saturating_sub(content.as_ptr().addr());
            let range = start..start.saturating_add(attribute.value.len());
            let name = attribute.key.local_name().into_inner();
            emit(Token::Open(format!("@{name}")));
            emit(Token::Text(&unescaped(&attribute.value), range));
            emit(Token::Close);
        }
    }
    Ok(())
}

fn unescaped(raw: &str) -> Cow<'_, str> {
    unescape(raw).unwrap_or(raw.into())
}
