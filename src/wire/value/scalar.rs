//! What one scalar is: a number, a flag, a zero, a secret.

use std::borrow::Cow;

use serde_json::Value;

use super::name::Words;
use super::placeholder;

/// The most characters of a value or a name that a message quotes.
const QUOTED: usize = 80;
const YES: &[&str] = &["true", "1", "yes", "y", "on", "enabled", "enable", "active"];
const NO: &[&str] = &[
    "false", "0", "no", "n", "off", "disabled", "disable", "inactive", "none",
];

/// A string without its quotes, and anything else as JSON. `5.0` is `5`.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) if number.is_f64() => {
            number.as_f64().unwrap_or_default().to_string().into()
        }
        Value::Bool(flag) => if *flag { "true" } else { "false" }.into(),
        other => other.to_string().into(),
    }
}

pub fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    number.filter(|number| number.is_finite())
}

pub fn truth(value: &Value) -> Option<bool> {
    let text = text(value);
    let among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(&text));
    (among(YES) || among(NO)).then(|| among(YES))
}

/// Null, or a string, list or object with nothing in it.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// What Go leaves in a field that nobody set, also as a format without types writes it.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            matches!(&**text, "" | "false" | "0s" | "{}" | "[]")
                || text.starts_with("0001-01-01T")
                || number(value) == Some(0.0)
        }
        Value::Object(fields) => fields.values().all(is_zero),
        _ => is_blank(value) || number(value) == Some(0.0) || *value == false,
    }
}

/// Hidden by the API, or by a placeholder that cannot be compared, and so never evidence of a difference.
pub fn is_masked(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        // Bare, `hidden` is a visibility and `sensitive` a class of data.
        let word = text.trim_matches(|c: char| !c.is_alphanumeric());
        let is_word_for_it = word.eq_ignore_ascii_case("redacted")
            || (word.len() + 2 <= text.len() && Words("hidden masked sensitive").has(word));
        placeholder::is_opaque(text)
            || text.contains("***")
            || text == "** large string **"
            || is_word_for_it
    })
}

/// Whether its own text and type cannot be seen, whatever may be known of how it compares.
pub fn is_hidden(value: &Value) -> bool {
    is_masked(value) || value.as_str().is_some_and(placeholder::has_placeholder)
}

/// As an enum or a description is.
pub fn is_words(text: &str) -> bool {
    text.contains(' ')
        || text.chars().all(|c| c.is_alphabetic() || "_-".contains(c))
        || placeholder::stands_for_words(text)
}

/// Unlikely to turn up twice by chance.
pub fn is_distinctive(value: &Value) -> bool {
    truth(value).is_none() && !is_zero(value) && text(value).len() >= 3 && !is_masked(value)
}

/// A hash, as providers keep in the state in place of a long or secret value.
pub fn is_hash(value: &Value) -> bool {
    let hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    value
        .as_str()
        .is_some_and(|text| matches!(text.len(), 40 | 64 | 128) && hex(text))
}

/// A value as JSON, cut short if it is long.
pub fn quote(value: &Value) -> String {
    shorten(&value.to_string())
}

/// As `quote`, but starting shortly before the character at `focus` if that would be cut off.
pub fn quote_from(text: &str, focus: usize) -> String {
    let start = text
        .char_indices()
        .nth(focus.saturating_sub(QUOTED / 4))
        .filter(|_| focus > QUOTED * 3 / 4);
    match start {
        Some((start, _)) => format!("…{}", &quote(&text[start..].into())[1..]),
        None => quote(&text.into()),
    }
}

pub fn shorten(text: &str) -> String {
    match text.char_indices().nth(QUOTED) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
