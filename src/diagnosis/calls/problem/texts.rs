//! The vendor's code and message, from the body of an error.

use serde_json::Value;

use crate::diagnosis::vocabulary::{CODE_KEYS, DETAIL_KEYS, FIELD_KEYS, MESSAGE_KEYS};
use crate::wire::body::pointer;
use crate::wire::value;
use crate::wire::value::name::{self, Words};

/// The scalars of an error's body.
#[derive(Default)]
pub struct Texts(Vec<Text>);

struct Text {
    key: String,
    pointer: String,
    text: String,
}

impl Texts {
    pub fn of(tree: &Value, at: &str) -> Self {
        let mut texts = Self::default();
        texts.collect(tree, "", at);
        texts
    }

    pub fn collect(&mut self, tree: &Value, key: &str, at: &str) {
        match tree {
            _ if self.0.len() >= 500 || value::is_blank(tree) => {}
            Value::Object(fields) => {
                for (key, child) in fields {
                    self.collect(child, key, &pointer::child(at, key));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.collect(item, key, &format!("{at}/{index}"));
                }
            }
            leaf => self.0.push(Text {
                key: key.to_owned(),
                pointer: at.to_owned(),
                text: value::text(leaf).into_owned(),
            }),
        }
    }

    /// The vendor's code, unless it only repeats the HTTP status.
    pub fn code(&self, status: Option<u16>) -> Option<String> {
        let is_code = |t: &&Text| {
            !t.text.contains(' ') && (status.is_none() || t.text.parse().ok() != status)
        };
        let under = |wanted: &str| {
            self.0.iter().filter(is_code).find(|t| {
                name::letters(&t.key) == name::letters(wanted)
                    && (wanted != "__type" || t.key == wanted)
            })
        };
        let found = CODE_KEYS
            .iter()
            .find_map(&under)
            .or_else(|| status.and(under("status").or_else(|| under("error"))))?;
        found.text.rsplit('#').next().map(str::to_owned)
    }

    /// The best message, and after it what the body says of single fields.
    pub fn message(&self) -> Option<(String, Option<String>)> {
        let keyed = |keys: Words| self.0.iter().filter(move |t| name::ends_with(&t.key, keys));
        let main = MESSAGE_KEYS.iter().find_map(|keys| keyed(*keys).next())?;
        let mut parts = vec![main.text.clone()];
        for text in &self.0 {
            let in_list =
                pointer::segments(&text.pointer).any(|key| name::ends_with(&key, DETAIL_KEYS));
            let part = if name::ends_with(&text.key, FIELD_KEYS) {
                format!("{}: {}", text.key, text.text)
            } else if !text.text.contains(' ') {
                continue;
            } else if MESSAGE_KEYS[..2]
                .iter()
                .any(|keys| name::ends_with(&text.key, *keys))
                || (in_list && name::ends_with(&text.key, MESSAGE_KEYS[2]))
            {
                text.text.clone()
            } else if in_list {
                format!("{}: {}", text.key, text.text)
            } else {
                continue;
            };
            if parts.len() < 5 && !parts.iter().any(|said| said.contains(&text.text)) {
                parts.push(part);
            }
        }
        Some((parts.join("; "), Some(main.pointer.clone())))
    }

    /// For a body with no message of its own, such as `{"pool": "unknown parameter"}`.
    pub fn everything(&self) -> (String, Option<String>) {
        let mut last_key = "";
        let mut parts = Vec::new();
        for text in self
            .0
            .iter()
            .filter(|t| {
                !name::ends_with(&t.key, Words("id code status type")) || t.text.contains(' ')
            })
            .take(6)
        {
            let repeated = std::mem::replace(&mut last_key, &text.key) == text.key;
            parts.push(if repeated {
                text.text.clone()
            } else {
                format!("{}: {}", text.key, text.text)
            });
        }
        (
            parts.join(", "),
            self.0.first().map(|text| text.pointer.clone()),
        )
    }
}
