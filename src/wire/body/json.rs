//! JSON, and streams of JSON documents.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::edit::{EditOutcome, Editor, FieldStep, Leaf, ScalarKind, Splicer};
use super::{DEPTH_LIMIT, Unreadable, limit_values, without_bom};

pub(super) fn decode(content: &[u8]) -> Result<Value, Unreadable> {
    let content = without_bom(content);
    limit_values(content, b",[{")?;
    // One check of the whole is quicker than one of each string.
    let text = str::from_utf8(content);
    let parsed = text.map_or_else(|_| serde_json::from_slice(content), serde_json::from_str);
    parsed.map_err(|error| {
        let mut documents = Deserializer::from_slice(content).into_iter::<IgnoredAny>();
        let is_stream = matches!(content.trim_ascii_start().first(), Some(b'{' | b'['));
        match documents.try_fold(0_usize, |count, document| document.map(|_| count + 1)) {
            _ if error.to_string().starts_with("recursion limit") => Unreadable::too_deep(),
            // Grammatical, but with a number out of range or half a surrogate pair.
            Ok(1) => Unreadable::Refused(error.to_string()),
            Ok(_) if is_stream => Unreadable::Unstructured,
            _ => Unreadable::malformed(error),
        }
    })
}

/// Also reads a stream of documents, and one that was cut short.
pub fn edit(content: &[u8], editor: &mut Editor) -> EditOutcome {
    let mut documents = Deserializer::from_slice(without_bom(content)).into_iter::<IgnoredAny>();
    if documents.any(|document| document.is_err_and(|error| !error.is_eof())) {
        return EditOutcome::Unreadable;
    }
    let mut splicer = Splicer::new(content);
    let mut path: Vec<FieldStep> = Vec::new();
    // For each open bracket: where it is if it opens an object, and the length of its path.
    let mut open: Vec<(Option<usize>, usize)> = Vec::new();
    let mut at = 0;
    while let Some(&byte) = content.get(at) {
        let start = at;
        at += 1;
        let (value, kind) = match byte {
            b'"' => {
                let end = string_end(content, at);
                at = end.map_or(content.len(), |end| end + 1);
                let raw = &content[start + 1..end.unwrap_or(at)];
                (unescape(raw), ScalarKind::Text)
            }
            b'-' | b'0'..=b'9' => {
                let is_numeric = |b: &&u8| b.is_ascii_digit() || b"+-.eE".contains(b);
                at += content[at..].iter().take_while(is_numeric).count();
                (Cow::Borrowed(&content[start..at]), ScalarKind::Number)
            }
            b'{' | b'[' if open.len() == DEPTH_LIMIT => return EditOutcome::Unreadable,
            b'{' | b'[' => {
                open.push(((byte == b'{').then_some(start), path.len()));
                continue;
            }
            b',' | b'}' | b']' => {
                path.truncate(open.last().map_or(0, |(_, length)| *length));
                open.pop_if(|_| byte != b',');
                continue;
            }
            _ => continue,
        };
        if let Some(&(Some(owner), length)) = open.last()
            && length == path.len()
        {
            path.push(FieldStep::new(into_text(value), owner));
        } else if let Some(new) = editor(&Leaf {
            path: &path,
            value: &value,
            kind,
        }) {
            let quoted = Value::from(String::from_utf8_lossy(&new)).to_string();
            splicer.replace(start..at, quoted.as_bytes());
        }
    }
    splicer.finish().into()
}

/// Where the closing quote is, for a string whose text starts at `at`.
pub fn string_end(content: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', content.get(at..)?)?;
        if content[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

/// The text between a string's quotes; as it stands if its escapes are broken.
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return raw.into();
    }
    serde_json::from_slice::<String>(&[b"\"", raw, b"\""].concat())
        .map_or(raw.into(), |text| text.into_bytes().into())
}

fn into_text(bytes: Cow<'_, [u8]>) -> Cow<'_, str> {
    match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}
