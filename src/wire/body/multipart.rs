//! Multipart bodies (RFC 2046), as a field for each part. A part without a name has its position.

use std::ops::Range;

use memchr::memmem;
use serde_json::{Map, Value};

use super::edit::{EditOutcome, Editor, FieldStep, Leaf, ScalarKind, Splicer};
use super::{Unreadable, base64_value, json, limit_values};
use crate::model::exchange::Headers;

struct Part {
    name: String,
    content: Range<usize>,
}

pub(super) fn decode(headers: &Headers, content: &[u8]) -> Result<Value, Unreadable> {
    limit_values(content, b",[{:")?;
    let mut named = indexmap::IndexMap::<String, Vec<Value>>::new();
    for part in parts(headers, content)? {
        let bytes = &content[part.content];
        let value = match (json::decode(bytes), str::from_utf8(bytes)) {
            (Ok(tree @ (Value::Object(_) | Value::Array(_))), _) => tree,
            (_, Ok(text)) => text.into(),
            (_, Err(_)) => base64_value(bytes),
        };
        named.entry(part.name).or_default().push(value);
    }
    let fields = named.into_iter().map(|(name, mut values)| {
        let value = match &mut values[..] {
            [only] => only.take(),
            _ => values.into(),
        };
        (name, value)
    });
    Ok(fields.collect::<Map<_, _>>().into())
}

pub(super) fn edit(headers: &Headers, content: &[u8], editor: &mut Editor) -> EditOutcome {
    let Ok(parts) = parts(headers, content) else {
        return EditOutcome::Unreadable;
    };
    let mut splicer = Splicer::new(content);
    for part in parts {
        let value = &content[part.content.clone()];
        let kind = str::from_utf8(value).map_or(ScalarKind::Bytes, |_| ScalarKind::Text);
        let path = &[FieldStep::new(part.name, 0)];
        if let Some(new) = editor(&Leaf { path, value, kind }) {
            splicer.replace(part.content, &new);
        }
    }
    splicer.finish().into()
}

fn parts(headers: &Headers, content: &[u8]) -> Result<Vec<Part>, Unreadable> {
    let boundary = parameter(headers.get("content-type").unwrap_or_default(), "boundary")
        .ok_or_else(|| Unreadable::malformed("its Content-Type names no boundary"))?;
    let delimiter = format!("--{boundary}");
    let starts = memmem::find_iter(content, &delimiter).filter(|&at| {
        let after = content.get(at + delimiter.len());
        (at == 0 || content[at - 1] == b'\n') && after.is_none_or(|b| b"-\r\n \t".contains(b))
    });
    let mut parts = Vec::new();
    let mut previous = None;
    for at in starts {
        if let Some(start) = previous {
            parts.push(part(&content[..at], start, parts.len()));
        }
        if content[at + delimiter.len()..].starts_with(b"--") {
            return Ok(parts);
        } else if parts.len() > super::VALUE_LIMIT {
            return Err(Unreadable::too_many());
        }
        previous = Some(at + delimiter.len());
    }
    let reason = format!("the closing boundary {delimiter}-- is missing");
    Err(Unreadable::Malformed(reason))
}

/// The part whose delimiter ends at `start`, and that runs to the end of `content`.
fn part(content: &[u8], mut start: usize, position: usize) -> Part {
    let mut name = None;
    let lines = content[start..].split_inclusive(|byte| *byte == b'\n');
    for (number, line) in lines.enumerate() {
        start += line.len();
        let line = String::from_utf8_lossy(line);
        match line.split_once(':') {
            Some((header, value)) if header.eq_ignore_ascii_case("content-disposition") => {
                name = parameter(value, "name").map(str::to_owned);
            }
            None if number > 0 && line.trim().is_empty() => break,
            _ => {}
        }
    }
    let line_end = if content.ends_with(b"\r\n") { 2 } else { 1 };
    Part {
        name: name.unwrap_or_else(|| position.to_string()),
        content: start..content.len().saturating_sub(line_end).max(start),
    }
}

fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split(';').filter_map(|p| p.trim().split_once('='));
    let (_, value) = parameters.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.trim_matches('"'))
}
