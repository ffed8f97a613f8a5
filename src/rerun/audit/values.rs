//! Values to try for an attribute, the likeliest to be taken first.

use serde_json::{Value, json};

use crate::terraform::protocol::types::{BlockNesting, BlockType, TypeMember};
use crate::wire::duration;
use crate::wire::value::{self, name};

/// Whole minutes, so that a scale shows and nothing is rounded.
const NUMBERS: [i64; 3] = [180, 7, 1];
/// Of the choices in a validator's message.
const MOST_CHOICES: usize = 12;

/// By a word of the attribute's name. `#` is a digit that tells two items of a list apart.
const HINTS: [(&str, &str); 11] = [
    ("cidr", "10.1#.0.0/16"),
    ("arn", "arn:aws:iam::123456789012:role/probe#"),
    ("url uri endpoint", "https://probe#.example.com/probe"),
    ("json document", r#"{"probe#":"probe"}"#),
    ("ttl period duration interval timeout", "1#0"),
    ("email", "probe#@example.com"),
    ("ip address", "192.0.2.#"),
    ("domain host hostname dns", "probe#.example.com"),
    ("oid", "1.3.6.1.4.1.#"),
    ("date time", "203#-01-01T00:00:00Z"),
    ("id", "00000000-0000-4000-8000-00000000000#"),
];

/// `like` is a recorded value of the attribute, or null.
pub fn ladder(name: &str, value_type: &Value, like: &Value) -> Vec<Value> {
    variants(name, value_type, like, 2)
}

fn variants(name: &str, value_type: &Value, like: &Value, digit: u8) -> Vec<Value> {
    let inner = &value_type[1];
    let pairs = |like| {
        let [first, second] = [digit, digit + 1].map(|digit| variants(name, inner, like, digit));
        first.into_iter().zip(second)
    };
    match value_type.as_str().or(value_type[0].as_str()) {
        Some("bool") => vec![true.into(), false.into()],
        Some("number") => {
            let scaled = like
                .as_i64()
                .filter(|own| *own > 0)
                .and_then(|own| own.checked_mul(digit.into()));
            let plain = NUMBERS.map(|own| own * i64::from(digit - 1));
            scaled.into_iter().chain(plain).map(Value::from).collect()
        }
        Some("list" | "set") => {
            let (two, one): (Vec<_>, Vec<_>) = pairs(&like[0])
                .map(|(a, b)| (json!([a, b]), json!([a])))
                .unzip();
            [two, one].concat()
        }
        Some("map") => pairs(&Value::Null)
            .map(|(a, b)| json!({"probe_a": a, "probe_b": b}))
            .collect(),
        Some("object") => {
            let members = inner.as_object().into_iter().flatten();
            let first = |name, own| variants(name, own, &like[name], digit).into_iter().next();
            vec![
                members
                    .map(|(name, own)| (name.clone(), first(name, own).unwrap_or_default()))
                    .collect(),
            ]
        }
        Some("tuple") => Vec::new(),
        _ => texts(name, like.as_str().unwrap_or_default(), digit)
            .into_iter()
            .map(Value::from)
            .collect(),
    }
}

fn texts(name: &str, like: &str, digit: u8) -> Vec<String> {
    let words = name::words(name);
    let hints = words.iter().rev().filter_map(|word| {
        let hint = HINTS.iter().find(|(names, _)| name::Words(names).has(word));
        hint.map(|(_, text)| *text)
    });
    // A duration, a document and a name in lower case suit most validators that take no plain word.
    let patterns = hints.chain(["probe#", "#h", r#"{"probe#":"probe"}"#]);
    let made = patterns.map(|own| own.replace('#', &digit.to_string()));
    shaped_like(like, digit).into_iter().chain(made).collect()
}

/// Another text of the recorded one's kind, if it is of any.
fn shaped_like(like: &str, digit: u8) -> Option<String> {
    if let Ok(Value::Object(mut document)) = serde_json::from_str(like) {
        document.insert(format!("probe{digit}"), "probe".into());
        return Some(Value::from(document).to_string());
    }
    let unit = like.trim_start_matches(|c: char| c.is_ascii_digit());
    let amount = like
        .strip_suffix(unit)?
        .parse::<u32>()
        .ok()
        .filter(|own| *own > 0);
    match amount {
        Some(amount) if unit.is_empty() || duration::parse(like).is_some() => {
            Some(format!("{}{unit}", u64::from(amount) * u64::from(digit)))
        }
        _ if like.contains("://") => Some(format!("{}/probe{digit}", like.trim_end_matches('/'))),
        _ if like.contains('@') => Some(format!("probe{digit}{like}")),
        _ => None,
    }
}

/// The choices or the limits that a validator names when it refuses a value.
pub fn offered(refusal: &str, value_type: &Value) -> Vec<Value> {
    if let Some("list" | "set") = value_type[0].as_str() {
        return offered(refusal, &value_type[1])
            .into_iter()
            .map(|item| json!([item]))
            .collect();
    }
    let lower = refusal.to_ascii_lowercase();
    let mut starts = ["one of", "must be", " valid ", "expected"].into_iter();
    let start = starts
        .find_map(|own| Some(lower.find(own)? + own.len()))
        .unwrap_or(0);
    let end = lower[start..]
        .find("got")
        .map_or(refusal.len(), |end| start + end);
    let words = refusal[start..end].split(|c: char| c.is_whitespace() || "\"'`,:[]()".contains(c));
    let words = words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !["", "or", "and"].contains(word));
    let choices = words.filter_map(|word| match value_type.as_str()? {
        "number" => word
            .parse::<i64>()
            .ok()
            .filter(|own| *own != 0)
            .map(Value::from),
        "string" => Some(word.into()),
        _ => None,
    });
    choices.take(MOST_CHOICES).collect()
}

/// The empty value of the same kind.
pub fn zero_like(like: &Value) -> Value {
    match like {
        Value::Null => Value::Null,
        Value::Bool(_) => false.into(),
        Value::Number(_) => 0.into(),
        Value::String(text) if duration::parse(text).is_some() => "0s".into(),
        Value::String(_) => "".into(),
        Value::Array(_) => json!([]),
        Value::Object(_) => json!({}),
    }
}

/// Another value of the same kind, as someone might set it outside Terraform.
pub fn other_than(held: &Value) -> Value {
    match held {
        Value::Null => Value::Null,
        Value::Bool(flag) => (!flag).into(),
        Value::Number(_) => (value::number(held).unwrap_or_default() as i64)
            .saturating_mul(2)
            .max(2)
            .into(),
        Value::String(text) if text.contains("probe") => text.replace("probe", "other").into(),
        Value::String(text) => shaped_like(text, 2)
            .unwrap_or_else(|| match text.rfind(['2', '3']) {
                Some(at) => format!("{}7{}", &text[..at], &text[at + 1..]),
                None => format!("{text}-other"),
            })
            .into(),
        Value::Array(items) => items.iter().map(other_than).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, own)| (key.replace("probe", "other"), other_than(own)))
            .collect(),
    }
}

/// A block with what it requires, and no more.
pub fn least_of(block: &BlockType) -> Value {
    let required = block.members.iter().filter(|member| member.required);
    required
        .map(|member| (member.name.clone(), sample(member)))
        .collect()
}

pub fn sample(member: &TypeMember) -> Value {
    match &member.nested {
        Some((nesting, block)) => nested(*nesting, member.min_items, least_of(block)),
        None => ladder(&member.name, &member.value_type, &Value::Null)
            .into_iter()
            .next()
            .unwrap_or_default(),
    }
}

/// One item in its collection, or as many as that must have.
pub fn nested(nesting: BlockNesting, least: usize, item: Value) -> Value {
    /// No real schema asks for more.
    const MOST: usize = 8;
    match nesting {
        BlockNesting::List | BlockNesting::Set => vec![item; least.clamp(1, MOST)].into(),
        BlockNesting::Map => json!({"probe": item}),
        BlockNesting::Single | BlockNesting::Group => item,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_validators_message_gives_its_choices_and_limits() {
        let offers = |said, kind: Value| Value::from(offered(said, &kind));
        let said = r#"expected mode to be one of ["fast" "safe"], got probe2"#;
        assert_eq!(offers(said, json!("string")), json!(["fast", "safe"]));
        assert_eq!(
            offers(said, json!(["set", "string"])),
            json!([["fast"], ["safe"]])
        );
        let said = "expected days to be in the range (3 - 30), got 180";
        assert_eq!(offers(said, json!("number")), json!([3, 30]));
        assert_eq!(offers("größe é", json!("number")), json!([]));
    }

    #[test]
    fn a_recorded_shape_goes_before_a_hint_and_a_hint_before_a_word() {
        let first = |name, like: Value| ladder(name, &json!("string"), &like).remove(0);
        assert_eq!(first("lease_ttl", json!("90m")), "180m");
        assert_eq!(first("source_cidr", Value::Null), "10.12.0.0/16");
        assert_eq!(first("colour", json!("red")), "probe2");
    }
}
