//! When two scalars say the same thing.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{name, quantity};
use crate::redact;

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
    is_blank(value)
        || number(value) == Some(0.0)
        || matches!(value, Value::Bool(false))
        || matches!(value.as_str(), Some("false" | "0s" | "{}" | "[]"))
}

/// Hidden by tfwire or by the API, and so never evidence of a difference.
pub fn is_masked(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        redact::has_placeholder(text)
            || text.contains("***")
            || text == "** large string **"
            || matches!(
                name::letters(text).as_str(),
                "redacted" | "hidden" | "masked" | "sensitive"
            )
    })
}

/// Unlikely to turn up twice by chance.
pub fn is_distinctive(value: &Value) -> bool {
    truth(value).is_none() && !is_zero(value) && text(value).len() >= 3 && !is_masked(value)
}

/// A hash, as providers keep in the state in place of a long or secret value.
pub fn is_digest(value: &Value) -> bool {
    let hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    value
        .as_str()
        .is_some_and(|text| matches!(text.len(), 40 | 64 | 128) && hex(text))
}

/// The object or list in a string that holds JSON, percent-encoded or not.
pub fn document(text: &str) -> Option<Value> {
    if text.starts_with("%7B") {
        return serde_json::from_str(&percent_decode_str(text).decode_utf8().ok()?).ok();
    }
    let opens = text.trim_start().starts_with(['{', '[']);
    opens.then(|| serde_json::from_str(text).ok())?
}

/// Whether `later` can be `earlier` after an honest change of type, style, unit or encoding.
pub fn are_alike(earlier: &Value, later: &Value) -> bool {
    if earlier == later || is_masked(earlier) || is_masked(later) {
        return true;
    }
    if is_zero(earlier) && is_zero(later) {
        return true;
    }
    if is_blank(earlier) || is_blank(later) {
        return false;
    }
    let (a, b) = (text(earlier), text(later));
    if let (Some(x), Some(y)) = (number(earlier), number(later)) {
        // Past 2^53 a float cannot tell neighbours apart, and `1e+06` is no way to write an id.
        return a == b || (x == y && x.abs() < 9e15 && !b.contains("e+"));
    }
    if let (Some(x), Some(y)) = (truth(earlier), truth(later)) {
        return x == y;
    }
    damage(&a, &b).is_none() && are_alike_texts(&a, &b)
}

fn are_alike_texts(a: &str, b: &str) -> bool {
    let (lower_a, lower_b) = (a.to_lowercase(), b.to_lowercase());
    are_restyled(a, b)
        || quantity::are_equal(&lower_a, &lower_b)
        || contains_word(&lower_b, &lower_a)
        || is_short_form(&lower_b, &lower_a)
        || encodes(a, b)
        || encodes(b, a)
        // The fields inside a document are compared one by one.
        || (document(a).is_some() && document(b).is_some())
}

/// The same but for letter case, spacing and punctuation.
pub fn are_restyled(a: &str, b: &str) -> bool {
    let letters = name::letters(a);
    let numbers = |text: &str| {
        text.split(|c: char| !c.is_numeric())
            .filter(|n| !n.is_empty())
            .count()
    };
    !letters.is_empty() && letters == name::letters(b) && numbers(a) == numbers(b)
}

/// Whether `part` stands in `whole` with no letter or digit touching it.
pub fn contains_word(whole: &str, part: &str) -> bool {
    let joins = |edge: Option<char>, beside: Option<char>| {
        edge.is_some_and(char::is_alphanumeric) && beside.is_some_and(char::is_alphanumeric)
    };
    !part.is_empty()
        && whole.match_indices(part).any(|(start, _)| {
            !joins(part.chars().next(), whole[..start].chars().next_back())
                && !joins(
                    part.chars().next_back(),
                    whole[start + part.len()..].chars().next(),
                )
        })
}

/// The name at the end of a path or an ARN, or one item of a joined list.
fn is_short_form(short: &str, long: &str) -> bool {
    let head = long.strip_suffix(short);
    head.is_some_and(|head| head.ends_with(['/', ':']))
        || long.split(',').any(|item| item.trim() == short)
        || matches!(long.strip_prefix(short), Some("/32" | "/128"))
}

fn encodes(plain: &str, encoded: &str) -> bool {
    from_base64(encoded).is_some_and(|decoded| decoded.trim() == plain.trim())
        || percent_decode_str(encoded).decode_utf8_lossy() == plain
}

fn from_base64(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

/// How `after` was spoiled, if it bears the mark of a known slip in handling `before`.
pub fn damage(before: &str, after: &str) -> Option<&'static str> {
    let escapes = |text: &str| text.matches('\\').count();
    let unescaped = |text: &str| {
        text.replace("\\n", "\n")
            .replace("\\t", "\t")
            .replace('\\', "")
    };
    let unquoted = after
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    if before == after {
        None
    } else if unquoted.is_some_and(|inner| unescaped(inner) == unescaped(before)) {
        Some("wrapped in an extra pair of quotes")
    } else if escapes(after) > escapes(before) && unescaped(after) == unescaped(before) {
        document(after)
            .is_none()
            .then_some("escaped once too often")
    } else if ["<nil>", "<null>", "<unknown>", "%!"]
        .iter()
        .any(|mark| after.starts_with(mark))
    {
        Some("replaced by Go's rendering of a missing value")
    } else if before.len() >= 16
        && from_base64(before).is_some()
        && from_base64(after).as_deref() == Some(before)
    {
        Some("encoded in base64 a second time")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn honest_conversions_are_alike() {
        for (earlier, later) in [
            (json!(5), json!("5.0")),
            (json!(true), json!("Enabled")),
            (json!("2m"), json!(120_000)),
            (json!(12600), json!("3h30m0s")),
            (json!("P1DT12H"), json!("36h")),
            (json!("0.5"), json!("500m")),
            (json!("1024Mi"), json!("1Gi")),
            (json!("West Europe"), json!("westeurope")),
            (json!("events"), json!("projects/p/topics/events")),
            (json!("arn:aws:iam::1:role/app"), json!("app")),
            (json!("echo hi\n"), json!("ZWNobyBoaQo=")),
            (
                json!("2026-01-02T03:04:05Z"),
                json!("2026-01-02T04:04:05.000+01:00"),
            ),
            (json!("hunter2"), json!("********")),
        ] {
            assert!(are_alike(&earlier, &later), "{earlier} {later}");
        }
    }

    #[test]
    fn lost_meaning_is_a_difference() {
        for (earlier, later) in [
            (json!(0.5), json!(0)),
            (json!(0.1), json!(0.100_000_001_490_116_12)),
            (
                json!(9_007_199_254_740_993_u64),
                json!(9_007_199_254_740_992_u64),
            ),
            (json!("1.1.11"), json!("1.11.1.0")),
            (json!("2m"), json!("2h")),
            (json!("web"), json!("\"web\"")),
            (json!("say \"hi\""), json!("say \\\"hi\\\"")),
            (json!("a long text"), json!("a long")),
            (json!("web"), json!("")),
        ] {
            assert!(!are_alike(&earlier, &later), "{earlier} {later}");
        }
    }
}
