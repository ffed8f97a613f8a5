//! Values that free text assigns to a telling name: in scripts, settings, URLs, YAML, XML and SQL.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names;
use super::secrets::MaskScope;
use super::shapes::{self, SecretRanges, compile};

/// A name and its value: in quotes, in YAML, in a YAML list of variables, in XML, after an option,
/// in a header on a command line, and in SQL.
const ASSIGNMENTS: [&str; 7] = [
    r#"([\w.-]{3,64})\\?["']?[ \t]*[:=][ \t]*\\?["']([^"'\\\n]+)"#,
    r"(?m)^[ \t-]*([\w.-]{3,64})(?::| =) +([^\s\x22'{\[|>]\S*)(?:[ \t]+#.*)?[ \t\r]*$",
    r#"\bname: +["']?([\w.-]{3,64})["']?[ \t\r]*\n[ \t]+value: +["']?([^\s"']+)"#,
    r"<([\w:.-]{3,64})>([^<\s]+)<",
    r#"--([\w-]*(?:password|token|secret|key)) +["']?([^\s"'\\;|&<>-][^\s"'\\;|&<>]*)"#,
    r#"(?:-H|--header)[ =]?\\?["']([\w-]{3,64}): *([^\s"'\\]+)\\?["']"#,
    r"\b(PASSWORD|IDENTIFIED BY) +'([^'\n]+)'",
];
/// A name and what follows it before its value, whose end takes more than a pattern to find.
const EQUALS: &str = r"([?&]?)([\w.-]{3,64})=";
const BLOCK_SCALAR: &str = r"(?m)^([ \t-]*)([\w.-]{3,64}): +[|>][-+\d]{0,2}[ \t\r]*\n";
/// No credential is longer, and it keeps `a=a=a=...` from being read again for each name.
const MAX_WORD: usize = 4096;

pub fn assigned(text: &[u8]) -> SecretRanges {
    static ALL: LazyLock<Vec<Regex>> = LazyLock::new(|| ASSIGNMENTS.map(compile).into());
    let has_separator = memchr::memchr3(b'=', b':', b'<', text).is_some() || text.contains(&b' ');
    if !has_separator || !shapes::may_have_name(text) {
        return Vec::new();
    }
    let found = ALL.iter().flat_map(|pattern| pattern.captures_iter(text));
    let found = found.filter_map(|found| place(text, &found[1], found.get(2)?.range(), false));
    found
        .chain(after_equals(text))
        .chain(in_blocks(text))
        .collect()
}

fn place(
    text: &[u8],
    name: &[u8],
    range: Range<usize>,
    in_query: bool,
) -> Option<(Range<usize>, MaskScope)> {
    let name = str::from_utf8(name).ok()?;
    let value = str::from_utf8(&text[range.clone()]).ok()?;
    if value.is_empty() || shapes::is_reference(value.as_bytes()) {
        return None;
    }
    if names::holds_signature(name) {
        return Some((range, MaskScope::Nowhere));
    }
    let is_secret = name == "IDENTIFIED BY"
        || names::holds_secret(name, value)
        || (in_query && names::holds_secret_in_query(name, value));
    is_secret.then_some((range, MaskScope::IfDistinct))
}

fn after_equals(text: &[u8]) -> SecretRanges {
    static NAME: LazyLock<Regex> = LazyLock::new(|| compile(EQUALS));
    let found = NAME.captures_iter(text);
    let telling = found.filter(|found| shapes::may_have_name(&found[2]));
    let places = telling.filter_map(|found| {
        let (start, in_query) = (found.get(0)?.end(), !found[1].is_empty());
        let length = value_length(&text[start..], in_query);
        place(text, &found[2], start..start + length, in_query)
    });
    places.collect()
}

/// `&`, `;` and `,` end a value only before the next assignment or a space: a password may hold them.
fn value_length(rest: &[u8], in_query: bool) -> usize {
    let is_end = |byte: &u8| byte.is_ascii_whitespace() || b"\"'<>\\".contains(byte);
    let mut words = rest[..rest.len().min(MAX_WORD)].split(is_end);
    let word = words.next().unwrap_or_default();
    let ends_value = |at: &usize| {
        let after = &word[at + 1..];
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
        let name = after.iter().take_while(is_name).count();
        // `User Id=` in a connection string.
        let next = &rest[at + 1 + name..];
        let is_spaced = word[*at] == b';' && next.starts_with(b" ");
        in_query || is_spaced || matches!(after, [] | [b'&', ..]) || next.starts_with(b"=")
    };
    let mut separators = memchr::memchr3_iter(b'&', b';', b',', word);
    separators.find(ends_value).unwrap_or(word.len())
}

/// Each line of a YAML block scalar, as under `token: |`.
fn in_blocks(text: &[u8]) -> SecretRanges {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| compile(BLOCK_SCALAR));
    let (mut places, mut done) = (Vec::new(), 0);
    for header in HEADER.captures_iter(text) {
        let mut start = header.get(0).map_or(0, |whole| whole.end());
        if start < done || !names::labels_secret(&String::from_utf8_lossy(&header[2])) {
            continue;
        }
        for line in text[start..].split_inclusive(|byte| *byte == b'\n') {
            let (indent, content) = (
                line.len() - line.trim_ascii_start().len(),
                line.trim_ascii(),
            );
            // A private key has a shape of its own.
            if !content.is_empty() && (indent <= header[1].len() || content.starts_with(b"-----")) {
                break;
            }
            places.push((
                start + indent..start + indent + content.len(),
                MaskScope::IfDistinct,
            ));
            start += line.len();
        }
        done = start;
    }
    places
}
