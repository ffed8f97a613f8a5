//! The words in a run that are ids: noise to a reader, yet they say which object a call is about.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use serde_json::Value;

use crate::mask;
use crate::model::exchange::Side;
use crate::rerun::replay::call::Call;
use crate::rerun::replay::variables::{NAME_SUFFIX, PLACEHOLDER, TEST_SUFFIX, UUID};
use crate::wire::hash::hash;
use crate::wire::operation::Effect;
use crate::wire::value::name;
use crate::wire::walk;

/// The last words of the names of fields that identify.
const ID_FIELDS: name::Words = name::Words(
    "accessor arn arns etag fingerprint generation guid hash href id identifier \
    ids link revision serial token uid uri url uuid",
);

/// Splits text into words.
#[derive(Clone)]
pub struct WordSplitter {
    any: Regex,
    generated: Regex,
}

impl WordSplitter {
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
    words: WordSplitter,
    origins: HashMap<u64, Origin>,
    /// The texts that have been split into words, each with its side and its field.
    noted: HashSet<u64>,
    /// One redactor masked both runs, so that equal placeholders are equal secrets.
    comparable_secrets: bool,
}

impl Ids {
    pub fn new(words: WordSplitter, comparable_secrets: bool) -> Self {
        Self {
            words,
            origins: HashMap::default(),
            noted: HashSet::default(),
            comparable_secrets,
        }
    }

    pub fn note_request(&mut self, call: &Call) {
        let existing = call.is_read() || call.effect == Effect::Delete;
        let comparable = self.comparable_secrets;
        self.note(
            &call.parts,
            Side::Request,
            |generated, field, word, earlier| match earlier {
                Some(Origin::Server) if identifies(field) => Origin::Id,
                Some(earlier) => earlier,
                None if mask::is_placeholder(word) && !comparable => Origin::Numbered,
                None if generated.is_match(word) || call.is_token(field) => Origin::Id,
                None if (existing || field == "path")
                    && (looks_random(word) || is_number(word)) =>
                {
                    Origin::Id
                }
                None => Origin::Client,
            },
        );
    }

    pub fn note_response(&mut self, response: &Value) {
        self.note(
            response,
            Side::Response,
            |generated, field, word, earlier| match earlier {
                Some(earlier) if earlier != Origin::Server => earlier,
                _ if mask::is_placeholder(word) || is_number(word) => Origin::Numbered,
                _ if looks_random(word) || generated.is_match(word) => Origin::Id,
                _ if field != "path" && identifies(field) => Origin::Id,
                _ => Origin::Server,
            },
        );
    }

    fn note(
        &mut self,
        value: &Value,
        side: Side,
        judge: impl Fn(&Regex, &str, &str, Option<Origin>) -> Origin,
    ) {
        let Self {
            words,
            origins,
            noted,
            ..
        } = self;
        let mut scan = |field: &str, text: &str| {
            if !noted.insert(hash((side, field, text))) {
                return;
            }
            for word in words.any.find_iter(text).map(|word| word.as_str()) {
                if can_be_id(field, word) {
                    let origin = judge(
                        &words.generated,
                        field,
                        word,
                        origins.get(&hash(word)).copied(),
                    );
                    origins.insert(hash(word), origin);
                }
            }
        };
        walk::each_leaf(value, &mut |field, leaf| {
            scan("", field);
            scan(field, &text_of(leaf).unwrap_or_default());
        });
    }

    /// A word that both runs share is the same thing in both, whatever it looks like.
    pub fn settle(old: &mut Self, new: &mut Self) {
        let words = old.origins.keys().copied();
        let shared: HashSet<_> = words.filter(|w| new.origins.contains_key(w)).collect();
        for ids in [old, new] {
            ids.noted = HashSet::default();
            ids.origins.retain(|word, origin| match origin {
                Origin::Id => !shared.contains(word),
                Origin::Numbered => true,
                Origin::Client | Origin::Server => false,
            });
        }
    }

    /// Once the runs are settled.
    fn is_id(&self, field: &str, word: &str) -> bool {
        self.origins.contains_key(&hash(word)) && can_be_id(field, word)
    }

    /// The text without its ids, and those ids.
    pub fn split(&self, field: &str, text: &str) -> (String, Vec<String>) {
        let mut ids = Vec::new();
        let rest = self.replace(field, text, |id| {
            ids.push(id.to_owned());
            Some("\0".into())
        });
        (rest.unwrap_or_else(|| text.to_owned()), ids)
    }

    /// `None` if nothing is replaced.
    fn replace(
        &self,
        field: &str,
        text: &str,
        mut with: impl FnMut(&str) -> Option<String>,
    ) -> Option<String> {
        let (mut replaced, mut copied) = (String::new(), 0);
        for word in self.words.any.find_iter(text) {
            if self.is_id(field, word.as_str())
                && let Some(other) = with(word.as_str())
            {
                replaced.extend([&text[copied..word.start()], &other]);
                copied = word.end();
            }
        }
        (copied > 0).then(|| replaced + &text[copied..])
    }

    /// Replaces the ids in keys and values for which `with` has another.
    pub fn rename(&self, value: &mut Value, with: &impl Fn(&str) -> Option<String>) {
        if self.origins.is_empty() {
            return;
        }
        walk::rename_keys(value, &|key| self.replace("", key, with));
        walk::edit_leaves(value, &mut |field, leaf| {
            let Some(renamed) = text_of(leaf).and_then(|text| self.replace(field, &text, with))
            else {
                return;
            };
            let number = renamed.parse().ok().filter(|_| leaf.is_number());
            *leaf = number.map_or_else(|| renamed.into(), Value::Number);
        });
    }
}

pub fn text_of(leaf: &Value) -> Option<Cow<'_, str>> {
    match leaf {
        Value::String(text) => Some(text.into()),
        Value::Number(number) => Some(number.to_string().into()),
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
    name::ends_with(field, ID_FIELDS)
        || name::Words("path resource_version resourceVersion").has(field)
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
    !mask::is_placeholder(word) && bytes.len() >= 8 && (long || digits >= 3 || hex && digits > 0)
}
