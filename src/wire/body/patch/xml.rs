//! Elements can be edited, and attributes cannot.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::escape;
use quick_xml::events::Event;
use serde_json::Value;

use super::Step;
use crate::wire::body::edit::Splicer;
use crate::wire::body::{pointer, without_bom};

#[derive(Default)]
struct Element {
    /// With its prefix.
    name: String,
    outer: Range<usize>,
    /// `None` for `<a/>`.
    inner: Option<Range<usize>>,
    children: Vec<Element>,
}

pub(super) fn apply(content: &[u8], place: &str, step: Step) -> Option<Vec<u8>> {
    let document = parse(content)?;
    // Elements that share a name are a list.
    let mut found = vec![&document];
    for key in pointer::segments(place) {
        found = match found[..] {
            [parent] => (parent.children.iter())
                .filter(|child| child.name.rsplit(':').next() == Some(&key))
                .collect(),
            _ => vec![found.get(key.parse::<usize>().ok()?)?],
        };
    }
    let last = *found.last()?;
    let mut splicer = Splicer::new(content);
    let mut fill = |element: &Element, range: Option<Range<usize>>, text: String| match range {
        Some(range) => splicer.replace(range, text.as_bytes()),
        None => {
            let (end, text) = (element.outer.end, format!(">{text}</{}>", element.name));
            splicer.replace(end - "/>".len()..end, text.as_bytes());
        }
    };
    match step {
        Step::Replace(value) if found.len() == 1 && !value.is_array() => {
            fill(last, last.inner.clone(), content_of(value));
        }
        Step::Replace(value) => {
            let mut text = elements(&last.name, value);
            for element in found {
                let text = std::mem::take(&mut text);
                fill(element, Some(element.outer.clone()), text);
            }
        }
        Step::Add(name, value) if found.len() == 1 => {
            let end = last.inner.as_ref().map(|inner| inner.end..inner.end);
            fill(last, end, elements(name, value));
        }
        Step::Add(_, value) => {
            let end = last.outer.end;
            fill(last, Some(end..end), elements(&last.name, value));
        }
        Step::Rename(name) => {
            for element in found {
                let prefix = element.name.find(':').map_or(0, |colon| colon + 1);
                let closing = element.inner.as_ref().map(|inner| inner.end + "</".len());
                for start in [element.outer.start + "<".len()].into_iter().chain(closing) {
                    let range = start + prefix..start + element.name.len();
                    fill(element, Some(range), name.to_owned());
                }
            }
        }
        Step::Remove => {
            for element in found {
                fill(element, Some(element.outer.clone()), String::new());
            }
        }
    }
    splicer.finish()
}

fn elements(name: &str, value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(|item| elements(name, item)).collect(),
        _ => format!("<{name}>{}</{name}>", content_of(value)),
    }
}

fn content_of(value: &Value) -> String {
    match value {
        Value::Object(fields) => fields.iter().map(|(k, v)| elements(k, v)).collect(),
        text => escape(text.as_str().unwrap_or_default()).into_owned(),
    }
}

/// A nameless element around the root. The body was decoded before, so its depth is bounded.
fn parse(content: &[u8]) -> Option<Element> {
    let source = str::from_utf8(without_bom(content)).ok()?;
    let mut reader = Reader::from_str(source);
    let position =
        |reader: &Reader<_>| content.len() - source.len() + reader.buffer_position() as usize;
    let mut open = vec![Element::default()];
    loop {
        let start = position(&reader);
        let event = reader.read_event().ok()?;
        let end = position(&reader);
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            open.push(Element {
                name: tag.name().into_inner().to_owned(),
                outer: start..end,
                ..Element::default()
            });
        }
        match event {
            Event::Eof => return open.pop(),
            Event::Empty(_) | Event::End(_) => {
                let mut element = open.pop()?;
                if matches!(event, Event::End(_)) {
                    element.inner = Some(element.outer.end..start);
                    element.outer.end = end;
                }
                open.last_mut()?.children.push(element);
            }
            _ => {}
        }
    }
}
