//! The words in a run that are ids: noise to a reader, yet they say which object a call is about.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::diff::{self, hash};
use crate::operation::Effect;
use crate::redact;
use crate::replay::call::{self, Call, listed};
use crate::replay::variables::{NAME_SUFFIX, PLACEHOLDER, TEST_SUFFIX, UUID};

/// The last words of the names of fields that identify.
const ID_FIELDS: &str = "accessor arn arns etag fingerprint generation guid hash href id identifier \
    ids link revision serial token uid uri url uuid";

/// Splits text into words.
#[derive(Clone)]
pub struct Words {
    any: Regex,
    generated: Regex,
}

impl Words {
    pub fn new(generated: &[Regex]) -> Result<Self, regex::Error> {
        let own = generated.iter().map(|pattern| format!("(?:{pattern})|"));
        let own: String = own.collect();
        // A suffix may follow its prefix without a separator.
        let generated = format!("{own}{UUID}|[A-Za-z0-9]*{NAME_SUFFIX}|{TEST_SUFFIX}");
        Ok(Self {
            any: Regex::new(&format!("{generated}|{PLACEHOLDER}|[A-Za-z0-9]+"))?,
            generated: Regex::new(&format!("^(?:{generated})$"))?,
        })
    }
}

/// Where a word was first seen.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// From the configuration or the provider.
    Client,
    /// In a response, and nothing says that it is an id.
    Server,
    /// An id, unless the other run has the same word.
    Id,
    /// A counter or placeholder, which the other run uses for something else.
    Numbered,
}

pub struct Ids {
    words: Words,
    origins: HashMap<u64, Origin>,
    /// One redactor masked both runs, so that equal placeholders are equal secrets.
    comparable_secrets: bool,
}

impl Ids {
    pub fn new(words: Words, comparable_secrets: bool) -> Self {
        Self {
            words,
            origins: HashMap::new(),
            comparable_secrets,
        }
    }

    pub fn note_request(&mut self, call: &Call) {
        let existing = call.is_read() || call.effect == Effect::Delete;
        let generated = self.words.generated.clone();
        let comparable = self.comparable_secrets;
        self.note(&call.parts, |field, word, earlier| match earlier {
            Some(Origin::Server) if identifies(field) => Origin::Id,
            Some(earlier) => earlier,
            None if redact::is_placeholder(word) && !comparable => Origin::Numbered,
            None if generated.is_match(word) || call.is_token(field) => Origin::Id,
            None if (existing || field == "path") && (looks_random(word) || is_number(word)) => {
                Origin::Id
            }
            None => Origin::Client,
        });
    }

    pub fn note_response(&mut self, response: &Value) {
        let generated = self.words.generated.clone();
        self.note(response, |field, word, earlier| match earlier {
            Some(earlier) if earlier != Origin::Server => earlier,
            _ if redact::is_placeholder(word) || is_number(word) => Origin::Numbered,
            _ if looks_random(word) || generated.is_match(word) => Origin::Id,
            _ if field != "path" && identifies(field) => Origin::Id,
            _ => Origin::Server,
        });
    }

    fn note(&mut self, value: &Value, judge: impl Fn(&str, &str, Option<Origin>) -> Origin) {
        let Self { words, origins, .. } = self;
        let mut scan = |field: &str, text: &str| {
            for word in words.any.find_iter(text).map(|word| word.as_str()) {
                if can_be_id(field, word) {
                    let origin = judge(field, word, origins.get(&hash(word)).copied());
                    origins.insert(hash(word), origin);
                }
            }
        };
        diff::each_leaf(value, &mut |field, leaf| {
            scan("", field);
            scan(field, &text_of(leaf).unwrap_or_default());
        });
    }

    /// A word that both runs share is the same thing in both, whatever it looks like.
    pub fn settle(old: &mut Self, new: &mut Self) {
        let words = old.origins.keys().copied();
        let shared: HashSet<_> = words.filter(|w| new.origins.contains_key(w)).collect();
        for origins in [&mut old.origins, &mut new.origins] {
            origins.retain(|word, origin| *origin != Origin::Id || !shared.contains(word));
        }
    }

    fn is_id(&self, field: &str, word: &str) -> bool {
        let origin = self.origins.get(&hash(word));
        matches!(origin, Some(Origin::Id | Origin::Numbered)) && can_be_id(field, word)
    }

    /// The text without its ids, and those ids.
    pub fn split(&self, field: &str, text: &str) -> (String, Vec<String>) {
        let mut ids = Vec::new();
        let rest = self.replace(field, text, |id| {
            ids.push(id.to_owned());
            Some("\0".into())
        });
        (rest, ids)
    }

    fn replace(
        &self,
        field: &str,
        text: &str,
        mut with: impl FnMut(&str) -> Option<String>,
    ) -> String {
        let replaced = self.words.any.replace_all(text, |found: &Captures| {
            let word = &found[0];
            let other = self.is_id(field, word).then(|| with(word)).flatten();
            other.unwrap_or_else(|| word.to_owned())
        });
        replaced.into_owned()
    }

    /// Replaces the ids in keys and values for which `with` has another.
    pub fn rename(&self, value: &mut Value, with: &impl Fn(&str) -> Option<String>) {
        call::rename_keys(value, &|key| Some(self.replace("", key, with)));
        call::edit_leaves(value, &mut |field, leaf| {
            let Some(text) = text_of(leaf) else { return };
            let renamed = self.replace(field, &text, with);
            let number = renamed.parse().ok().filter(|_| leaf.is_number());
            *leaf = number.map_or_else(|| renamed.into(), Value::Number);
        });
    }
}

pub fn text_of(leaf: &Value) -> Option<String> {
    match leaf {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The same digits are also sizes and counts, so a number is an id only where ids go.
fn can_be_id(field: &str, word: &str) -> bool {
    !is_number(word) || identifies(field)
}

fn is_number(word: &str) -> bool {
    word.len() < 15 && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn identifies(field: &str) -> bool {
    let name = field.to_snake_case();
    let last = name.rsplit('_').next().unwrap_or_default();
    listed(ID_FIELDS, last) || listed("path resource_version", &name)
}

/// Hexadecimal, or changing between digits and letters, or letter cases, as no name does.
pub fn looks_random(word: &str) -> bool {
    let bytes = word.as_bytes();
    let changes = |test: fn(&u8) -> bool| {
        let pairs = bytes.windows(2);
        pairs
            .filter(|pair| test(&pair[0]) != test(&pair[1]))
            .count()
    };
    let digits = changes(u8::is_ascii_digit);
    let hex = bytes.iter().all(u8::is_ascii_hexdigit);
    let long = bytes.len() >= 16 && (hex || 3 * changes(u8::is_ascii_uppercase) > bytes.len());
    !redact::is_placeholder(word) && bytes.len() >= 8 && (long || digits >= 3 || hex && digits > 0)
}
