//! JSON and YAML inside a string.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::model::exchange::{Headers, Payload};
use crate::wire::body;

/// The object or list in a string that holds JSON, percent-encoded or not.
pub fn json(text: &str) -> Option<Value> {
    if text.starts_with("%7B") {
        return serde_json::from_str(&percent_decode_str(text).decode_utf8().ok()?).ok();
    }
    let opens = text.trim_start().starts_with(['{', '[']);
    opens.then(|| serde_json::from_str(text).ok())?
}

/// The same of JSON or YAML. One line, such as `Note: ask first`, is taken for prose.
pub fn parse(text: &str) -> Option<Value> {
    json(text).or_else(|| {
        if !text.contains('\n') || !(text.contains(": ") || text.contains(":\n")) {
            return None;
        }
        let headers = Headers(vec![("content-type".into(), "application/yaml".into())]);
        body::decode(&headers, &Payload::whole(text.to_owned())).value
    })
}

/// A place where two documents differ, with the value that each has there.
pub struct DocumentDifference<'a> {
    pub keys: Vec<String>,
    pub earlier: Option<&'a Value>,
    pub later: Option<&'a Value>,
}

pub fn first_difference<'a>(
    earlier: &'a Value,
    later: &'a Value,
) -> Option<DocumentDifference<'a>> {
    below(Some(earlier), Some(later))
}

fn below<'a>(
    earlier: Option<&'a Value>,
    later: Option<&'a Value>,
) -> Option<DocumentDifference<'a>> {
    let within = |key: String, a, b| {
        let mut difference: DocumentDifference<'a> = below(a, b)?;
        difference.keys.insert(0, key);
        Some(difference)
    };
    match (earlier, later) {
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            let added = b.keys().filter(|key| !a.contains_key(*key));
            let mut keys = a.keys().chain(added);
            keys.find_map(|key| within(key.clone(), a.get(key), b.get(key)))
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => (0..a.len().max(b.len()))
            .find_map(|index| within(index.to_string(), a.get(index), b.get(index))),
        _ => (earlier != later).then(|| DocumentDifference {
            keys: Vec::new(),
            earlier,
            later,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_that_differs_is_found_across_json_and_yaml() {
        let a = parse("image:\n  tag: v1\nports: [80]\n").unwrap();
        let b = parse(r#"{"ports": [80, 443], "image": {"tag": "v1"}}"#).unwrap();
        let difference = first_difference(&a, &b).unwrap();
        assert_eq!(difference.keys, ["ports", "1"]);
        assert_eq!(
            (difference.earlier, difference.later),
            (None, Some(&443.into()))
        );
        assert!(parse("Note: ask first").is_none());
    }
}
