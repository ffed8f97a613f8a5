//! The `key=value` fields that hclog writes after a message.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::wire::pattern::pattern;
use regex::Regex;
use serde_json::{Map, Value};

static TRAILER: LazyLock<Regex> =
    pattern!(r#":(?: [A-Za-z0-9_@.-]+=(?:"(?:[^"\\]|\\.)*"|\[[^\]]*\]|[^ ]*))+ *\z"#);
/// What follows a value, if the next key is anything that a logger would use.
static ANY_KEY: LazyLock<Regex> = pattern!(r"\A(?: *(?:\n|\z)| [A-Za-z0-9_@.-]{1,80}=)");
/// The same for keys that a quoted text is unlikely to hold.
static LOGGER_KEY: LazyLock<Regex> = pattern!(
    r"\A(?:\s*\z|\s{1,4}(?:timestamp|[A-Z@][A-Za-z0-9-]{0,80}|[a-z]{1,20}[._][A-Za-z0-9_.-]{1,80})=)"
);
/// An entry has some dozens. Each may cost a search through the rest of the text.
const FIELD_LIMIT: usize = 300;

pub struct LogFields<'a>(pub Cow<'a, Map<String, Value>>);

/// Where the fields start that are glued to the last line of a message.
pub fn start_of_fields(text: &str) -> Option<usize> {
    let last_line = text.trim_end().rfind('\n').map_or(0, |end| end + 1);
    Some(last_line + TRAILER.find(text[last_line..].trim_end())?.start())
}

impl LogFields<'_> {
    /// A value is bare, quoted, a list, or a block of `  | ` lines.
    pub fn parse(mut rest: &str) -> Self {
        let mut fields = Map::new();
        for _ in 0..FIELD_LIMIT {
            let Some((before, after)) = rest.split_once('=') else {
                break;
            };
            let key = before.split_whitespace().next_back().unwrap_or_default();
            let (value, after) = value(key, after);
            fields.entry(key).or_insert(value.into());
            rest = after;
        }
        Self(Cow::Owned(fields))
    }

    /// Empty if there is no such field.
    pub fn text(&self, key: &str) -> String {
        self.0.get(key).map(plain).unwrap_or_default()
    }

    /// Numbers pass through a float, so a large one is written as `1.234567e+06`.
    pub fn number(&self, key: &str) -> Option<u64> {
        let number: f64 = self.text(key).parse().ok()?;
        (number >= 0.0).then_some(number as u64)
    }
}

pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The value at the start of `text`, and what follows it.
fn value<'t>(key: &str, text: &'t str) -> (String, &'t str) {
    if text.starts_with("\n  |") {
        let block = text[1..]
            .split('\n')
            .take_while(|line| line.starts_with("  |"));
        let length: usize = block.clone().map(|line| line.len() + 1).sum();
        let lines: Vec<_> = block
            .map(|line| line.get(4..).unwrap_or_default())
            .collect();
        (with_controls(&lines.join("\n")), &text[length..])
    } else if let Some(quoted) = text.strip_prefix('"') {
        let (end, is_escaped) = closing_quote(key, quoted);
        let value = match is_escaped {
            true => with_controls(&quoted[..end].replace("\\\"", "\"")),
            false => quoted[..end].to_owned(),
        };
        (value, quoted.get(end + 1..).unwrap_or_default())
    } else if let Some((list, after)) = text
        .strip_prefix('[')
        .and_then(|list| list.split_once("] "))
    {
        (list.replace('"', ""), after)
    } else {
        let (value, after) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        (value.to_owned(), after)
    }
}

/// Where a quoted value ends, and whether the quotes in it are escaped. hclog never escapes a
/// backslash, and before Terraform 1.4 it escaped nothing, so only what follows a quote tells.
fn closing_quote(key: &str, text: &str) -> (usize, bool) {
    let quotes = || text.match_indices('"').map(|(at, _)| at);
    let bare = quotes().find(|&at| !text[..at].ends_with('\\'));
    // In `version="1.0" encoding="UTF-8"`, the first quote follows an equals sign.
    let is_markup = key.ends_with("body") && text.starts_with('<');
    let can_end = |at: usize| !is_markup || text[..at].ends_with(['>', '\n', ']']);
    if let Some(at) = bare.filter(|&at| can_end(at) && ANY_KEY.is_match(&text[at + 1..])) {
        return (at, true);
    }
    let mut ends = quotes().filter(|&at| LOGGER_KEY.is_match(&text[at + 1..]));
    let end = ends.clone().find(|&at| can_end(at)).or_else(|| ends.next());
    (end.unwrap_or(text.len()), end == bare || bare.is_none())
}

/// Turns `\t` and `\r` back into what hclog wrote them for. Within a JSON string they are JSON's own.
fn with_controls(text: &str) -> String {
    let is_json = text.trim_start().starts_with(['{', '[']);
    let mut plain = String::with_capacity(text.len());
    let (mut characters, mut in_string) = (text.chars(), false);
    while let Some(character) = characters.next() {
        in_string ^= is_json && character == '"';
        if character != '\\' {
            plain.push(character);
            continue;
        }
        match characters.next() {
            Some('t') if !in_string => plain.push('\t'),
            Some('r') if !in_string => plain.push('\r'),
            next => plain.extend(std::iter::once('\\').chain(next)),
        }
    }
    plain
}
