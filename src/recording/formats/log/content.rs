//! Logged headers and bodies, with a mark on what the logger cut or hid.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use crate::model::exchange::{Flaw, Headers, Payload};
use crate::wire::body::{self, Format};
use crate::wire::pattern::pattern;

/// What stands in place of a body that is not logged.
static UNLOGGED: LazyLock<Regex> = pattern!(
    r#"\A(?:\[Redacted:|Not logging|\{ \*\*skipped\*\* \}|\{"\*\*\*"|\*\* skipped|\*{5} |\[non-JSON document|<io\.Reader>|<Streaming response>|(?i:\W{0,2}redacted\W{0,2}\z))"#
);
/// A part of a document that parses was left out.
static SHORTENED: LazyLock<Regex> = pattern!(r#""\*\*\*":|\.\.\. \([0-9]+ additional elements\)"#);
static REPLACED: LazyLock<Regex> = pattern!(
    r"\*\*\*|\*\* large string \*\*|REDACTED|\[redacted\]|\.\.\. \([0-9]+ more bytes\)|\x{fffd}"
);

/// `Name: value`.
pub fn header(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim_start().split_once(':')?;
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (!name.is_empty() && name.bytes().all(is_token)).then(|| (name, value.trim()))
}

pub fn length(headers: &Headers) -> Option<u64> {
    headers.get("content-length")?.parse().ok()
}

/// The JSON or XML at the start of a text that may go on with something else.
pub fn leading_document(text: &str) -> Option<&str> {
    if text.starts_with('<') {
        return Some(&text[..=text.rfind('>')?]).filter(|markup| {
            let rest = &text[markup.len()..];
            rest.is_empty() || rest.starts_with('\n')
        });
    }
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut end = None;
    // A stream has one document on each line.
    while text[end.unwrap_or(0)..]
        .trim_start()
        .starts_with(['{', '['])
        && let Some(Ok(_)) = documents.next()
    {
        end = Some(documents.byte_offset());
    }
    Some(&text[..end?])
}

/// A logged body, with a flaw unless it is surely as it was on the wire. `length` is what the headers say.
pub fn body(headers: &Headers, logged: &str, length: Option<u64>) -> Payload {
    let marked = logged.trim_end().strip_suffix("[truncated...]");
    let text = marked.unwrap_or(logged).trim_end();
    let mut payload = Payload::whole(text.to_owned());
    let decoded = body::decode(headers, &payload);
    let is_binary =
        decoded.format.is_binary() || (decoded.value.is_none() && text.contains('\u{fffd}'));
    let is_left_out = text.is_empty() && length.is_some_and(|length| length > 0);
    if is_left_out || is_binary || UNLOGGED.is_match(text) || is_terraform_state(text) {
        return Payload::missing(length.unwrap_or(0), Flaw::Omitted);
    }
    let is_short = length.is_some_and(|length| length > payload.size + 2);
    // A document that parses is whole, whatever the marker says; a form parses wherever it is cut.
    let is_cut = match decoded.format {
        Format::Json | Format::Xml if decoded.value.is_some() => SHORTENED.is_match(text),
        Format::Form | Format::Text => {
            is_short
                || (marked.is_some() && length.is_none())
                || (text.starts_with(['{', '[', '<'])
                    && !text.to_ascii_lowercase().ends_with("</html>"))
        }
        format => format != Format::Empty,
    };
    payload.flaw = if is_cut {
        Some(Flaw::Truncated)
    } else {
        REPLACED.is_match(text).then_some(Flaw::Altered)
    };
    payload
}

/// A backend logs it like any other body, and it holds every secret of the configuration.
fn is_terraform_state(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(256)];
    start.contains("\"terraform_version\"") && start.contains("\"lineage\"")
}
